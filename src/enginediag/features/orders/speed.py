"""The speed that the order features follow where no channel gives it."""

import numpy as np

from enginediag.arrays import Floats
from enginediag.settings.machine import MachineSettings
from enginediag.signals.speed import Speed
from enginediag.signals.tracking import track_speed


class NominalSpeed(Speed):
    """A speed that was given, not measured."""


def speed_of(
    samples: Floats, sample_rate: float, machine: MachineSettings, nominal_rpm: float | None
) -> Speed:
    """The tracked speed, or `nominal_rpm` throughout for a plain machine whose shaft is too faint to track.

    A running engine is never that faint, so it gets NaN. With no strokes and no nominal speed, the result
    counts the signal's own cycles, whatever makes them, and must not be stated as rpm.
    """
    speed = track_speed(
        samples,
        sample_rate=sample_rate,
        strokes=machine.strokes,
        near_rpm=nominal_rpm,
        cylinders=machine.cylinders,
        split_at_cuts=True,
    )
    if machine.strokes is None and nominal_rpm and not np.isfinite(speed.rpm).any():
        return NominalSpeed(speed.time_s, np.full(len(speed.time_s), float(nominal_rpm)), sample_rate)
    return speed
