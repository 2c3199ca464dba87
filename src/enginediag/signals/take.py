"""A recording made ready for analysis, and its windows."""

import hashlib
import json
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from enginediag.arrays import Columns
from enginediag.errors import InputError

RATE_TOLERANCE = 1e-3
BATCH_SAMPLES = 200_000  # keeps a batch's modes near the cache and a job's memory flat


def same_rate(a: float, b: float) -> bool:
    return math.isclose(a, b, rel_tol=RATE_TOLERANCE)


@dataclass(frozen=True)
class Batch:
    """Consecutive windows of one take, each less its mean."""

    windows: NDArray[np.float64]
    sample_rate: float
    start_s: NDArray[np.float64]
    ids: NDArray[np.int64]  # from the take's content and the window's place in it
    swept: Columns | None = None  # what the sweep kept for these windows


@dataclass(frozen=True)
class Outline:
    """Enough of a take to place its windows without its samples."""

    n_samples: int
    sample_rate: float
    offset_s: float
    silences: list[tuple[float, float]]
    digest: str

    @property
    def duration_s(self) -> float:
        return self.n_samples / self.sample_rate

    def window_length(self, window_s: float) -> int:
        return max(1, round(window_s * self.sample_rate))

    def window_count(self, window_s: float) -> int:
        return self.n_samples // self.window_length(window_s)

    def sounding_windows(self, window_s: float) -> NDArray[np.int64]:
        """The numbers of the windows that are not digital silence throughout."""
        length = self.window_length(window_s)
        sounding = np.ones(self.window_count(window_s), bool)
        for start_s, end_s in self.silences:
            # A sample of slack, as the stretch was found before resampling.
            first = math.ceil((start_s * self.sample_rate - 1) / length)
            sounding[max(first, 0) : math.floor((end_s * self.sample_rate + 1) / length)] = False
        return np.flatnonzero(sounding)

    def starts_s(self, numbers: NDArray[np.int64], window_s: float) -> NDArray[np.float64]:
        return self.offset_s + numbers * self.window_length(window_s) / self.sample_rate

    def require_window(self, name: str, window_s: float) -> None:
        if not self.window_count(window_s):
            raise InputError(
                f"{name}: its {self.duration_s:.4g} s are shorter than one window of {window_s:g} s. "
                "Use a longer recording, or check its sample rate."
            )


@dataclass(frozen=True)
class Take:
    samples: NDArray[np.float64]
    outline: Outline

    @classmethod
    def of(
        cls,
        samples: NDArray[np.float64],
        sample_rate: float,
        *,
        to_rate: float | None = None,
        offset_s: float = 0.0,
        silences: list[tuple[float, float]] | None = None,
    ) -> "Take":
        if to_rate and not same_rate(sample_rate, to_rate):
            import soxr

            # A sensor's offset would otherwise ring at both ends.
            samples, sample_rate = soxr.resample(samples - samples.mean(), sample_rate, to_rate), to_rate
        samples = np.ascontiguousarray(samples)
        digest = hashlib.sha256(samples.data).hexdigest()
        return cls(samples, Outline(len(samples), float(sample_rate), offset_s, silences or [], digest))

    def with_silence_kept(self) -> "Take":
        return replace(self, outline=replace(self.outline, silences=[]))

    def batch(self, numbers: NDArray[np.int64], window_s: float) -> Batch:
        outline, length = self.outline, self.outline.window_length(window_s)
        windows = self.samples[: outline.window_count(window_s) * length].reshape(-1, length)[numbers]
        windows -= windows.mean(axis=1, keepdims=True)
        ids = int(outline.digest[:15], 16) + numbers
        return Batch(windows, outline.sample_rate, outline.starts_s(numbers, window_s), ids)

    def batches(self, window_s: float, numbers: NDArray[np.int64] | None = None) -> Iterator[Batch]:
        """The first batch is one window, so that timing can leave out the loading of compiled code."""
        if numbers is None:
            numbers = self.outline.sounding_windows(window_s)
        step = max(1, BATCH_SAMPLES // self.outline.window_length(window_s))
        for part in np.split(numbers, range(1, len(numbers), step)):
            yield self.batch(part, window_s)

    def save(self, path: Path, notes: dict[str, Any]) -> None:
        with path.open("wb") as file:
            np.savez(file, samples=self.samples, notes=json.dumps({"outline": vars(self.outline), **notes}))

    @classmethod
    def load(cls, path: str | Path) -> "Take":
        with np.load(path) as stored:
            return cls(stored["samples"], Outline(**read_notes(path)["outline"]))


def read_notes(path: str | Path) -> dict[str, Any]:
    with np.load(path) as stored:
        return json.loads(stored["notes"].item())
