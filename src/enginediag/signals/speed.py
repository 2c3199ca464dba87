"""A machine's speed over time."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from enginediag.arrays import Floats

CUT_S = 1e-5  # a gap in the speed that is shorter marks a cut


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

    def split(self, cuts_s: Floats) -> "Speed":
        """Unknown for an instant at each of these times, so that no run of cycles spans one."""
        after = np.searchsorted(self.time_s, cuts_s)
        # Off the middle of the step, where a window may have its centre.
        middles = 0.6 * self.time_s[after] + 0.4 * self.time_s[after - 1]
        times = np.add.outer(middles, np.array([-1, 0, 1]) * CUT_S / 4)
        rpm = np.column_stack([self.rpm[after - 1], np.full(len(after), np.nan), self.rpm[after]])
        places = after.repeat(3)
        return Speed(
            np.insert(self.time_s, places, times.ravel()),
            np.insert(self.rpm, places, rpm.ravel()),
            self.sample_rate,
        )


def revolutions_per_cycle(strokes: int | None) -> int:
    return 2 if strokes == 4 else 1
