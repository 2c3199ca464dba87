"""Finds where a recording's crank angle jumps."""

import numpy as np
import scipy  # its subpackages load on first use

from enginediag.arrays import Floats
from enginediag.grouping import runs
from enginediag.signals.envelopes import running_mean
from enginediag.signals.locking import ANGLES, Lock

_CUT = 3.0  # times the usual change from one cycle to the next
_PIECE_CYCLES, _PIECE_S = 4, 0.5  # at least, between two cuts
_LEAST_CHANGE = 1e-4
_TURNED = 0.6  # of the change across a cut, at most, that the best turn leaves
_FINER = 4  # turns tried for each angle
_MOST_CUTS_HZ = 1.0  # more are the machine's own doing, such as a bearing's slip


def find_cuts_s(lock: Lock) -> list[float]:
    """For traces of loudness: where clear cycles go on from another angle, as when samples were lost."""
    least = round(max(_PIECE_CYCLES, _PIECE_S * lock.hz.mean()) * ANGLES)
    if lock.cycles * ANGLES < 2 * least:
        return []
    half, folded = ANGLES // 2, lock.folded + 1e-20
    swells = folded / running_mean(folded.astype(float), half)
    changes = running_mean((swells[:, ANGLES:] - swells[:, :-ANGLES]) ** 2, half) + _LEAST_CHANGE
    usual = np.median(changes, axis=1)
    if (usual > swells.var(axis=1)).all():
        return []
    times = np.exp(np.log(changes / usual[:, None]).mean(axis=0))
    places = [0]
    for run in runs(times > _CUT):
        place = half + run.start + int(times[run].argmax())
        has_room = places[-1] + least <= place <= swells.shape[1] - least
        if has_room and _is_turned(swells, place):
            places.append(place)
    are_few = len(places) - 1 <= _MOST_CUTS_HZ * np.ptp(lock.time_s)
    return lock.angle_times[places[1:]].tolist() if are_few else []


def _is_turned(swells: Floats, place: int) -> bool:
    """A misfire or a knock is no cut: no turn explains it, and the cylinders then go on in their order."""
    reach = _PIECE_CYCLES * ANGLES
    cycles = swells[:, place - reach : place + reach].reshape(len(swells), -1, ANGLES)

    def changes(before: Floats, after: Floats) -> Floats:
        """For each turn, in the geometric mean over the traces."""
        products = scipy.fft.irfft(scipy.fft.rfft(before) * scipy.fft.rfft(after).conj(), _FINER * ANGLES)
        squares = np.mean(before**2 + after**2, axis=1, keepdims=True) - 2 * _FINER / ANGLES * products
        return np.exp(np.log(squares.clip(0) + _LEAST_CHANGE).mean(axis=0))

    near = changes(cycles[:, _PIECE_CYCLES - 1], cycles[:, _PIECE_CYCLES])
    # The lock takes up a small jump within a few cycles, so only a large one shows further off.
    far = changes(cycles[:, : _PIECE_CYCLES - 1].mean(axis=1), cycles[:, 1 - _PIECE_CYCLES :].mean(axis=1))
    unturned = np.arange(-2 * _FINER, 2 * _FINER + 1)
    return bool(near.min() < _TURNED * near[0] or far.min() < _TURNED * far[unturned].min())
