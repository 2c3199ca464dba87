"""A command writes only over its own kind of file, so no slip of the hand costs a recording or a manifest."""

import os
from pathlib import Path

from enginediag.errors import InputError


def check_output_path(path: Path | None, opening: bytes, kind: str) -> None:
    """Passes a new file, whose folder it makes, an empty one, and one that starts with `opening`."""
    from enginediag.io.finding import head

    if path is None:
        return
    is_empty = path.is_file() and not path.stat().st_size
    if os.path.lexists(path) and not is_empty and not head(path).lower().startswith(opening):
        raise InputError(f"{path}: It exists and is no {kind}, so it is left alone. Name another file.")
    path.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise InputError(f"{path}: It cannot be written. Name another file, or change the permissions.")


def check_report_path(path: Path | None) -> None:
    check_output_path(path, b"<!doctype html", "HTML page")
