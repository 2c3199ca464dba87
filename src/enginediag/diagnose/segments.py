"""Which windows show the machine running."""

import math

import numpy as np

from enginediag.arrays import Indices, Mask, Singles
from enginediag.features.vitals import DIP, LEVEL, RPM

SHORTEST_FAULT_S = 1.0
_OFF_DB = 10.0  # below the loudest second
_BELOW_TRAINED_DB = 6.0
_RISING_DB = 1.5
_STARTING_DB = 3.0
_RISING_SPEED = 0.95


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
