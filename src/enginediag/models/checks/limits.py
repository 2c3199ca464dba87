"""One check as fitted to one state: how it weighs deviations, and how large they may be."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from enginediag.arrays import Floats
from enginediag.models.checks.catalog import Check
from enginediag.models.checks.expectation import SPEED_VARIANCE, Expected

QUANTILE = 0.98
_MARGIN = 1.25  # over the held-out takes' distances
_PRIOR_TAKES = 6  # with so many, a value's own variance counts as much as that of values like it
_DIRECTIONS = 16
_SAME_SPEED = 0.3  # of `speed_doubt`: a gap of about 5%
_LEAST_SHARE = 0.2


@dataclass(frozen=True)
class Variation:
    """How rows of one state differ, each time as a pair of arrays to be subtracted."""

    held_out: Floats  # takes, and below what the other takes expected of them
    expected: Expected
    windows: tuple[Floats, Floats]  # single windows, and their takes
    copies: tuple[Floats, Floats]  # disturbed copies, and their originals
    takes: int
    take_windows: float


@dataclass(frozen=True)
class Metric:
    """Divides by each value's spread, and discounts the directions in which disturbances move a row."""

    spread: Floats
    directions: Floats
    discounts: Floats

    @classmethod
    def of(cls, spread: Floats, shifts: Floats) -> Self:
        _, sizes, directions = np.linalg.svd(shifts / spread / np.sqrt(len(shifts)), full_matrices=False)
        return cls(spread, directions[:_DIRECTIONS], 1 - 1 / np.hypot(1, sizes[:_DIRECTIONS]))

    def __call__(self, deviations: Floats) -> Floats:
        scaled = deviations / self.spread
        return scaled - (scaled @ self.directions.T * self.discounts) @ self.directions


@dataclass(frozen=True)
class Scatter:
    """The squared distance that is typical, as a sum over its causes."""

    of_speed: float
    of_takes: float
    of_windows: float
    take_windows: float

    def __call__(self, expected: Expected, windows: Floats | float) -> Floats:
        averaged = 1 / windows + expected.take_doubt / self.take_windows
        between = self.of_speed * expected.speed_doubt + self.of_takes * (1 + expected.take_doubt)
        return np.sqrt(between + self.of_windows * averaged + 1e-12)

    @classmethod
    def fit(cls, distances: Floats, of_windows: float, variation: Variation, repeat_variance: float) -> Self:
        count, gaps, takes = (
            variation.take_windows,
            variation.expected.speed_doubt,
            1 + variation.expected.take_doubt,
        )
        excess, near = distances**2 - of_windows * takes / count, gaps < _SAME_SPEED
        of_takes = repeat_variance * of_windows
        if near.any():
            of_takes = float(np.mean(excess[near] / takes[near]))
        elif len(gaps):  # speed and take cannot be told apart, so their usual shares are assumed
            of_takes = min(float(np.mean(excess / (takes + SPEED_VARIANCE * gaps))), of_takes or np.inf)
        of_takes = max(of_takes, _LEAST_SHARE * of_windows / count)
        of_speed = 2 * SPEED_VARIANCE * (of_takes + of_windows / count)  # a generous guess, at one speed
        if not near.all():
            of_speed = max(float(np.mean((excess - of_takes * takes)[~near] / gaps[~near])), of_takes)
        return cls(of_speed, of_takes, of_windows, count)


@dataclass(frozen=True)
class Limit:
    metric: Metric
    scatter: Scatter
    limit: float  # in typical distances
    disturbed: float  # the distance that a strong disturbance adds

    @classmethod
    def fit(cls, check: Check, variation: Variation, caution: float) -> tuple[Self, Floats]:
        """Also gives the held-out takes' distances, in typical ones."""
        expected = variation.expected
        pairs = ((variation.held_out, expected.rows), variation.windows, variation.copies)
        missed, within, shifts = (check.values(a) - check.values(b) for a, b in pairs)
        within *= np.sqrt(variation.take_windows / max(variation.take_windows - 1, 1))

        between = _mean_square(
            missed / np.sqrt(1 + expected.take_doubt + SPEED_VARIANCE * expected.speed_doubt)[:, None]
        )
        own = (variation.takes - 1) / (variation.takes - 1 + _PRIOR_TAKES)
        variance = (
            own * between + (1 - own) * check.typical(between) + _mean_square(within) / variation.take_windows
        )
        spread = np.sqrt(variance + 0.05 * variance.mean() + 1e-10)
        metric = Metric.of(spread, shifts)

        distances = check.distance(metric(missed))
        of_windows = float(_mean_square(check.distance(metric(within))))
        scatter = Scatter.fit(distances, of_windows, variation, check.repeat_variance)
        least = metric(np.random.default_rng(0).normal(0, check.least_change, (32, len(spread))))
        scatter = replace(scatter, of_takes=max(scatter.of_takes, float(_mean_square(check.distance(least)))))
        distances /= scatter(expected, variation.take_windows)
        limit = max(check.least_limit * caution, _MARGIN * highest(distances))
        # A metric hides the very copies that it was made from, so half of them are kept from this one.
        disturbed = np.quantile(check.distance(Metric.of(spread, shifts[::2])(shifts[1::2])), 0.9)
        return cls(metric, scatter, limit, float(disturbed)), distances


def highest(values: Floats) -> float:
    return float(np.quantile(values, QUANTILE, method="higher")) if len(values) else 0.0


def _mean_square(values: Floats) -> Floats:
    return np.square(values).sum(axis=0) / max(len(values), 1)
