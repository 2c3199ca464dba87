"""Channels from named arrays, for formats that store numbers in binary."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from enginediag.io.channel import MAX_CHANNELS, Channel, Loaded, gather, refuse
from enginediag.io.clock import AGREEMENT, Clock
from enginediag.io.labels import is_frequency, is_index, is_time, seconds_in, split_unit, time_unit

PEEK = 200  # the samples that show whether a column is an axis
_TIME_WORDS = {"t", "time", "times", "timestamps"}


@dataclass(frozen=True)
class Column:
    """`label` is the column's own name, and `name` the one that is unique in its file."""

    name: str
    label: str
    length: int
    fetch: Callable[[slice], NDArray[np.float64]]
    unit: str = ""
    number: int | None = None
    aliases: tuple[str, ...] = ()
    clock: Clock = field(default_factory=Clock)  # what the file states, apart from any time column
    is_time: bool = False
    is_ramp: bool = False
    is_spectrum: bool = False
    is_mask: bool = False
    needs_scale: str = ""


def unread_column(name: str, label: str, kind: str) -> Column:
    """What may be the signal stays a choice, so that another channel is never taken in its place."""
    message = f"'{name}' cannot be read: it is {kind}. Save the waveform as a plain array of real numbers."
    return Column(name, label, 0, partial(refuse, message))


def as_channels(columns: Sequence[Column]) -> list[Channel]:
    """The channels of one table or group. Each takes its time from a time column of its length."""
    columns = [replace(c, is_time=True) if _is_time_of_another(c, columns) else c for c in columns]
    clocks = [c for c in columns if c.is_time] or [c for c in columns if c.is_ramp]
    spectra = {c.length for c in columns if is_frequency(c.label, "") and _is_straight(c)}
    spectra -= {c.length for c in clocks}
    found = []
    for column in columns:
        load = partial(_load, column, [clock for clock in clocks if clock.length == column.length])
        is_spectrum = column.is_spectrum or column.length in spectra
        found.append(
            Channel(
                column.name,
                partial(refuse, f"'{column.name}' is a spectrum. Export the time waveform.")
                if is_spectrum
                else load,
                column.unit,
                column.number,
                (column.label, *column.aliases),
                is_axis=column.is_time or column.is_ramp or is_index(column.label),
                aside="a spectrum" if is_spectrum else "a logical mask" if column.is_mask else "",
                needs_scale=column.needs_scale,
            )
        )
    return found


def array_columns(name: str, label: str, array: Any, unit: str = "") -> list[Column]:
    """The columns of anything that can be sliced like an array. A matrix has time on its longer axis."""
    if array.dtype.names:
        return [
            replace(column, number=number, aliases=(key, *column.aliases))
            for number, key in enumerate(array.dtype.names, start=1)
            for own, own_unit in [split_unit(key)]
            for column in array_columns(f"{name}/{own}".lstrip("/"), own, array[key], own_unit)
        ]
    axes = [axis for axis, size in enumerate(array.shape) if size > 1]
    if not axes or 0 in array.shape:
        return []
    time_axis = max(axes, key=lambda axis: array.shape[axis])
    length, kind = array.shape[time_axis], array.dtype.kind
    width = math.prod(array.shape) // length

    def fetch(column: int, rows: slice) -> NDArray[np.float64]:
        values = array[
            tuple(rows if a == time_axis else column if a in axes else 0 for a in range(array.ndim))
        ]
        return gather([values], len(values)) if kind in "mM" else np.array(values, dtype=np.float64)

    if kind not in "fiubmMc":
        first = array[(0,) * array.ndim]
        could_be_signal = looks_numeric(first) if isinstance(first, str | bytes) else True
        return [unread_column(name or "1", label, "text or objects")] if could_be_signal else []
    if kind == "c" or len(axes) > 2 or width > MAX_CHANNELS:
        return [unread_column(name or "1", label, "complex" if kind == "c" else f"of shape {array.shape}")]
    column = Column(name or "1", label, length, partial(fetch, 0), unit, is_mask=kind == "b")
    if kind in "mM":
        return [replace(column, label="time", unit="s", is_time=True)]
    if width == 1:
        # Some analysers call a signal `time_domain`.
        return [replace(column, is_time=keeps_time(column) and rises(fetch(0, slice(PEEK))))]
    return [
        replace(
            column,
            name=f"{name}/{i + 1}".lstrip("/"),
            label="",
            fetch=partial(fetch, i),
            number=i + 1,
            aliases=(name, label, f"{label}/{i + 1}"),
            is_ramp=i == 0 and _is_straight(column),
        )
        for i in range(width)
    ]


