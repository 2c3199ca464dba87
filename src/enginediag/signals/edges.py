"""When the pulses of a tacho or a mark come.

An edge is a swing from a trough to a peak, or back, of more than some height, and is timed half way up. No
level is fixed, so the baseline may drift and the pulses may grow with speed. The height, and how much to
smooth first, are those that give the steadiest train.
"""

from dataclasses import dataclass

import numpy as np

from enginediag.arrays import Floats
from enginediag.jit import kernel

EXCERPTS = (1 << 17, 1 << 20)  # samples on which the height and the smoothing are chosen
PLENTY = 10  # steady pulses, with which the short excerpt is enough
SMOOTHINGS = (1, 3, 9, 27, 81)  # samples averaged
FEWEST_POINTS = 500  # fewer, and smoothed noise can pass for a few pulses
HEIGHTS = 2 ** -np.arange(0.5, 8.5, 0.5)  # as shares of the range


@kernel()
def _swings(x: Floats, least: float) -> Floats:
    """A row for each swing: its time in samples, its signed height, and how long its middle half takes."""
    found, count = np.empty((64, 3)), 0
    start, end, low, high, sign = 0, 0, 0, 0, 0.0
    for now in range(1, len(x) + 1):
        if sign == 0:  # no swing yet, so either way is open
            if now == len(x):
                break
            low, high = (now if x[now] <= x[low] else low), (now if x[now] >= x[high] else high)
            if x[high] - x[low] > least:
                start, end, sign = min(low, high), now, 1.0 if high == now else -1.0
        elif now < len(x) and sign * (x[now] - x[end]) >= 0:
            end = now
        elif now == len(x) or sign * (x[end] - x[now]) > least:
            height, middle = abs(x[end] - x[start]), (x[end] + x[start]) / 2
            last = start
            while sign * (x[last] - middle) < height / 4:
                last += 1
            first = last
            while sign * (x[first] - middle) > -height / 4:
                first -= 1
            time = float(first)  # plus the time spent short of the middle, which noise does not bias
            for place in range(first, last):
                a, b = sign * (x[place] - middle), sign * (x[place + 1] - middle)
                time += -min(a, b) / abs(a - b) if a * b < 0 else 1.0 * (a + b < 0)
            if count == len(found):
                found = np.concatenate((found, np.empty_like(found)))
            found[count, 0], found[count, 1], found[count, 2] = time, sign * height, last - first
            count += 1
            start, end, sign = end, now, -sign
    return found[:count]


def _smoothed(x: Floats, samples: int) -> Floats:
    return x if samples == 1 else x[: len(x) // samples * samples].reshape(-1, samples).mean(axis=1)


def _edges(x: Floats, least: float, rising: bool | None) -> tuple[Floats, Floats]:
    """Times and heights of the edges that go one way: the sharper way, unless told."""
    swings = _swings(x, least)
    if len(swings) > 3:  # the signal may start or end part of the way through a swing
        cut_short = np.abs(swings[[0, -1], 1]) < 0.8 * np.abs(swings[[1, -2], 1])
        swings = swings[int(cut_short[0]) : len(swings) - int(cut_short[1])]
    up = swings[:, 1] > 0
    if rising is None:
        slowness = swings[:, 2] ** 2
        rising = len(swings) < 2 or slowness[up].mean() <= 1.2 * slowness[~up].mean()
    return swings[up == rising, 0], np.abs(swings[up == rising, 1])


@dataclass(frozen=True)
class _Trial:
    smoothing: int
    least: float
    energy: float  # of the steady pulses: tells them from hum, drift and crosstalk
    worth: float  # steady pulses less unsteady ones


def _trials(x: Floats, smoothing: int, rising: bool | None) -> list[_Trial]:
    """The heights at which there is a train of pulses, from the highest down."""
    x = _smoothed(x, smoothing)
    trials, counts = [], [0, 0]
    for least in np.ptp(x) * HEIGHTS:
        times, heights = _edges(x, least, rising)
        counts.append(len(times))
        if len(times) < 2:
            continue
        gaps = np.diff(times)
        lower = np.minimum(heights[1:], heights[:-1])
        alike = lower / np.maximum(heights[1:], heights[:-1])
        change = np.r_[1, np.maximum(gaps[1:] / gaps[:-1], gaps[:-1] / gaps[1:])]
        slack = 0.2 + 0.7 / gaps  # a hard edge is timed to a whole sample only
        steady = alike * np.exp(-((np.log(change) / slack) ** 2))
        # Noise has many more swings at half the height, and pulses have not.
        distinct = counts[-3] >= 0.9 * len(times)
        if steady.mean() > (0.3 if distinct else 0.6) and (distinct or len(times) >= 30):
            # A wheel's gap must cost nothing here, or noise that fills it would pay.
            on_teeth = alike**2 * np.exp(-((np.log(change / change.round()) / slack) ** 2))
            trials.append(_Trial(smoothing, least, steady @ lower**2, (on_teeth - 0.4).sum()))
        elif len(times) > len(x) / 8 and counts[-2] > len(x) / 8:
            break  # down in the noise
    return trials


def _search(x: Floats, rising: bool | None) -> list[_Trial]:
    """The trials on the loudest excerpt: a short one, if that holds plenty of tall pulses."""
    for length in EXCERPTS:
        starts = [*range(0, len(x) - length, length), max(len(x) - length, 0)]
        excerpt = max((x[start : start + length] for start in starts), key=np.var)
        trials = [
            trial
            for smoothing in SMOOTHINGS
            if smoothing == 1 or len(excerpt) >= smoothing * FEWEST_POINTS
            for trial in _trials(excerpt, smoothing, rising)
        ]
        tall = np.ptp(excerpt) / 8
        if len(x) <= length or any(trial.worth > PLENTY and trial.least > tall for trial in trials):
            break
    return trials


def find_edges(x: Floats, *, rising: bool | None = None) -> Floats:
    """The time of each pulse, in samples. There are none in noise."""
    trials = _search(x, rising)
    if not trials:
        return np.empty(0)
    strongest = max(trial.energy for trial in trials)
    trials = [trial for trial in trials if trial.energy >= strongest / 3]
    best = max(trial.worth for trial in trials)
    trials = [trial for trial in trials if trial.worth >= best - 0.01 * abs(best)]
    sharpest = [trial for trial in trials if trial.smoothing == trials[0].smoothing]
    # The middle height: elsewhere, a higher one would lose faint pulses, and a lower one count noise.
    chosen = sharpest[len(sharpest) // 2]
    times, _ = _edges(_smoothed(x, chosen.smoothing), chosen.least, rising)
    return times * chosen.smoothing + (chosen.smoothing - 1) / 2
