"""The labelled windows of a project, and what ties them together."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from enginediag.arrays import Columns, Floats, Indices, Mask
from enginediag.evaluate.leaks.columns import category
from enginediag.io.manifest import Entry
from enginediag.signals.take import Outline
from enginediag.signals.windows import cut_by_time


def number(values: Sequence[Any]) -> Indices:
    """Each value's place among the sorted distinct values."""
    places = {value: place for place, value in enumerate(sorted(set(values)))}
    return np.array([places[value] for value in values], np.int64)


def _joined(count: int, pairs: Iterable[tuple[int, int]]) -> list[int]:
    """A number for each row, shared by the rows that a chain of pairs links."""
    parents = list(range(count))

    def root(row: int) -> int:
        while parents[row] != row:
            parents[row] = parents[parents[row]]
            row = parents[row]
        return row

    for pair in pairs:
        low, high = sorted(map(root, pair))
        parents[high] = low
    return number([root(row) for row in range(count)]).tolist()


def _sharing(values: Iterable[str]) -> list[tuple[int, int]]:
    first_rows: dict[str, int] = {}
    return [(first_rows.setdefault(value, row), row) for row, value in enumerate(values) if value]


@dataclass(frozen=True)
class Labelled:
    """A labelled recording, as the splits see it."""

    name: str
    label: str
    columns: dict[str, str]  # its condition, and the column that the split names
    run: int  # shared by the rows of one file, and by files found to be parts or copies of one recording
    take: int  # shared by the rows of one run or one group

    @classmethod
    def of(
        cls, entries: Sequence[Entry], split: str = "", links: Iterable[tuple[int, int]] = ()
    ) -> list["Labelled"]:
        pairs = [*links, *_sharing(os.path.realpath(entry.path) for entry in entries)]
        groups = _sharing(category(entry.columns.get("group", "")) for entry in entries)
        runs, takes = _joined(len(entries), pairs), _joined(len(entries), [*pairs, *groups])
        return [
            cls(entry.name, entry.label, _split_columns(entry, split.strip().lower()), run, take)
            for entry, run, take in zip(entries, runs, takes, strict=True)
        ]


def condition_of(entry: Entry) -> str:
    return category(entry.columns.get("condition") or entry.columns.get("rpm", ""))


def _split_columns(entry: Entry, split: str) -> dict[str, str]:
    named = {split: category(entry.columns[split])} if split in entry.columns else {}
    return named | {"condition": condition_of(entry)}


@dataclass(frozen=True)
class Dataset:
    """Windows lie by recording, then by time."""

    rows: list[Labelled]
    states: list[str]
    # One entry a recording.
    state: Indices
    run: Indices
    take: Indices
    condition: Indices
    # One entry a window.
    recording: Indices
    number: Indices
    start_s: Floats
    place: Floats  # of the window's middle in its recording, from 0 to 1

    @classmethod
    def of(cls, rows: list[Labelled], outlines: Sequence[Sequence[Outline]], window_s: float) -> "Dataset":
        """`outlines` has each recording's signals. A window counts where all of them sound."""
        numbers, starts_s = [], []
        for own in outlines:
            spans = [cut_by_time(outline, window_s) for outline in own]
            numbers.append(reduce(np.intersect1d, (one.numbers for one in spans)))
            starts_s.append(spans[0].starts_s(own[0])[np.searchsorted(spans[0].numbers, numbers[-1])])
        return cls(
            rows=rows,
            states=sorted({row.label for row in rows}),
            state=number([row.label for row in rows]),
            run=np.array([row.run for row in rows]),
            take=np.array([row.take for row in rows]),
            condition=number([row.columns["condition"] for row in rows]),
            recording=np.repeat(np.arange(len(rows)), [len(part) for part in numbers]),
            number=np.concatenate(numbers),
            start_s=np.concatenate(starts_s),
            place=np.concatenate([(np.arange(len(part)) + 0.5) / len(part) for part in numbers]),
        )

    @property
    def window_state(self) -> Indices:
        return self.state[self.recording]

    def capped(self, windows_per_state: int | None) -> Mask:
        """Which windows are used: at most so many of each state, spread evenly over its recordings."""
        used = np.zeros(len(self.recording), bool)
        for state in range(len(self.states)):
            windows = np.flatnonzero(self.window_state == state)
            count = min(len(windows), windows_per_state or len(windows))
            used[windows[(2 * np.arange(count) + 1) * len(windows) // (2 * count)]] = True
        return used

    def by_recording(self, windows: Indices) -> list[tuple[int, slice]]:
        """Each recording among the windows, which must be in rising order, and its stretch of them."""
        recordings, firsts = np.unique(self.recording[windows], return_index=True)
        ends = [*firsts[1:], len(windows)]
        return [
            (int(row), slice(first, end)) for row, first, end in zip(recordings, firsts, ends, strict=False)
        ]

    def gather(self, tables: Sequence[Columns], windows: Indices, skip: tuple[str, ...] = ()) -> Columns:
        """The given windows' rows, from a table for each recording. Only those rows are held in memory."""
        gathered: Columns = {}
        for recording, own in self.by_recording(windows):
            table = tables[recording]
            rows = np.searchsorted(table["number"], self.number[windows[own]])
            for name, values in table.items():
                if name not in skip:
                    if name not in gathered:
                        gathered[name] = np.empty((len(windows), *values.shape[1:]), values.dtype)
                    gathered[name][own] = values[rows]
        return gathered
