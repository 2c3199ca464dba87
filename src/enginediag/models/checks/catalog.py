"""The ways in which a recording is compared with the takes of a state."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import scipy  # its subpackages load on first use

from enginediag.arrays import Floats
from enginediag.features.spectrum import FLOOR, LEVELS
from enginediag.features.vitals import BLOW_BANDS, BLOWS, COUPLING, CYCLE_BANDS, PATTERN, UNEVENNESS
from enginediag.models.checks.patterns import lines, profile

# The lowest bands are joined, since one harmonic more or less in them is a mere change of speed.
BAND_STARTS = [0, 4, 8, 11, *range(14, LEVELS.stop)]
_RIPPLES = slice(5, 64)  # cosines over frequency: slower ones are tilt, and faster ones are echoes
SECTOR_HARMONICS = 8
SECTOR_ANGLES = 72


def band_levels(rows: Floats) -> Floats:
    levels = 10 * np.log10(np.add.reduceat(10 ** (rows[:, LEVELS] / 10), BAND_STARTS, axis=1))
    return levels - levels.mean(axis=1, keepdims=True)


def resonances(rows: Floats) -> Floats:
    """Of unit length, since their depth varies with speed."""
    ripples = scipy.fft.dct(rows[:, FLOOR], norm="ortho")[:, _RIPPLES]
    return ripples / (np.linalg.norm(ripples, axis=1, keepdims=True) + 0.01)


def _rms(deviations: Floats) -> Floats:
    return np.sqrt(np.square(deviations).mean(axis=1))


def _worst_sector(deviations: Floats) -> Floats:
    """A weak cylinder takes from all bands at one angle, while other changes differ from band to band."""
    return np.abs(profile(lines(deviations).mean(axis=1)[:, :SECTOR_HARMONICS], SECTOR_ANGLES)).max(axis=1)


def _like_neighbours(variances: Floats) -> Floats:
    return np.convolve(np.pad(variances, 2, "reflect"), np.ones(5) / 5, "valid")


def _like_all(variances: Floats) -> Floats:
    return np.full_like(variances, variances.mean())


def _like_band_and_harmonic(variances: Floats, bands: int = CYCLE_BANDS) -> Floats:
    both_parts = lines(variances, bands).real + lines(variances, bands).imag
    typical = np.outer(both_parts.mean(axis=1), both_parts.mean(axis=0)) / (2 * both_parts.mean() + 1e-30)
    return np.repeat(typical, 2)


@dataclass(frozen=True)
class Check:
    name: str
    values: Callable[[Floats], Floats]  # from rows of `vitals`
    typical: Callable[[Floats], Floats]  # steadies variances that come from few takes
    distance: Callable[[Floats], Floats]  # from deviations that are in units of their spread
    least_limit: float  # in typical distances. The fewer values a distance rests on, the more it scatters
    is_broad: bool = True  # it averages many values, and so counts towards the overall distance
    needs_cycles: bool = False
    # How much takes at one speed are taken to differ where there are none, in variances of one window.
    repeat_variance: float = 1.0
    least_change: float = 0.0  # in each value: no pattern is measured better, however steady the machine


def _pattern(rows: Floats) -> Floats:
    return rows[:, PATTERN]


_OfCycles = partial(Check, needs_cycles=True, least_change=0.002)
_CYCLE = _OfCycles("cycle", _pattern, _like_band_and_harmonic, _rms, 1.5)
CHECKS = (
    Check("bands", band_levels, _like_neighbours, _rms, 2.0),
    Check("resonances", resonances, _like_neighbours, _rms, 1.5),
    Check("coupling", lambda rows: rows[:, COUPLING], _like_all, _rms, 1.5),
    _CYCLE,
    _OfCycles(
        "blows",
        lambda rows: rows[:, BLOWS],
        partial(_like_band_and_harmonic, bands=BLOW_BANDS),
        _rms,
        1.3,
        least_change=0.004,
    ),
    _OfCycles(
        "sector", _pattern, _like_band_and_harmonic, _worst_sector, 1.7, is_broad=False, repeat_variance=0.25
    ),
    _OfCycles(
        "unevenness",
        lambda rows: rows[:, UNEVENNESS],
        _like_all,
        lambda d: d.mean(axis=1),
        3.0,
        is_broad=False,
        least_change=0.0005,
    ),
)

# The coarse cycle would count the blows twice.
BROAD_CHECKS = tuple(check for check in CHECKS if check.is_broad and check is not _CYCLE)


def checks_for(has_cycles: bool, knocks: bool) -> list[Check]:
    """Clear blows show what the coarse cycle does, and echoes and faint noise change them less."""
    usable = [check for check in CHECKS if has_cycles or not check.needs_cycles]
    return [check for check in usable if not (knocks and check is _CYCLE)]
