"""Whether a property's values tell some states from the others, and how easily chance would do that."""

import math
from dataclasses import dataclass

import numpy as np

from enginediag.arrays import Floats, Indices, Mask

LEAST_CAUGHT = 0.8  # of the states' own takes
LEAST_PURE = 0.75  # of the takes with the telling values
MOST_MISTAKEN = 0.15  # of the other takes


@dataclass(frozen=True)
class Separation:
    """One entry a recording."""

    inside: Mask  # of the states that are given away
    marked: Mask  # has a telling value
    log_chance: float

    @property
    def perfect(self) -> bool:
        return bool(np.array_equal(self.inside, self.marked))


def _log_choose(n: float, k: float) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


def _judged(inside: Mask, marked: Mask, weights: Floats, log_ways: float) -> Separation | None:
    """`log_ways` counts the other choices of telling values that would have done as well."""
    own, total = weights[inside].sum(), weights.sum()
    caught, mistaken = weights[inside & marked].sum(), weights[~inside & marked].sum()
    slack = 1 + 1e-9
    if caught * slack < max(LEAST_CAUGHT * own, LEAST_PURE * (caught + mistaken)):
        return None
    if mistaken > MOST_MISTAKEN * (total - own) * slack:
        return None
    # The hypergeometric term, which at such shares is nearly the whole tail.
    term = (
        _log_choose(own, caught) + _log_choose(total - own, mistaken) - _log_choose(total, caught + mistaken)
    )
    return Separation(inside, marked, term + log_ways)


def by_category(values: Indices, usable: Mask, inside: Mask, weights: Floats) -> Separation | None:
    """`usable` says for each value whether a model can meet it in both training and testing."""
    votes = np.bincount(values, np.where(inside, weights, -weights), len(usable))
    telling = usable & (votes > 1e-9)
    return _judged(inside, telling[values], weights, _log_choose(usable.sum(), telling.sum()))


def by_threshold(values: Floats, least_ratio: float, inside: Mask, weights: Floats) -> Separation | None:
    """Whether the states lie above the others, and by a ratio that matters. Negate the values for below."""
    known = ~np.isnan(values)
    if not (inside & known).any() or weights[~inside & known].sum() < LEAST_CAUGHT * weights[~inside].sum():
        return None
    ours, theirs = (float(np.median(values[side & known])) for side in (inside, ~inside))
    if ours - theirs <= (least_ratio - 1) * min(abs(ours), abs(theirs)):
        return None
    steps, step = np.unique(-values[known], return_inverse=True)
    gains = np.where(inside, weights / weights[inside].sum(), -weights / weights[~inside].sum())
    threshold = -steps[np.bincount(step, gains[known]).cumsum().argmax()]
    marked = values >= threshold
    # Where it is not perfect, the threshold could have gone a place further either way.
    return _judged(inside, marked, weights, math.log(2 if np.array_equal(marked, inside) else 4))
