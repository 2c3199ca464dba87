"""Where a signal's windows lie, and their samples."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from enginediag.arrays import Columns, Floats, Indices
from enginediag.errors import InputError
from enginediag.signals.speed import Speed
from enginediag.signals.take import Outline, Signal

BATCH_SAMPLES = 200_000  # keeps a batch's modes near the cache and a job's memory flat


@dataclass(frozen=True)
class Spans:
    """Windows of `length` samples. Window n starts at sample n * length, so sensors share their numbers."""

    numbers: Indices
    length: int

    def starts_s(self, outline: Outline) -> Floats:
        return outline.offset_s + self.numbers * self.length / outline.sample_rate

    def in_batches(self) -> Iterator["Spans"]:
        step = max(1, BATCH_SAMPLES // self.length)
        for first in range(0, len(self.numbers), step):
            yield Spans(self.numbers[first : first + step], self.length)


def cut_by_time(outline: Outline, window_s: float) -> Spans:
    """Windows end to end, less those that are digital silence throughout."""
    length = max(1, round(window_s * outline.sample_rate))
    sounding = np.ones(outline.n_samples // length, bool)
    for start_s, end_s in outline.silences:
        # A sample of slack, as the stretch was found before resampling.
        first = math.ceil((start_s * outline.sample_rate - 1) / length)
        sounding[max(first, 0) : math.floor((end_s * outline.sample_rate + 1) / length)] = False
    return Spans(np.flatnonzero(sounding), length)


def window_count(outline: Outline, window_s: float) -> int:
    """Silent windows included."""
    return outline.n_samples // cut_by_time(outline, window_s).length


def require_window(name: str, outline: Outline, window_s: float) -> None:
    if not window_count(outline, window_s):
        raise InputError(
            f"{name}: its {outline.duration_s:.4g} s are shorter than one window of {window_s:g} s. "
            "Use a longer recording, or check its sample rate."
        )


@dataclass(frozen=True)
class Batch:
    """Some windows of one signal."""

    signal: Signal
    spans: Spans
    speed: Speed | None = None
    swept: Columns | None = None  # what the feature's sweep kept for these windows

    @cached_property
    def windows(self) -> Floats:
        """(windows, samples), each less its mean."""
        samples, length = self.signal.samples, self.spans.length
        windows = np.asarray(samples[: len(samples) // length * length]).reshape(-1, length)[
            self.spans.numbers
        ]
        windows -= windows.mean(axis=1, keepdims=True)
        return windows

    @property
    def sample_rate(self) -> float:
        return self.signal.sample_rate

    @property
    def ids(self) -> Indices:
        """Seeds that follow from the signal's content and each window's place in it."""
        return self.signal.outline.seed + self.spans.numbers
