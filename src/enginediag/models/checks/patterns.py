"""Cycle patterns that start at any crank angle, turned to match each other and averaged."""

from functools import cache
from typing import Any

import numpy as np
import scipy  # its subpackages load on first use
from numpy.typing import NDArray

from enginediag.arrays import Floats, Mask
from enginediag.features.vitals import BLOW_BANDS, BLOWS, CYCLE_BANDS, PATTERN, RPM, UNEVENNESS, has_cycles

Lines = NDArray[np.complex128]  # (..., bands, harmonics)

_STEPS = 30  # for each harmonic, among which the best angle is sought
_PATTERNS = ((PATTERN, CYCLE_BANDS), (BLOWS, BLOW_BANDS))


def lines(patterns: NDArray[Any], bands: int = CYCLE_BANDS) -> Lines:
    """From the `PATTERN` or `BLOWS` columns."""
    values = np.ascontiguousarray(patterns, np.float64).view(np.complex128)
    return values.reshape(*patterns.shape[:-1], bands, values.shape[-1] // bands)


def profile(harmonics: Lines, angles: int) -> Floats:
    """The curve over one cycle that has these first harmonics."""
    from_zero = np.concatenate([np.zeros((*harmonics.shape[:-1], 1)), harmonics], axis=-1)
    return scipy.fft.irfft(from_zero, angles, norm="forward")


def turned(rows: NDArray[Any], like: Floats) -> Floats:
    """The rows, each with its pattern at the angle where it best matches that of `like`."""
    result = np.array(rows, np.float64)
    for columns, bands in _PATTERNS:
        if like[..., columns].any():
            own = lines(result[:, columns], bands)
            harmonics, steps = np.arange(1, own.shape[2] + 1), _STEPS * own.shape[2]
            best = profile((own * lines(like[..., columns], bands).conj()).sum(axis=1), steps).argmax(axis=1)
            turns = _turns(steps)[np.outer(best, harmonics) % steps]
            result[:, columns] = (own * turns[:, None]).reshape(len(own), -1).view(np.float64)
    return result


@cache
def _turns(steps: int) -> Lines:
    return np.exp(2j * np.pi * np.arange(steps) / steps)


def turned_alike(rows: NDArray[Any]) -> Floats:
    strongest = rows[np.square(rows[:, PATTERN]).sum(axis=1).argmax()]
    return turned(rows, turned(rows, strongest).mean(axis=0))


def knocks(means: NDArray[Any]) -> Mask:
    """Whether each take's cycles repeat more than they differ, as an engine's do."""
    return np.sqrt(2 * np.square(means[:, PATTERN]).mean(axis=1)) > means[:, UNEVENNESS].mean(axis=1)


def mean_row(rows: NDArray[Any]) -> Floats:
    """Windows without a speed say nothing of the cycle, and are left out of its columns."""
    if len(rows) == 1:
        return rows[0].astype(np.float64)
    mean = rows.mean(axis=0, dtype=np.float64)
    cycling = rows[has_cycles(rows)]
    if len(cycling):
        mean[PATTERN.start :] = turned_alike(cycling)[:, PATTERN.start :].mean(axis=0)
    speeds = rows[np.isfinite(rows[:, RPM]), RPM]
    if len(speeds):
        mean[RPM] = np.median(speeds)
    return mean
