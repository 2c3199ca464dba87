"""When each cylinder fires during a take, and with how much fuel."""

from dataclasses import dataclass

import numpy as np

from enginediag.arrays import Floats, Indices

FIRING_ORDER = np.array([1, 5, 3, 6, 2, 4])
RINGING_S = 0.1
INJECTOR_TOLERANCE = 0.02  # of fuel, between the cylinders of a healthy engine


@dataclass(frozen=True)
class Fault:
    """Air and fuel as shares of what a healthy engine gets."""

    air: float = 1.0
    fuel: float = 1.0
    unevenness: float = 0.06  # of fuel, from one injection to the next
    cylinder: int = 0
    cylinder_fuel: float = 1.0
    leaks: bool = False


FAULTS = {
    "normal": Fault(),
    "blocked_intake": Fault(air=0.7),
    "misfire_1": Fault(cylinder=1, cylinder_fuel=0.0),
    "misfire_3": Fault(cylinder=3, cylinder_fuel=0.0),
    "misfire_6": Fault(cylinder=6, cylinder_fuel=0.0),
    "low_fuel_supply": Fault(fuel=0.75, unevenness=0.18),
    "fuel_leak": Fault(cylinder=4, cylinder_fuel=0.55, leaks=True),
}


@dataclass(frozen=True)
class Firings:
    """One entry a firing, 120 crank degrees apart. The first is cylinder 1's, `lead_s` before the take."""

    fault: Fault
    cylinders: Indices
    fuel: Floats
    rpm: Floats  # that the governor aims at
    dead_centres_s: Floats
    lead_s: float

    @property
    def heat(self) -> Floats:
        return self.fuel * np.sqrt(self.fault.air)


def fire(
    fault: Fault, speed_rpm: int, duration_s: float, ramp: float, engine: int, rng: np.random.Generator
) -> Firings:
    rpm = speed_rpm * rng.normal(1, 0.015)
    interval_s = 20 / rpm  # three firings a revolution
    lead_s = RINGING_S + (7 + 6 * rng.random()) * interval_s  # already running, at any crank angle
    firings = np.arange(int(1.1 * (lead_s + duration_s) / interval_s) + 2)
    cylinders = FIRING_ORDER[firings % 6]
    fuel = fault.fuel * rng.normal(1, 0.04) * rng.normal(1, fault.unevenness, len(firings)).clip(0)
    fuel[cylinders == fault.cylinder] *= fault.cylinder_fuel
    if engine > 1:
        fuel *= np.random.default_rng([engine, *b"injectors"]).normal(1, INJECTOR_TOLERANCE, 6)[cylinders - 1]
    # The crank slows after a weak firing, and the governor hunts slowly about the set speed.
    hunting = 0.004 * np.sin(2 * np.pi * (rng.uniform(0.3, 0.8) * firings * interval_s + rng.random()))
    intervals = interval_s * (1 + 0.04 * (fuel.mean() - fuel) + hunting)
    dead_centres = np.cumsum(intervals) - intervals - lead_s
    pace = np.ones(len(firings))
    if ramp:
        dead_centres, pace = _ramped(dead_centres, duration_s, ramp)
    return Firings(fault, cylinders, fuel, rpm * pace, dead_centres, lead_s)


def _ramped(steady_s: Floats, duration_s: float, ramp: float) -> tuple[Floats, Floats]:
    """When each moment of a steady take comes in one that gathers speed evenly, and its relative speed."""
    first = 1 / (1 + ramp / 2)
    within = steady_s.clip(0, duration_s)
    pace = np.sqrt(first**2 + 2 * first * ramp * within / duration_s)
    return 2 * within / (first + pace) + (steady_s - within) / pace, pace
