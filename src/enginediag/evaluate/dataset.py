"""The labelled windows of a project, and what ties them together."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from enginediag.arrays import Indices
from enginediag.io.manifest import Entry
from enginediag.signals.take import Outline

_real = cache(Path.resolve)


def number(values: Sequence[Any]) -> Indices:
    """Each value's place among the sorted distinct values."""
    places = {value: place for place, value in enumerate(sorted(set(values)))}
    return np.array([places[value] for value in values], np.int64)


def take_numbers(entries: Sequence[Entry]) -> Indices:
    """Rows that share a file or a group are one take, and so are rows linked through others."""
    parents = list(range(len(entries)))

    def root(row: int) -> int:
        while parents[row] != row:
            parents[row] = parents[parents[row]]
            row = parents[row]
        return row

    first_rows: dict[Any, int] = {}
    for row, entry in enumerate(entries):
        for tie in filter(None, (_real(entry.path), entry.columns.get("group"))):
            low, high = sorted((root(row), root(first_rows.setdefault(tie, row))))
            parents[high] = low
    return number([root(row) for row in range(len(entries))])


@dataclass(frozen=True)
class Dataset:
    """Windows lie in the order of the feature tables: by recording, then by time."""

    states: list[str]
    recordings: list[str]
    # One entry a recording.
    state: Indices
    take: Indices
    condition: Indices
    # One entry a window.
    recording: Indices
    start_s: NDArray[np.float64]
    place: NDArray[np.float64]  # of the window's middle in its recording, from 0 to 1

    @classmethod
    def of(cls, entries: Sequence[Entry], outlines: Sequence[Outline], window_s: float) -> "Dataset":
        numbers = [outline.sounding_windows(window_s) for outline in outlines]
        pairs = list(zip(outlines, numbers, strict=True))
        return cls(
            states=sorted({entry.label for entry in entries}),
            recordings=[entry.name for entry in entries],
            state=number([entry.label for entry in entries]),
            take=take_numbers(entries),
            condition=number([entry.columns.get("condition", "") for entry in entries]),
            recording=np.repeat(np.arange(len(entries)), [len(part) for part in numbers]),
            start_s=np.concatenate([outline.starts_s(part, window_s) for outline, part in pairs]),
            place=np.concatenate([(np.arange(len(part)) + 0.5) / len(part) for part in numbers]),
        )

    @property
    def window_state(self) -> Indices:
        return self.state[self.recording]

    def capped(self, windows_per_state: int | None) -> NDArray[np.bool_]:
        """Which windows are used: at most so many of each state, spread evenly over its recordings."""
        used = np.zeros(len(self.recording), bool)
        for state in range(len(self.states)):
            windows = np.flatnonzero(self.window_state == state)
            count = min(len(windows), windows_per_state or len(windows))
            used[windows[(2 * np.arange(count) + 1) * len(windows) // (2 * count)]] = True
        return used
