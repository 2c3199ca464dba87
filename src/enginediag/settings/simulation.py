"""Settings of the simulated recordings. The root config.yaml explains each one."""

from dataclasses import dataclass
from typing import Annotated, Literal, get_args

from annotated_types import Ge, Le, MinLen

State = Literal[
    "normal", "blocked_intake", "misfire_1", "misfire_3", "misfire_6", "low_fuel_supply", "fuel_leak"
]
Channel = Literal["microphone", "accelerometer"]

SPEED_RPM = (200, 4000)
DURATION_S = (0.1, 600)
SAMPLE_RATE = (4000, 102_400)
RAMP = (-0.5, 1)
PULSES_PER_REV = (0, 3600)


@dataclass(frozen=True)
class SimulationSettings:
    states: Annotated[tuple[State, ...], MinLen(2)] = get_args(State)
    speeds_rpm: Annotated[tuple[Annotated[int, Ge(SPEED_RPM[0]), Le(SPEED_RPM[1])], ...], MinLen(1)] = (800,)
    takes: Annotated[int, Ge(1), Le(1000)] = 3
    duration_s: Annotated[float, Ge(DURATION_S[0]), Le(DURATION_S[1])] = 4.0
    sample_rate: Annotated[int, Ge(SAMPLE_RATE[0]), Le(SAMPLE_RATE[1])] = 20000
    channel: Channel = "accelerometer"
    engines: Annotated[int, Ge(1), Le(100)] = 1
    ramp: Annotated[float, Ge(RAMP[0]), Le(RAMP[1])] = 0.0
    pulses_per_rev: Annotated[int, Ge(PULSES_PER_REV[0]), Le(PULSES_PER_REV[1])] = 0
    missing_teeth: Annotated[int, Ge(0), Le(4)] = 0
