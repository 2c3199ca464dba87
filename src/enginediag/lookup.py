"""Tables name code as text, so that a job imports only what it runs."""

from importlib import import_module
from typing import Any


def load(name: str) -> Any:
    """The object called `package.module:attribute` inside enginediag."""
    module, attribute = name.split(":")
    return getattr(import_module(f"enginediag.{module}"), attribute)
