"""Level, clipping and dropouts of a recording."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from enginediag.io.recording import BLOCK, Recording

SHORTEST_SILENCE_S = 0.01
CLIPPED_SHARE = 0.001  # of the samples, above which clipping is worth a warning


def silent_stretches(recording: Recording) -> list[tuple[float, float]]:
    """Start and end, in seconds, of each run of one constant value that lasts 10 ms or more.

    >>> silent_stretches(Recording(np.r_[np.arange(1.0, 11), np.zeros(20), 1], 1000))
    [(0.01, 0.03)]
    """
    samples, rate = recording.samples, recording.sample_rate
    shortest = max(2, math.ceil(SHORTEST_SILENCE_S * rate - 1e-9))
    runs: list[tuple[int, int]] = []
    run_start = 0
    for offset, block in _blocks(samples, overlap=1):
        starts = np.r_[run_start, np.flatnonzero(block[1:] != block[:-1]) + (offset + 1)]
        long = np.flatnonzero(np.diff(starts) >= shortest)
        runs += zip(starts[long].tolist(), starts[long + 1].tolist(), strict=True)
        run_start = int(starts[-1])
    if len(samples) - run_start >= shortest:
        runs.append((run_start, len(samples)))
    return [(start / rate, end / rate) for start, end in runs]


def quality(recording: Recording) -> dict[str, float]:
    """Length, RMS about the mean, peak, offset, share of clipped samples and seconds of silence.

    >>> quality(Recording(np.array([0.0, 1, 1, -2]), 1000))["clipped_share"]
    0.5
    """
    samples = recording.samples
    mean, low, high = float(samples.mean()), float(samples.min()), float(samples.max())
    squares = sum(float(np.square(block - mean).sum()) for _, block in _blocks(samples))
    return {
        "duration_s": len(samples) / recording.sample_rate,
        "rms": math.sqrt(squares / len(samples)) if low < high else 0.0,
        "peak": max(abs(low), abs(high)),
        "offset": mean,
        "clipped_share": clipped_share(samples),
        "silent_s": math.fsum(end - start for start, end in silent_stretches(recording)),
    }


def clipped_share(samples: NDArray[np.float64]) -> float:
    """A sample counts as clipped when it and a neighbour both sit at the highest or the lowest value."""
    low, high = float(samples.min()), float(samples.max())
    return (_held_at(samples, low) + _held_at(samples, high)) / len(samples) if low < high else 0.0


def _held_at(samples: NDArray[np.float64], level: float) -> int:
    count = 0
    for offset, block in _blocks(samples):
        at = np.flatnonzero(block == level) + offset
        before = (at > 0) & (samples[at - 1] == level)
        after = (at + 1 < len(samples)) & (samples.take(at + 1, mode="clip") == level)
        count += int(np.count_nonzero(before | after))
    return count


def _blocks(samples: NDArray[np.float64], overlap: int = 0) -> Iterator[tuple[int, NDArray[np.float64]]]:
    for offset in range(0, len(samples), BLOCK):
        yield offset, samples[offset : offset + BLOCK + overlap]
