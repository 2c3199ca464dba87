"""When each whole cycle passes given crank angles."""

import numpy as np

from enginediag.arrays import Floats
from enginediag.signals.angle import runs_of
from enginediag.signals.speed import Speed
from enginediag.signals.tacho import ReferencedSpeed

ANGLES = 180  # bins a cycle
LEAD_DEG = 60


def cycle_degrees(speed: Speed, revolutions: int) -> Floats:
    """The edges of a cycle's bins. They start before a reference mark, so as not to split that firing."""
    return np.linspace(0, 360 * revolutions, ANGLES + 1) - LEAD_DEG * isinstance(speed, ReferencedSpeed)


def cycle_times(speed: Speed, revolutions: int, degrees: Floats, end_s: float = np.inf) -> Floats:
    """A row of times for each cycle whose speed is known at all the ascending `degrees`.

    Angles count from the reference's marks, and without one from wherever the speed is first known.
    """
    rows = [np.empty((0, len(degrees)))]
    for run in runs_of(speed, end_s):
        if isinstance(speed, ReferencedSpeed):
            starts = np.interp(speed.cycle_starts_s, run.time_s, run.revolutions, left=np.nan, right=np.nan)
        else:
            starts = np.arange(0, run.revolutions[-1], revolutions)
        turns = starts[:, None] + degrees / 360
        rows.append(run.time_at(turns[(turns[:, 0] >= 0) & (turns[:, -1] <= run.revolutions[-1])]))
    return np.concatenate(rows)
