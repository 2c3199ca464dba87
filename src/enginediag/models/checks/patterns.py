"""Cycle patterns that start at any crank angle, turned to match each other and averaged."""

from typing import Any

import numpy as np
import scipy  # its subpackages load on first use
from numpy.typing import NDArray

from enginediag.arrays import Floats, Mask
from enginediag.features.vitals import BLOW_BANDS, BLOWS, CYCLE_BANDS, PATTERN, RPM, UNEVENNESS, has_cycles

Lines = NDArray[np.complex128]  # (..., bands, harmonics)

_STEPS = 8  # for each harmonic, between which the best angle is interpolated
_ROWS_AT_ONCE = 256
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
            wanted = np.broadcast_to(like[..., columns], result[:, columns].shape)
            for first in range(0, len(result), _ROWS_AT_ONCE):
                part = slice(first, first + _ROWS_AT_ONCE)
                own = lines(result[part, columns], bands)
                own *= _best_turns((own * lines(wanted[part], bands).conj()).sum(axis=1))[:, None]
                result[part, columns] = own.reshape(len(own), -1).view(np.float64)
    return result


def _best_turns(products: Lines) -> Lines:
    """A factor for each harmonic, from the top of a parabola through the best match and its neighbours."""
    steps = _STEPS * products.shape[1]
    matches = profile(products, steps)
    best = matches.argmax(axis=1, keepdims=True)
    before, top, after = (np.take_along_axis(matches, (best + step) % steps, axis=1) for step in (-1, 0, 1))
    angles = 2 * np.pi / steps * (best + (after - before) / (2 * (2 * top - before - after) + 1e-30))
    return np.exp(1j * angles).repeat(products.shape[1], axis=1).cumprod(axis=1)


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
