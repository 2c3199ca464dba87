"""Channels from named arrays, for formats that store numbers in binary."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from enginediag.errors import InputError
from enginediag.io.channel import MAX_CHANNELS, Channel
from enginediag.io.clock import Clock, Stated
from enginediag.io.labels import is_index, is_time, time_unit


@dataclass(frozen=True)
class Column:
    """`label` is the column's own name, and `name` the one that is unique in its file."""

    name: str
    label: str
    length: int
    fetch: Callable[[], NDArray[np.float64]]
    unit: str = ""
    number: int | None = None
    aliases: tuple[str, ...] = ()
    stated: tuple[Stated, ...] = ()
    is_ramp: bool = False
    needs_scale: bool = False
    could_be_time: bool = True

    @property
    def is_time(self) -> bool:
        return self.could_be_time and is_time(self.label, self.unit)


def as_channels(columns: Sequence[Column]) -> list[Channel]:
    """The channels of one table or group. Each takes its time from the one time column of its length."""
    clocks = [c for c in columns if c.is_time] or [c for c in columns if c.is_ramp]
    return [
        Channel(
            column.name,
            partial(_load, column, [clock for clock in clocks if clock.length == column.length]),
            column.unit,
            column.number,
            (column.label, *column.aliases),
            is_axis=column.is_time or column.is_ramp or is_index(column.label),
            needs_scale=column.needs_scale,
        )
        for column in columns
    ]


def matrix_columns(name: str, label: str, matrix: Any) -> list[Column]:
    """The columns of a vector or matrix that can be sliced like an array. Its longer axis is time."""
    axes = [axis for axis, size in enumerate(matrix.shape) if size > 1]
    if matrix.dtype.kind not in "fiu" or not 1 <= len(axes) <= 2 or 0 in matrix.shape:
        return []
    time_axis = max(axes, key=lambda axis: matrix.shape[axis])
    length = matrix.shape[time_axis]
    width = int(np.prod(matrix.shape)) // length
    if width > MAX_CHANNELS:
        raise InputError(f"It holds an array of shape {matrix.shape}. Save one column for each channel.")

    def fetch(column: int, rows: slice = slice(None)) -> NDArray[np.float64]:
        index = [rows if a == time_axis else column if a in axes else 0 for a in range(matrix.ndim)]
        return np.array(matrix[tuple(index)], dtype=np.float64)

    # A slow wave also starts as a straight line, so a ramp must go on as one.
    start, spread = slice(200), slice(0, length, 1 + length // 200)
    if width == 1:
        could_be_time = rises(fetch(0, start))
        return [Column(name or "1", label, length, partial(fetch, 0), could_be_time=could_be_time)]
    return [
        Column(
            f"{name}/{i + 1}" if name else str(i + 1),
            "",
            length,
            partial(fetch, i),
            number=i + 1,
            aliases=(name, label, f"{label}/{i + 1}"),
            is_ramp=i == 0 and is_ramp(fetch(0, start)) and is_ramp(fetch(0, spread)),
        )
        for i in range(width)
    ]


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


def _load(column: Column, clocks: list[Column]) -> tuple[NDArray[np.float64], Clock]:
    if len(clocks) != 1:
        return column.fetch(), Clock(column.stated)
    return column.fetch(), Clock(column.stated, clocks[0].fetch(), time_unit(clocks[0].label, clocks[0].unit))
