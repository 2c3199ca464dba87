"""A new take's speed, found the way that the training takes found theirs."""

from dataclasses import replace

import numpy as np

from enginediag.arrays import Floats
from enginediag.diagnose.reading import NewTake
from enginediag.features.orders.features import running_speed
from enginediag.pipeline.trained import Trained
from enginediag.signals.speed import Speed
from enginediag.signals.take import Take

_NOMINAL_WITHIN = 1.2
_OUTSIDE = 1.05


def as_trained(trained: Trained, take: NewTake) -> tuple[Take, list[str]]:
    """Without strokes or a tacho, a cycle is a turn near the nominal speed, or else the signal's own period.

    The two can differ, so a take must not use one where the model learned from the other.
    """
    if trained.config.machine.strokes or take.speed:
        return take, []
    if not trained.card["nominal_rpm"]:
        return replace(take, nominal_rpm=None), []
    if nominal_rpm := take.nominal_rpm or _guessed_rpm(trained, take):
        return replace(take, nominal_rpm=nominal_rpm), []
    no_speed = Speed(np.array([0.0, 1.0]), np.full(2, np.nan))
    has_orders = any(part.recipe.feature.uses_speed for own in trained.sensors.values() for part in own.parts)
    lost = "The orders were left out: the model needs" if has_orders else "The speed is not known: give"
    return replace(take, speed=no_speed), [f"{lost} the nominal rpm{' for them' * has_orders}."]


def _guessed_rpm(trained: Trained, take: Take) -> float | None:
    """An engine's period is two turns or one, and the trained speeds tell which."""
    lowest, highest = trained.card["nominal_rpm"]
    for sensor in take.signals:
        if trained.sensors[sensor].detector.knocks:
            periods = median_rpm(running_speed(take, sensor, trained.config.machine).rpm) or 0.0
            for rpm in (2 * periods, periods):
                if lowest / _NOMINAL_WITHIN < rpm < highest * _NOMINAL_WITHIN:
                    return rpm
    return None


def median_rpm(rpm: Floats) -> float | None:
    return float(np.median(rpm[rpm > 0])) if (rpm > 0).any() else None


def range_warnings(rpm: float | None, trained_rpm: Floats, is_stated: bool) -> list[str]:
    """A speed that was tracked with no hint is known only against the trained ones."""
    lowest, highest = trained_rpm
    if rpm is None or not (rpm < lowest / _OUTSIDE or rpm > highest * _OUTSIDE):
        return []
    if is_stated:
        how = f"of {rpm:.0f} rpm is outside the trained range, {lowest:.0f} to {highest:.0f} rpm"
    else:
        share = abs(rpm / np.clip(rpm, lowest, highest) - 1)
        how = f"is outside the trained range, {share:.0%} {'above' if rpm > highest else 'below'} it"
    return [f"The speed {how}. Train on takes at this speed."]
