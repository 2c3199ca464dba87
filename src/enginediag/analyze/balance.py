"""Each cylinder's contribution, from how much the crank speeds up during its power stroke."""

from dataclasses import dataclass

import numpy as np

from enginediag.analyze.cycles import cycle_times
from enginediag.arrays import Floats
from enginediag.signals.tacho import ReferencedSpeed

FEWEST_CYCLES = 4
TEETH_A_FIRING = 3
WORK_CENTRE_DEG = 50  # after top dead centre: half of a firing's work is done by about here
WEAK_SHARE = 0.25  # of a firing's worth
CERTAIN = 5  # standard errors by which a weak firing must fall short
LEAST_WORK = 100  # of one firing, in J for each kg m² of a heavy flywheel
PISTONS_RPM = 2000  # about where the pistons' inertia swings the speed as much as the gas does
USUAL_WHEEL_ERROR, WORST_WHEEL_ERROR = 0.0015, 0.01  # of the speed. The worst is a runout of 0.2°


@dataclass(frozen=True)
class Balance:
    """Firings come in their order, from cylinder 1's."""

    gains_rpm: Floats  # (cycles, firings), less each cycle's mean
    cylinders: list[int | None]  # None where the firing order was not given
    weak: int | None  # which firing

    @property
    def weak_cylinder(self) -> int | None:
        return None if self.weak is None else self.cylinders[self.weak]


def _gains(speed: ReferencedSpeed, revolutions: int, count: int, later_deg: float = 0) -> Floats:
    """(cycles, firings): the rpm gained over each firing's interval, less the cycle's mean gain.

    Compression and the pistons' inertia repeat with every firing, so they cancel over one interval.
    """
    interval = 360 * revolutions / count
    bounds = WORK_CENTRE_DEG + later_deg + interval * (np.arange(count + 1) - 0.5)
    times = cycle_times(speed, revolutions, (bounds[:, None] + [-interval / 4, interval / 4]).ravel())
    gains = np.diff(interval / 12 / (times[:, 1::2] - times[:, ::2]))
    return gains - gains.mean(axis=1, keepdims=True)


def _firing_worth(speed: ReferencedSpeed, revolutions: int, count: int) -> tuple[float, float]:
    """Roughly the rpm that one firing adds, since the inertia is not known, and the mean rpm."""
    degrees = np.linspace(0, 360 * revolutions, 8 * count + 1)
    curve = (np.diff(degrees) / 6 / np.diff(cycle_times(speed, revolutions, degrees))).mean(axis=0)
    rpm, swing = curve.mean(), np.ptp(curve.reshape(count, -1).mean(axis=0))
    return max(swing / (1 + (rpm / PISTONS_RPM) ** 2), LEAST_WORK * (30 / np.pi) ** 2 / rpm), rpm


def _weakest(gains: Floats, speed: ReferencedSpeed, revolutions: int) -> int | None:
    cycles, count = gains.shape
    mean = gains.mean(axis=0)
    shortfall = np.array([np.median(np.delete(mean, firing)) - mean[firing] for firing in range(count)])
    worth, rpm = _firing_worth(speed, revolutions, count)
    # The median leaves out the scatter of a cylinder that misses only now and then.
    error = np.median(gains.std(axis=0, ddof=1)) * np.sqrt(2 / cycles)
    limit = max(WEAK_SHARE * worth, CERTAIN * error)
    proven = shortfall - WORST_WHEEL_ERROR * rpm
    if revolutions == 2:
        # The same teeth pass again a revolution later, so a difference from then is no error of the wheel.
        behind = _gains(speed, revolutions, count, 360).mean(axis=0) - mean
        is_short_itself = shortfall > behind / 2 - USUAL_WHEEL_ERROR * rpm  # or the other is too strong
        proven = np.maximum(proven, behind * is_short_itself)
    return int(proven.argmax()) if proven.max() > limit else None


def cylinder_balance(
    speed: ReferencedSpeed, revolutions: int, count: int, firing_order: tuple[int, ...] | None
) -> Balance | None:
    """For two or more cylinders that fire at even intervals. None if there are too few whole cycles."""
    gains = _gains(speed, revolutions, count)
    if len(gains) < FEWEST_CYCLES:
        return None
    cylinders: list[int | None] = [1, *[None] * (count - 1)]
    if firing_order:
        first = firing_order.index(1)
        cylinders = [*firing_order[first:], *firing_order[:first]]
    return Balance(gains, cylinders, _weakest(gains, speed, revolutions))
