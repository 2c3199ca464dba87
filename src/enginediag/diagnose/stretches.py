"""Which runs of windows stand out from a recording's healthy rest, by more than its own scatter explains."""

import math
from statistics import NormalDist
from typing import NamedTuple, Self

import numpy as np

from enginediag.arrays import Floats, Mask
from enginediag.diagnose.segments import shortest_run
from enginediag.grouping import runs

_ODDER = 1.25  # than the recording's healthy windows, in novelty
_LIKELIER = 4.0  # and in log odds of a fault
_FAR = 1.5
_LENGTHS = 40
_LEAST_VARIANCE = 1.0  # of a window's log odds
_LEAST_EDGES = 1.5  # in log odds, of two windows together
_CHANCE = 0.01  # of a false segment in a recording of any length
_NORMAL = NormalDist()


def suspect_windows(novelty: Floats, odds: Floats, window_s: float) -> Mask:
    """From each window's distance from healthy, and its log odds of a fault."""
    suspect, calm = np.zeros(len(novelty), bool), (novelty <= 1) & (odds < 0)
    if calm.sum() < shortest_run(window_s):
        return suspect
    odd, of_odds = max(1, _ODDER * np.median(novelty[calm])), _Rises.over(odds, calm)
    faulty = _with_edges(odds > max(0, of_odds.usual + _LIKELIER), of_odds)
    # Each sign is followed alone, or the stray windows of one would excuse a stretch that another shows.
    odd_runs = lasting(novelty > odd, window_s) + lasting(novelty > _FAR * odd, window_s)
    faulty_runs = lasting(faulty, window_s)
    rest = np.ones(len(calm), bool)
    for run in odd_runs + faulty_runs:
        rest[run] = calm[run]
    found: list[slice] = []
    for values, candidates in ((novelty, odd_runs), (odds, faulty_runs)):
        if candidates:
            found += filter(_Rises.over(values, rest).stands_out, candidates)
    for run in found or raised(odds, window_s, of_odds.correlation):
        suspect[run] = True
    return suspect


def robust_spread(deviations: Floats) -> float:
    """By the median, as a window that a fault fills in part may be among them."""
    return float(np.median(np.abs(deviations))) / _NORMAL.inv_cdf(0.75) + 1e-9


def by_chance(places: int) -> float:
    """In standard deviations. The more places there are to look, the more the best of them must show."""
    return _NORMAL.inv_cdf(1 - _CHANCE / places)


class _Rises(NamedTuple):
    """A value for each window, less what is usual in the chosen ones."""

    values: Floats
    usual: float
    spread: float
    correlation: float  # of neighbours, which makes runs likelier

    @classmethod
    def over(cls, values: Floats, chosen: Mask) -> Self:
        usual = float(np.median(values[chosen]))
        spread, step = robust_spread(values[chosen] - usual), robust_spread(np.diff(values[chosen]))
        # Less its standard error, or chance would blunt the search in short recordings.
        correlation = 1 - (step / spread) ** 2 / 2 - 2 / math.sqrt(chosen.sum())
        return cls(values - usual, usual, spread, max(correlation, 0))

    def stands_out(self, run: slice) -> bool:
        length = run.stop - run.start
        error = self.spread * math.sqrt(length + 2 * (length - 1) * self.correlation)
        return bool(self.values[run].sum() > error * by_chance(len(self.values)))


def _with_edges(faulty: Mask, rises: _Rises) -> Mask:
    """A fault as long as two windows seldom fills both: it fills one, and raises those beside it."""

    def beside(values: Floats | Mask) -> Floats:
        return np.convolve(values, [1.0, 0, 1], "same")

    least = max(math.sqrt(2) * rises.spread * _NORMAL.inv_cdf(1 - _CHANCE), _LEAST_EDGES)
    return faulty | (beside(faulty & (beside(faulty) == 0) & (beside(rises.values) > least)) > 0)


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


def raised(odds: Floats, window_s: float, correlation: float) -> list[slice]:
    """The stretch, if any, in which noisy log odds of a fault turn positive by more than chance would give.

    >>> raised(np.r_[np.tile([-3.0, 0.5, -2.0], 5), 2.0, 3.0, -0.5, 2.5, 2.0, 3.0], 0.5, 0)
    [slice(15, 21, None)]
    """
    count, shortest = len(odds), shortest_run(window_s)
    sums, positive = (np.r_[0, np.cumsum(own)] for own in (odds, odds > 0))
    best, found = math.sqrt(2 * math.log(count / _CHANCE)) - 0.5, []
    for length in np.unique(np.geomspace(shortest, count - shortest, _LENGTHS).round().astype(int)).tolist():
        inside, share = ((own[length:] - own[:-length]) / length for own in (sums, positive))
        outside = (sums[-1] - inside * length) / (count - length)
        variance = (odds @ odds - length * inside**2 - (count - length) * outside**2) / (count - 2)
        variance = np.maximum(variance * (1 + 2 * correlation * (1 - 1 / length)), _LEAST_VARIANCE)
        error = np.sqrt(variance * (1 / length + 1 / (count - length)))
        lead = (inside - outside) / error * ((inside > 0) & (outside < 0) & (share > 2 / 3))
        if lead.max() > best:
            best, found = lead.max(), [slice(int(lead.argmax()), int(lead.argmax()) + length)]
    return found
