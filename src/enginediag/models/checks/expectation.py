"""What a state should look like at a recording's speed, from its training takes."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from enginediag.arrays import Floats
from enginediag.features.spectrum import LEVELS
from enginediag.features.vitals import COUPLING, RPM

# A Gaussian process over log speed, in units of the variance between takes at one speed.
SPEED_VARIANCE = 6.0
_SPEED_REACH = 0.3  # takes this far apart in log speed have little but the trend in common
_TREND_VARIANCE = 30.0
_MEAN_VARIANCE = 1e4
_FARTHEST = 0.5  # beyond the trained speeds, in log speed, that the trend is followed


class Expected(NamedTuple):
    """One entry for each row that was asked about."""

    rows: Floats
    speed_doubt: Floats  # the variance that comes from a gap in speed: 0 at a trained speed
    take_doubt: Floats  # the share of one take's own deviation that is left in `rows`


@dataclass(frozen=True)
class Expectation:
    """Interpolates between the examples' speeds, or else takes the example that sounds most alike."""

    examples: Floats
    by_speed: bool

    def __call__(self, rows: Floats) -> Expected:
        own, known = (self._sound(values) for values in (rows, self.examples))
        nearest = self.examples[(np.square(known).sum(axis=1) - 2 * own @ known.T).argmin(axis=1)]
        if not self.by_speed:
            return Expected(nearest, np.zeros(len(rows)), np.ones(len(rows)))
        speeds, is_guess = self._speeds(self.examples), np.isnan(rows[:, RPM])
        asked = np.where(is_guess, self._speeds(nearest), self._speeds(rows))
        asked = asked.clip(speeds.min() - _FARTHEST, speeds.max() + _FARTHEST)
        across = _kernel(asked[:, None], speeds)
        weights = across @ self._inverse
        take_doubt = np.square(weights).sum(axis=1)
        doubt = (_kernel(asked, asked) - (weights * across).sum(axis=1) - take_doubt) / SPEED_VARIANCE
        doubt = np.maximum(doubt, is_guess * min(np.ptp(speeds) / _SPEED_REACH, 1))
        return Expected(weights @ np.nan_to_num(self.examples), doubt, take_doubt)

    @cached_property
    def _inverse(self) -> Floats:
        speeds = self._speeds(self.examples)
        return np.linalg.inv(_kernel(speeds[:, None], speeds) + np.eye(len(speeds))).astype(np.float64)

    @cached_property
    def _middle_rpm(self) -> float:
        speeds = self.examples[np.isfinite(self.examples[:, RPM]), RPM]
        return float(np.median(speeds)) if len(speeds) else np.nan

    def _speeds(self, rows: Floats) -> Floats:
        """An example without a speed counts as one of middling speed."""
        return np.nan_to_num(np.log(rows[:, RPM] / self._middle_rpm))

    @cached_property
    def _scales(self) -> list[float]:
        return [self.examples[:, part].var(axis=0).sum() ** 0.5 + 1e-9 for part in (LEVELS, COUPLING)]

    def _sound(self, rows: Floats) -> Floats:
        return np.hstack([rows[:, LEVELS] / self._scales[0], rows[:, COUPLING] / self._scales[1]])


def _kernel(a: Floats, b: Floats) -> Floats:
    return _MEAN_VARIANCE + _TREND_VARIANCE * a * b + SPEED_VARIANCE * np.exp(-np.abs(a - b) / _SPEED_REACH)
