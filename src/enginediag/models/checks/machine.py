"""Whether a recording is of the trained machine at all, in any state and however disturbed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from enginediag.arrays import Floats, Singles
from enginediag.features.vitals import TONALITY
from enginediag.models.checks.catalog import resonances
from enginediag.models.checks.closeness import Example, thinned

_LEAST_LIMIT = 0.9  # a correlation of 0.6
_MARGIN = 1.05
_QUANTILE = 0.95
_TONALITY_LOST = 0.7
_LEAST_TONALITY_DB = 0.3


def lost_tones(tonality: Floats | Singles, least: float, spread: float, windows: Floats) -> Floats:
    """Above 1 for plain noise, which can lie amid the takes of a machine whose tones move about."""
    # The second limit switches the check off for machines that themselves sound like noise.
    doubt = _LEAST_TONALITY_DB + min(spread, _LEAST_TONALITY_DB) / np.sqrt(windows)
    return (least - tonality) / np.maximum(_TONALITY_LOST * least, doubt)


def for_length(of_take: Floats, of_window: Floats, take_windows: float, windows: Floats) -> Floats:
    """A limit for means of so many windows. Fewer scatter more, as 1 / n in variance."""
    extra = np.maximum(take_windows / windows - 1, 0) / max(take_windows - 1, 1)
    return np.sqrt((1 - extra) * of_take**2 + extra * of_window**2)


@dataclass(frozen=True)
class SameMachine:
    """A machine keeps its resonances and has some tones, whatever its speed and health."""

    resonances: Singles
    limits: Floats  # for a take and for a window
    take_windows: float
    least_tonality: float
    tonality_spread: float

    @classmethod
    def fit(cls, takes: Sequence[Example]) -> Self:
        means = np.array([take.rows.mean(axis=0) for take in takes], np.float64)
        known, groups = resonances(means), np.array([take.group for take in takes])
        windows = [take.rows[thinned(len(take.rows), 4)].astype(np.float64) for take in takes]
        of_takes, of_windows = [0.0], [0.0]
        for place, own in enumerate(windows):
            others = known[groups != groups[place]] if np.ptp(groups) else known
            of_takes += _nearest(known[[place]], others).tolist()
            of_windows += _nearest(resonances(own), others).tolist()
        limits = [
            max(_MARGIN * np.quantile(own, _QUANTILE, method="higher"), _LEAST_LIMIT)
            for own in (of_takes, of_windows)
        ]
        return cls(
            resonances=known.astype(np.float32),
            limits=np.maximum.accumulate(limits),
            take_windows=float(np.median([len(take.rows) for take in takes])),
            least_tonality=float(np.quantile(means[:, TONALITY], 1 - _QUANTILE, method="lower")),
            tonality_spread=float(np.vstack(windows)[:, TONALITY].std()),
        )

    def other_resonances(self, rows: Floats, windows: Floats) -> Floats:
        """As a multiple of the limit, for rows that each average so many windows."""
        limit = for_length(self.limits[0], self.limits[1], self.take_windows, windows)
        return _nearest(resonances(rows), self.resonances) / limit

    def lost_tones(self, rows: Floats, windows: Floats) -> Floats:
        return lost_tones(rows[:, TONALITY], self.least_tonality, self.tonality_spread, windows)


def _nearest(rows: Floats, known: Floats | Singles) -> Floats:
    return np.sqrt((2 - 2 * (rows @ known.T).max(axis=1)).clip(0))
