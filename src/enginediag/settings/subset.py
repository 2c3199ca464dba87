"""The part of a config that one step depends on, as plain JSON and back."""

from collections.abc import Iterable
from dataclasses import is_dataclass, replace
from typing import Any

from enginediag.settings.project import Config


def pick(config: Config, names: Iterable[str]) -> dict[str, Any]:
    """The named settings (`section` or `section.option`) as plain nested dicts.

    >>> pick(Config(), ["seed", "vmd.alpha"])
    {'seed': 0, 'vmd': {'alpha': 2000.0}}
    """
    picked: dict[str, Any] = {}
    for name in names:
        section, _, option = name.partition(".")
        value = getattr(config, section)
        if option:
            picked.setdefault(section, {})[option] = getattr(value, option)
        else:
            picked[section] = dict(vars(value)) if is_dataclass(value) else value
    return picked


def config_of(picked: dict[str, Any]) -> Config:
    """The picked settings over the defaults. A step that gets only these cannot go stale on another."""
    defaults = Config()
    changes: dict[str, Any] = {
        name: replace(getattr(defaults, name), **value) if isinstance(value, dict) else value
        for name, value in picked.items()
    }
    return replace(defaults, **changes)
