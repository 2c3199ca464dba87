"""How sure a score is. The score is the mean over takes, and what was held out together errs together."""

import math
from collections import Counter
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from enginediag.arrays import Floats, Indices

SIGNIFICANT = 0.05
Z_95 = NormalDist().inv_cdf(1 - SIGNIFICANT / 2)
# A few units can agree by luck, so the takes of one unit are taken to correlate at least this much.
LEAST_CORRELATION = 0.2


def interval(values: Floats, units: Indices) -> tuple[float, float]:
    """The 95% interval of the mean of `values`: one share a take, each held out with its unit.

    It is Wilson's, for as many independent takes as the design is worth.

    >>> round(interval(np.ones(4), np.arange(4))[0], 4)
    0.5101
    >>> [round(bound, 2) for bound in interval(np.repeat([1.0, 0.9, 0.5], 20), np.repeat([0, 1, 2], 20))]
    [0.29, 1.0]
    """
    if not len(values):
        return 0.0, 1.0
    share = float(np.mean(values))
    count = _independent_takes(values, units)
    return _lower_bound(share, count), 1 - _lower_bound(1 - share, count)


def lead(first: Floats, second: Floats, units: Indices) -> float | None:
    """The two-sided p-value of the gap between two pipelines' means on the same takes.

    None means that the design is too small: not even a win on every take would be significant.

    >>> lead(np.ones(4), np.zeros(4), np.arange(4)) is None
    True
    >>> round(lead(np.repeat([1.0, 0], [18, 2]), np.repeat([0.0, 1], [18, 2]), np.arange(20)), 3)
    0.002
    """
    from scipy.special import stdtr

    gaps = np.asarray(first, np.float64) - second
    if len(np.unique(units)) < 2:
        return None
    variance, worth = _between_units(gaps, units)
    if 2 * stdtr(worth - 1, -math.sqrt(len(gaps))) >= SIGNIFICANT:
        return None
    if not gaps.any():
        return 1.0
    # Units that agree by luck must not make it surer than tossing a coin for each take's sign would.
    variance = max(variance, float(gaps @ gaps) / len(gaps) ** 2)
    return float(2 * stdtr(worth - 1, -abs(gaps.mean()) / math.sqrt(variance)))


def luck(takes_by_state: Sequence[int]) -> float:
    """The chance that labels dealt at random fall exactly along some difference between the takes.

    Takes always differ somehow, so this is how often a design scores perfectly on labels that mean nothing.

    >>> [round(1 / luck(counts)) for counts in ([2, 2], [3, 3], [2, 3], [2, 2, 2], [4, 4])]
    [3, 10, 10, 15, 35]
    """
    # States with equally many takes can swap their names.
    repeats = [*takes_by_state, *Counter(takes_by_state).values()]
    return math.exp(sum(math.lgamma(count + 1) for count in repeats) - math.lgamma(sum(takes_by_state) + 1))


def _between_units(values: Floats, units: Indices) -> tuple[float, float]:
    """The mean's variance as the units' scatter shows it, and how many units of equal size they are worth."""
    _, unit, sizes = np.unique(units, return_inverse=True, return_counts=True)
    weights = sizes / len(values)
    pulls = np.bincount(unit, values - np.mean(values)) / len(values)
    # A large unit draws the mean towards itself, which hides that share of its scatter.
    variance = float(np.sum(pulls**2 / (1 - weights))) if len(sizes) > 1 else 0.0
    return variance, float(1 / (weights @ weights))


def _independent_takes(values: Floats, units: Indices) -> float:
    """From one a unit, where its takes all go one way, to nearly one a take."""
    variance, worth = _between_units(values, units)
    takes, share = len(values), float(np.mean(values))
    if worth == 1 or math.isclose(worth, takes):
        return worth
    from scipy.special import stdtrit

    most = takes / (1 + (takes / worth - 1) * LEAST_CORRELATION)
    spread = variance * (stdtrit(worth - 1, SIGNIFICANT / 2) / Z_95) ** 2
    return min(most, max(worth, share * (1 - share) / spread)) if spread else most


def _lower_bound(share: float, count: float) -> float:
    spread = Z_95**2 / count
    half = math.sqrt(spread * share * (1 - share) + spread**2 / 4)
    wilson = (share + spread / 2 - half) / (1 + spread)
    hits = share * count
    if hits > 2:
        return wilson
    from scipy.special import gammaincinv

    # Wilson's bound is too high after one or two hits, where Poisson's holds.
    return max(0.0, min(wilson, float(gammaincinv(hits, SIGNIFICANT)) / count)) if hits > 0 else 0.0
