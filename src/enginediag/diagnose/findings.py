"""What a detector finds in a recording, whichever classifier is asked afterwards."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from enginediag.arrays import Floats, Indices, Singles
from enginediag.diagnose.changes import most_changed
from enginediag.diagnose.segments import machine_off, running_windows
from enginediag.features.vitals import without_speed
from enginediag.models.checks.patterns import mean_row
from enginediag.models.detector import Judge
from enginediag.signals.take import Outline
from enginediag.signals.windows import window_count

_ROWS_AT_ONCE = 2048


@dataclass(frozen=True)
class Windows:
    """One sensor's `vitals`, for the windows with these `numbers`."""

    rows: Singles
    numbers: Indices
    gaps: Indices  # numbers of the windows that hold digital silence, in part or throughout


@dataclass(frozen=True)
class Findings:
    """Novelty is first `strict` and then `allowed`, as the detector gives them."""

    window_s: float
    numbers: Indices  # of the windows in which the machine runs
    left_out: Indices
    of_windows: Floats  # (2, windows, states)
    of_whole: Floats  # (2, states)
    # (windows, states): `allowed` of the second that differs from the rest, and 0 elsewhere
    of_changed: Floats

    @classmethod
    def of_nothing(cls, states: int) -> "Findings":
        """Where a fold has too little to fit a detector."""
        none = np.zeros(0, np.int64)
        return cls(1.0, none, none, np.zeros((2, 0, states)), np.zeros((2, states)), np.zeros((0, states)))


def gap_windows(outline: Outline, window_s: float) -> Indices:
    numbers = np.arange(window_count(outline, window_s))
    starts_s, ends_s = np.reshape(outline.silences, (-1, 2)).T
    # A millisecond of slack, as the stretches were found before resampling.
    begun = np.searchsorted(starts_s, (numbers + 1) * window_s - 0.001)
    return numbers[begun > np.searchsorted(ends_s, numbers * window_s + 0.001)]


def examine(detector: Judge, recordings: Sequence[Windows], window_s: float, states: int) -> list[Findings]:
    if not recordings:
        return []
    # Most recordings run throughout, so their means go along with the windows and are seldom judged again.
    counts = np.array([len(own.rows) for own in recordings])
    means = np.array([mean_row(own.rows) for own in recordings])
    rows = np.concatenate([*(own.rows for own in recordings), means], dtype=np.float32)
    novelty = _novelty(detector, rows, np.r_[np.ones(counts.sum()), counts], states)
    *by_window, whole = np.split(novelty, counts.cumsum(), axis=1)
    kept = [
        _running(detector, own, found, window_s) for own, found in zip(recordings, by_window, strict=True)
    ]
    if cut := [place for place, places in enumerate(kept) if len(places) < counts[place]]:
        means[cut] = [mean_row(recordings[place].rows[kept[place]]) for place in cut]
        whole[:, cut] = _novelty(
            detector, means[cut], np.array([len(kept[place]) for place in cut], float), states
        )
    return [
        Findings(
            window_s,
            own.numbers[places],
            np.setdiff1d(np.r_[own.numbers, own.gaps], own.numbers[places]),
            found[:, places],
            whole[:, place],
            _of_changed(detector, own.rows[places], means[place], window_s, states),
        )
        for place, (own, places, found) in enumerate(zip(recordings, kept, by_window, strict=True))
    ]


def worst_of(sensors: Sequence[Findings]) -> Findings:
    """Each novelty is that of the sensor which finds it highest. One that has stopped has no say."""
    if len(sensors) == 1:
        return sensors[0]
    numbers = reduce(np.union1d, (own.numbers for own in sensors))
    of_windows = np.zeros((2, len(numbers), sensors[0].of_whole.shape[1]))
    of_changed = np.zeros(of_windows.shape[1:])
    for own in sensors:
        places = np.searchsorted(numbers, own.numbers)
        of_windows[:, places] = np.maximum(of_windows[:, places], own.of_windows)
        of_changed[places] = np.maximum(of_changed[places], own.of_changed)
    left_out = np.setdiff1d(np.concatenate([own.left_out for own in sensors]), numbers)
    of_whole = np.max([own.of_whole for own in sensors], axis=0)
    return Findings(sensors[0].window_s, numbers, left_out, of_windows, of_whole, of_changed)


def _novelty(detector: Judge, rows: Floats | Singles, windows: Floats, states: int) -> Floats:
    parts = [slice(first, first + _ROWS_AT_ONCE) for first in range(0, len(rows), _ROWS_AT_ONCE)]
    return np.concatenate(
        [detector.novelty(rows[part].astype(np.float64), windows[part], states) for part in parts], axis=1
    )


def _of_changed(detector: Judge, rows: Singles, mean: Floats, window_s: float, states: int) -> Floats:
    if not detector.follows_speed:
        rows, mean = without_speed(rows), without_speed(mean)
    found = np.zeros((len(rows), states))
    if run := most_changed(rows, mean, window_s):
        found[run] = detector.novelty(mean_row(rows[run])[None], np.array([len(rows[run])]), states)[1]
    return found


def _running(detector: Judge, own: Windows, novelty: Floats, window_s: float) -> Indices:
    if len(own.rows) == 1:
        return np.zeros(1, np.int64)
    unfamiliar = novelty[1].min(axis=1) > 1
    off = machine_off(own.rows, unfamiliar, detector.quietest_db, window_s)
    broken = np.isin(own.numbers, own.gaps)
    # A signal in few bits rests at zero between its blows, all the time.
    off = off | broken if 2 * (broken & ~off).sum() <= (~off).sum() else off
    # Only silence parts two windows: a fold may hold out some and not those between.
    known = np.union1d(own.numbers, own.gaps)
    running = running_windows(
        own.rows, np.searchsorted(known, own.numbers), len(known), off, unfamiliar, detector.rpm_range[0]
    )
    return np.flatnonzero(running)
