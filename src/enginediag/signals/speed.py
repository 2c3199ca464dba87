"""A machine's speed over time."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from enginediag.arrays import Floats


@dataclass(frozen=True)
class Speed:
    """`rpm` is NaN wherever the speed is not known. Time counts from the recording's first sample."""

    time_s: Floats
    rpm: Floats
    sample_rate: float | None = None  # of the signal that it was measured from

    def revolutions_at(self, time_s: ArrayLike) -> Floats:
        """Revolutions since the first point. None are counted where the speed is not known."""
        steps = np.nan_to_num((self.rpm[1:] + self.rpm[:-1]) / 120 * np.diff(self.time_s))
        return np.interp(np.asarray(time_s, float), self.time_s, np.r_[0, np.cumsum(steps)])


def revolutions_per_cycle(strokes: int | None) -> int:
    return 2 if strokes == 4 else 1