def looks_numeric(text: str | bytes) -> bool:
    """Whether text is a number, with or without a unit, and no date or time of day."""
    text = text.decode("latin-1") if isinstance(text, bytes) else text
    return bool(re.fullmatch(r"\s*[-+]?\d*[.,]?\d+(?:[eE][-+]?\d+)?(?: \D\S*)?\s*", text))


def keeps_time(column: Column) -> bool:
    return tells_time(column.label, column.unit, partial(column.fetch, slice(PEEK)))


def tells_time(name: str, unit: str, start: Callable[[], NDArray[np.float64]]) -> bool:
    """Whether a column is time. `T1` may be a temperature and a column in ms a duration, so values count."""
    if not is_time(name, unit) or (re.fullmatch(r"T[ _.]?\d+", name) and not seconds_in(unit)):
        return False
    if is_time(name, "") and not re.fullmatch(r"[tT][ _.]?\d*", name):
        return True
    values = start()
    is_named_twice = is_time(name, "") and seconds_in(unit) is not None
    return rises(values) and (is_named_twice or is_ramp(values) or bool(np.mean(np.diff(values) > 0) > 0.9))


def rises(values: NDArray[np.float64]) -> bool:
    """Whether the start of a column could be time, even if faulty."""
    falls = np.count_nonzero(values[1:] < values[:-1])
    return len(values) > 1 and bool(falls <= 0.1 * len(values) and values[-1] > values[0])


def is_ramp(values: NDArray[np.float64]) -> bool:
    """Whether values climb in a straight line, as time and row counts do."""
    if len(values) < 5 or not np.isfinite(values).all() or not values[-1] > values[0]:
        return False
    steps = np.diff(values)
    off_line = np.abs(values - np.linspace(values[0], values[-1], len(values)))
    is_straight = off_line.max() <= 0.03 * (values[-1] - values[0])
    usual_step = np.sort(steps)[len(steps) // 2]
    steps_evenly = np.mean(np.abs(steps - usual_step) < 0.1 * usual_step) > 0.9
    return bool(steps.min() >= 0 and (is_straight or steps_evenly))


def _is_straight(column: Column) -> bool:
    """A slow wave also starts as a straight line, so a ramp must go on as one."""
    parts = slice(PEEK), slice(0, column.length, 1 + column.length // PEEK)
    return column.length > 0 and all(is_ramp(column.fetch(part)) for part in parts)


def _words(label: str) -> set[str]:
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", label)}


def _shared_words(clock: Column, column: Column) -> int:
    """How much of a time column's name points at a channel, as `Data1_time_Acc` does at `Data1_Acc`."""
    words = _words(clock.label) - _TIME_WORDS
    return len(words) if words <= _words(column.label) else 0


def _is_time_of_another(clock: Column, columns: Sequence[Column]) -> bool:
    if clock.is_time or not clock.length or not _words(clock.label) & _TIME_WORDS:
        return False
    is_named = any(c is not clock and c.length == clock.length and _shared_words(clock, c) for c in columns)
    return is_named and is_ramp(clock.fetch(slice(PEEK)))


def _load(column: Column, clocks: list[Column]) -> Loaded:
    samples = column.fetch(slice(None))
    if not clocks:
        return samples, column.clock
    ranks = [(_shared_words(c, column), time_unit(c.label, c.unit) is not None) for c in clocks]
    best, *others = (
        replace(
            column.clock, times=c.fetch(slice(None)), unit_s=time_unit(c.label, c.unit), is_own=rank[0] > 0
        )
        for c, rank in zip(clocks, ranks, strict=True)
        if rank == max(ranks)
    )
    if not all(math.isclose(_span(best), _span(other), rel_tol=AGREEMENT) for other in others):
        return samples, Clock(doubt="It has several time columns that differ.")
    return samples, best


def _span(clock: Clock) -> float:
    return 0.0 if clock.times is None else float(clock.times[-1] - clock.times[0]) * (clock.unit_s or 1)
