"""Channels from arrays and settings in nested groups, as MAT, HDF5 and NPZ files hold them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from enginediag.errors import InputError
from enginediag.io.arrays import Column, array_columns, as_channels, unread_column
from enginediag.io.channel import Channel
from enginediag.io.clock import Clock
from enginediag.io.labels import is_frequency, settings_clock, split_unit, stated_axis

_UNIT_KEY = re.compile(r"(?:y_?|vertical_?)?units?(?:_?string)?", re.I)


@dataclass(frozen=True)
class Variable:
    """An array, a number or a string under its full name."""

    name: str
    value: Any
    attributes: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Unread:
    """Stands for a value that may be the signal, but cannot be read."""

    kind: str


def channels_of_variables(variables: Iterable[Variable], separator: str) -> list[Channel]:
    settings: dict[str, dict[str, object]] = defaultdict(dict)
    arrays: dict[str, list[Variable]] = defaultdict(list)
    for variable in variables:
        parent, _, label = variable.name.rpartition(separator)
        if isinstance(variable.value, Unread) or getattr(variable.value, "size", 1) != 1:
            arrays[parent].append(variable)
        else:
            settings[parent][label] = _single(variable.value)
    tables = {
        parent: columns
        for parent, members in arrays.items()
        if (columns := [c for variable in members for c in _columns(variable, separator, settings[parent])])
    }
    found = []
    for parent, columns in tables.items():
        shared = _clock_around(parent, separator, settings, tables)
        found += as_channels([replace(c, clock=shared) if c.clock.is_silent else c for c in columns])
    if not found:
        raise InputError("It holds no numeric array. Save the waveform as a plain array.")
    return [replace(found[0], number=1)] if len(found) == 1 else found


def _single(value: Any) -> object:
    item = np.asarray(value).item()
    return item.decode(errors="replace") if isinstance(item, bytes) else item


def _columns(variable: Variable, separator: str, beside: Mapping[str, object]) -> list[Column]:
    name, label = variable.name, variable.name.rpartition(separator)[2]
    if isinstance(variable.value, Unread):
        return [unread_column(name, label, variable.value.kind)]
    own = {key: _single(value) for key, value in variable.attributes.items()}
    clock = settings_clock(own)
    short_label, unit = split_unit(label)
    columns = array_columns(name, short_label, variable.value, _unit(own) or unit)
    is_packed = own.get("scale_factor", 1) != 1
    return [
        replace(
            column,
            aliases=(label, *column.aliases),
            clock=clock,
            unit=column.unit or ("" if column.is_time else _unit(beside)),
            needs_scale="is packed by a `scale_factor`" if is_packed else "",
            is_spectrum=is_frequency(*stated_axis({**beside, **own})),
        )
        for column in columns
    ]


def _unit(settings: Mapping[str, object]) -> str:
    return next((v.strip() for k, v in settings.items() if isinstance(v, str) and _UNIT_KEY.fullmatch(k)), "")


def _clock_around(
    group: str, separator: str, settings: Mapping[str, dict[str, object]], arrays: Mapping[str, object]
) -> Clock:
    """What a group or the nearest one around it states, counting inner groups that hold only settings."""
    inner = [
        key for key in settings if key not in arrays and (not group or key.startswith(group + separator))
    ]
    for keys in ([group], inner):
        clocks = [settings_clock(settings.get(key, {})) for key in keys]
        clock = Clock(tuple(s for c in clocks for s in c.stated), doubt=max([""] + [c.doubt for c in clocks]))
        if not clock.is_silent:
            return clock
    return _clock_around(group.rpartition(separator)[0], separator, settings, arrays) if group else Clock()
