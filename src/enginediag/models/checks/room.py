"""What a reflection would make of a state's sound, so that another room is not taken for a fault.

An echo combs the spectrum, and adds a late copy of each blow to the cycle. Each is fitted to the recording.
"""

from functools import cache

import numpy as np
import scipy  # its subpackages load on first use

from enginediag.arrays import Floats, Singles
from enginediag.features.spectrum import FLOOR, FLOOR_EDGES, LEVEL_EDGES, LEVELS
from enginediag.features.vitals import ANGLES, HARMONICS, PATTERN, has_cycles
from enginediag.models.checks.patterns import lines, profile, turned

_STRONGEST = 0.6  # amplitude of an echo
_DELAYS = np.arange(8, 290, 0.25)  # in samples. A shorter one is a tilt, and a longer one averages out
_LAGS = np.arange(1, ANGLES // 4 + 1)
_POWERS = np.array([0.2, 0.45, 1], np.float32) * _STRONGEST**2
_EXPLAINED = 0.25  # the share of a squared difference that an echo must remove, or there is none
_DB = 20 / np.log(10)


def with_echo(expected: Floats, rows: Floats) -> Floats:
    """Each expected row of `vitals`, with the echo that brings it nearest to its recording's row."""
    echoed = expected.copy()
    _add_comb(echoed, rows)
    if (cycling := has_cycles(rows) & has_cycles(expected)).any():
        aligned = turned(rows[cycling], expected[cycling])
        echoed[cycling, PATTERN] = _with_late_blows(expected[cycling, PATTERN], aligned[:, PATTERN])
    return echoed


def _ripples(edges: Floats, delays: Floats) -> Floats:
    """(delays, bands): the mean of each delay's cosine over each band."""
    turns = 2 * np.pi * np.outer(delays, edges)
    return np.diff(np.sin(turns)) / np.diff(turns)


@cache
def _combs() -> tuple[Floats, Floats]:
    """Of unit length, and their lengths in dB for an echo as loud as the sound."""
    combs = _DB * _ripples(FLOOR_EDGES, _DELAYS)
    lengths = np.linalg.norm(combs, axis=1)
    return combs / lengths[:, None], lengths


def _add_comb(expected: Floats, rows: Floats) -> None:
    combs, lengths = _combs()
    differences = rows[:, FLOOR] - expected[:, FLOOR]
    shown = differences @ combs.T
    best = np.abs(shown).argmax(axis=1)
    depths = shown[np.arange(len(rows)), best]
    combed = np.flatnonzero(depths**2 > _EXPLAINED * np.square(differences).sum(axis=1))
    best = best[combed]
    echoes = (depths[combed] / lengths[best]).clip(-_STRONGEST, _STRONGEST)[:, None]
    expected[combed, FLOOR] += echoes * lengths[best, None] * combs[best]
    gains_db = 10 * np.log10(1 + echoes**2 + 2 * echoes * _ripples(LEVEL_EDGES, _DELAYS[best]))
    expected[combed, LEVELS] += gains_db - gains_db.mean(axis=1, keepdims=True)


def _with_late_blows(expected: Floats, patterns: Floats) -> Floats:
    """Powers add, and a pattern is of their fourth roots. The lag is chosen first, and then the strength."""
    usual, own = (1 + profile(lines(one), ANGLES).astype(np.float32) for one in (expected, patterns))
    power, each = usual.clip(0.05) ** 4, np.arange(len(own))

    def swells(late: Singles) -> Singles:
        found = np.sqrt(np.sqrt(power + late))
        return found / found.mean(axis=-1, keepdims=True)

    def error(late: Singles) -> Singles:
        return np.square(swells(late) - own).sum(axis=(-2, -1))

    lags = _LAGS[np.argmin([error(_POWERS[0] * np.roll(power, lag, axis=-1)) for lag in _LAGS], axis=0)]
    lagged = np.take_along_axis(power, (np.arange(ANGLES) - lags[:, None, None]) % ANGLES, axis=-1)
    options = np.multiply.outer(_POWERS, lagged)
    late, none = options[error(options).argmin(axis=0), each], np.zeros_like(power)
    late[error(late) > (1 - _EXPLAINED) * error(none)] = 0
    harmonics = scipy.fft.rfft(swells(late) - swells(none), norm="forward")[..., 1 : HARMONICS + 1]
    return expected + harmonics.reshape(len(own), -1).view(np.float32)
