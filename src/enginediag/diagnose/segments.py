"""Which windows show the machine running, and which runs of them stand out from the rest."""

import math

import numpy as np

from enginediag.arrays import Floats, Indices, Mask, Singles
from enginediag.features.vitals import DIP, LEVEL, RPM

SHORTEST_FAULT_S = 1.0
_OFF_DB = 10.0  # below the loudest second
_BELOW_TRAINED_DB = 6.0
_RISING_DB = 1.5
_STARTING_DB = 3.0
_RISING_SPEED = 0.95
_LENGTHS = 40
_LEAST_VARIANCE = 1.0  # of a window's log odds
_CHANCE = 0.01  # of a false segment in a recording of any length


def runs(mask: Mask) -> list[slice]:
    """
    >>> runs(np.array([True, True, False, True]))
    [slice(0, 2, None), slice(3, 4, None)]
    """
    changes = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return [slice(start, stop) for start, stop in zip(changes[::2], changes[1::2], strict=True)]


def shortest_run(window_s: float) -> int:
    return max(math.ceil(SHORTEST_FAULT_S / window_s - 0.5), 2)


def _below_loudest_db(rows: Singles, window_s: float) -> Singles:
    span = min(shortest_run(window_s), len(rows))
    return np.lib.stride_tricks.sliding_window_view(rows[:, LEVEL], span).min(axis=1).max() - rows[:, LEVEL]


def machine_off(rows: Singles, unfamiliar: Mask, quietest_db: float, window_s: float) -> Mask:
    """Far quieter than the rest, and not a trained state: healthy can be that much quieter than a fault."""
    is_untrained = unfamiliar | (rows[:, LEVEL] < quietest_db - _BELOW_TRAINED_DB)
    return (_below_loudest_db(rows, window_s) > _OFF_DB) & is_untrained


def surely_running(rows: Singles, window_s: float) -> Mask:
    """For a training take, where there is no detector yet to ask."""
    off = _below_loudest_db(rows, window_s) > 2 * _OFF_DB if len(rows) > 1 else np.zeros(1, bool)
    if not off.any():
        return ~off
    return running_windows(rows, np.arange(len(rows)), len(rows), off, np.ones(len(rows), bool), np.nan)


def changing(rows: Singles, unfamiliar: Mask, after_stop: bool, slowest_rpm: float) -> int:
    """How many of the first windows show the machine starting. Reversed, they show it stopping."""
    dips, rpm = rows[:, DIP], rows[:, RPM]
    speeds = rpm[np.isfinite(rpm)]
    usual_db, usual_rpm = (
        np.median(rows[:, LEVEL]),
        np.median(speeds) if 2 * len(speeds) > len(rpm) else np.nan,
    )
    for place in range(len(rows) - 1):
        ahead = slice(place + 1, place + 3)
        rising_db = dips[ahead].min() - dips[place]
        speeding_up = rpm[place] < _RISING_SPEED * rpm[ahead].min()
        if after_stop:
            slow = rpm[place] < _RISING_SPEED * usual_rpm or np.isnan(rpm[place]) > np.isnan(usual_rpm)
            cranking = unfamiliar[place] and (slow or rows[place, LEVEL] < usual_db - _STARTING_DB)
            is_starting = rising_db > _RISING_DB or speeding_up or cranking
        else:
            is_starting = rising_db > _STARTING_DB or (speeding_up and rpm[place] < slowest_rpm)
        if not is_starting:
            return place
    return len(rows) - 1


def running_windows(
    rows: Singles, numbers: Indices, count: int, off: Mask, unfamiliar: Mask, slowest_rpm: float
) -> Mask:
    """Of the windows with these `numbers`, among `count`. The others are silent."""
    running = np.zeros(len(rows), bool)
    on = np.flatnonzero(~off)
    for own in np.split(on, np.flatnonzero(np.diff(numbers[on]) > 1) + 1):
        first = changing(rows[own], unfamiliar[own], numbers[own[0]] > 0, slowest_rpm)
        rest = own[first:][::-1]
        kept = rest[changing(rows[rest], unfamiliar[rest], numbers[own[-1]] < count - 1, slowest_rpm) :]
        # A lone window between two stops is a knock.
        running[kept] = len(kept) > 1 or len(own) == len(on)
    return running if running.any() else ~off


def lasting(suspect: Mask, window_s: float) -> list[slice]:
    """The runs of suspect windows that last a second, and longer than this recording's stray ones explain.

    The length that is asked grows with the recording's, so a long one raises no more false alarms.

    >>> lasting(np.arange(12) // 2 == 3, 0.5), lasting(np.isin(np.arange(12), [0, 3, 6, 7, 10]), 0.5)
    ([slice(6, 8, None)], [])
    """
    lengths = np.array([run.stop - run.start for run in runs(suspect)], int)
    brief = lengths < shortest_run(window_s)
    # Among the windows that no suspect one adjoins, since only those could have been a brief run.
    clear = np.count_nonzero(np.convolve(suspect, np.ones(3), "same") == 0)
    stray = lengths[brief].sum() / (lengths[brief].sum() + max(clear, 1))
    needed = math.log(_CHANCE / len(suspect)) / math.log(stray) if stray else 0
    return [
        run
        for run, length in zip(runs(suspect), lengths, strict=True)
        if length >= max(needed, shortest_run(window_s))
    ]


def raised(odds: Floats, window_s: float) -> list[slice]:
    """The stretch, if any, in which noisy log odds of a fault turn positive by more than chance would give.

    >>> raised(np.r_[np.tile([-3.0, 0.5, -2.0], 5), 2.0, 3.0, -0.5, 2.5, 2.0, 3.0], 0.5)
    [slice(15, 21, None)]
    """
    count, shortest = len(odds), shortest_run(window_s)
    sums, positive = (np.r_[0, np.cumsum(own)] for own in (odds, odds > 0))
    # The more places there are to look, the more the best of them must show.
    best, found = math.sqrt(2 * math.log(count / _CHANCE)) - 0.5, []
    for length in np.unique(np.geomspace(shortest, count - shortest, _LENGTHS).round().astype(int)).tolist():
        inside, share = ((own[length:] - own[:-length]) / length for own in (sums, positive))
        outside = (sums[-1] - inside * length) / (count - length)
        variance = (odds @ odds - length * inside**2 - (count - length) * outside**2) / (count - 2)
        error = np.sqrt(np.maximum(variance, _LEAST_VARIANCE) * (1 / length + 1 / (count - length)))
        lead = (inside - outside) / error * ((inside > 0) & (outside < 0) & (share > 2 / 3))
        if lead.max() > best:
            best, found = lead.max(), [slice(int(lead.argmax()), int(lead.argmax()) + length)]
    return found
