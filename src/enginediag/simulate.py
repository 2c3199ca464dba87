"""Simulated recordings of a six-cylinder four-stroke diesel, for trying the workflow without an engine.

Combustion, injectors and valves strike the block, whose resonances ring and reach each sensor by a path of
each cylinder's own. Intake and exhaust pulses ring their ducts. Faults change the causes, never the signal.
The numbers are plausible, not measured: accuracy on these recordings says nothing about a real engine.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from enginediag.checks import as_count
from enginediag.errors import InputError, suggest
from enginediag.settings.simulation import DURATION_S, SAMPLE_RATE, SPEED_RPM, SimulationSettings

FIRING_ORDER = np.array([1, 5, 3, 6, 2, 4])
UNITS = {"microphone": "Pa", "accelerometer": "m/s^2"}
BLOCK_HZ = np.array([310, 520, 780, 1150, 1600, 2150, 2800, 3600, 4500, 5600, 6900, 8300])
DUCT_HZ = np.array([65, 140, 235, 390])
RINGING_S = 0.1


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
class Source:
    """One impact of every firing."""

    angle: NDArray[np.floating] | float  # crank degrees after that cylinder's top dead centre
    strength: NDArray[np.floating] | float
    contact_s: float  # a longer blow excites fewer high resonances
    airborne: bool = False


def _sources(fault: Fault, fuel: NDArray[np.float64], leaking: NDArray[np.bool_], rpm: float) -> list[Source]:
    injection = -12 + 10 * (1 - fuel)  # low pressure opens the needle later
    ignition = injection + 6 * rpm * 1.2e-3 / fault.air  # thin air lengthens the ignition delay
    heat = fuel * np.sqrt(fault.air)
    seating = 0.3 * rpm / 800
    return [
        Source(0.0, 0.5 * fault.air, 1.5e-3),  # compression
        Source(ignition, 1.5 * heat, 1.5e-4),
        Source(injection + 15 * fuel, 0.2 * fuel, 2e-5),  # the needle closes
        Source(injection, 0.15 * leaking, 1e-5),  # fuel spurts from the pipe
        Source(375.0, seating, 4e-5),  # the exhaust valve seats
        Source(575.0, seating, 5e-5),  # the intake valve seats
        Source(130.0, 0.3 * fault.air + 0.7 * heat, 1e-3, airborne=True),  # blowdown
        Source(420.0, 0.5 * fault.air**2, 2e-3, airborne=True),  # suction, which the filter muffles
    ]


def _transfer(index: int, source: Source, hz: NDArray[np.int64]) -> NDArray[np.complex128]:
    """(channels, cylinders, resonances): part of the engine, so no take or seed changes it."""
    engine = np.random.default_rng(index)
    shape = (len(UNITS), len(FIRING_ORDER), len(hz))
    # Both sensors are nearest to cylinder 2. Ducts are shared, so there the cylinders differ less.
    distance = np.abs(np.arange(1, 7) - 2)[:, None]
    if source.airborne:
        paths = np.reshape([1.0, 0.5], (2, 1, 1)) * (1 + 0.15 * engine.normal(size=shape))
    else:
        sensitivity = np.stack([0.5 / (1 + hz / 2000), 10 * hz / (hz + 1000)])[:, None]
        paths = sensitivity * engine.normal(size=shape) * np.exp(-distance * (0.08 + hz / 40_000))
    return -1j * paths / np.hypot(1, 2 * np.pi * hz * source.contact_s)


def _ring(
    signals: NDArray[np.float64], starts: NDArray[np.float64], blows: NDArray[np.complex128], poles: NDArray
) -> None:
    """Add damped oscillations in place. `starts` is in samples, and `blows` is (starts, channels, poles)."""
    length = int(np.ceil(-7 / poles.real.max()))  # until the slowest has fallen by 60 dB
    decays = np.exp(np.outer(poles, np.arange(length)))
    first = np.ceil(starts).astype(int)
    blows = blows * np.exp(np.outer(first - starts, poles))[:, None]
    for start, blow in zip(first, blows, strict=True):
        if 0 <= start < signals.shape[1]:
            signals[:, start : start + length] += (blow @ decays[:, : signals.shape[1] - start]).real


def simulate_take(
    state: str,
    speed_rpm: int,
    take: int,
    *,
    duration_s: float = SimulationSettings.duration_s,
    sample_rate: int = SimulationSettings.sample_rate,
    seed: int = 0,
) -> dict[str, NDArray[np.float64]]:
    """One simulated take by channel, in `UNITS`. Speed, load, gain and noise differ between takes.

    >>> simulate_take("misfire_3", 800, 1, duration_s=0.5)["microphone"].shape
    (10000,)
    """
    if state not in FAULTS:
        raise InputError(f"The simulator has no state '{state}'. {suggest(state, FAULTS)}")
    if not DURATION_S[0] <= duration_s <= DURATION_S[1]:
        raise InputError(f"duration_s must be from {DURATION_S[0]} to {DURATION_S[1]}, not {duration_s}.")
    sample_rate = as_count("sample_rate", sample_rate, *SAMPLE_RATE)
    key = [as_count("seed", seed, 0), as_count("speed_rpm", speed_rpm, *SPEED_RPM), as_count("take", take, 0)]
    rng = np.random.default_rng([*key, *state.encode()])
    fault = FAULTS[state]

    rpm = speed_rpm * rng.normal(1, 0.015)
    interval_s = 20 / rpm  # three firings a revolution
    lead_s = RINGING_S + (7 + 6 * rng.random()) * interval_s  # already running, at any crank angle
    firings = np.arange(int(1.1 * (lead_s + duration_s) / interval_s) + 2)
    cylinders = FIRING_ORDER[firings % 6]
    faulty = cylinders == fault.cylinder
    fuel = fault.fuel * rng.normal(1, 0.04) * rng.normal(1, fault.unevenness, len(firings)).clip(0)
    fuel[faulty] *= fault.cylinder_fuel
    # The crank slows after a weak firing, and the governor hunts slowly about the set speed.
    hunting = 0.004 * np.sin(2 * np.pi * (rng.uniform(0.3, 0.8) * firings * interval_s + rng.random()))
    intervals = interval_s * (1 + 0.04 * (fuel.mean() - fuel) + hunting)
    dead_centres = np.cumsum(intervals) - intervals - lead_s

    lead = round(lead_s * sample_rate)
    signals = np.zeros((len(UNITS), lead + round(duration_s * sample_rate)))
    for index, source in enumerate(_sources(fault, fuel, faulty & fault.leaks, rpm)):
        hz, damping = (DUCT_HZ, 0.15) if source.airborne else (BLOCK_HZ, 0.035)
        audible = hz < 0.45 * sample_rate  # the recorder's anti-alias filter
        angles = source.angle + rng.normal(0, 0.4, len(firings))
        times = np.interp(firings + angles / 120, firings, dead_centres, right=2 * duration_s)
        strengths = source.strength * rng.lognormal(0, 0.08, len(firings))
        blows = _transfer(index, source, hz)[:, cylinders - 1].swapaxes(0, 1) * strengths[:, None, None]
        poles = 2 * np.pi * hz * (1j - damping) / sample_rate
        _ring(signals, lead + times * sample_rate, blows[..., audible], poles[audible])

    noise = np.array([[0.015], [0.1]]) * rng.lognormal(0, 0.3, (len(UNITS), 1))
    signals += noise * rng.standard_normal(signals.shape)
    signals *= rng.lognormal(0, 0.1, (len(UNITS), 1))
    return dict(zip(UNITS, signals[:, lead:], strict=True))


def write_export(
    path: str | Path,
    state: str,
    speed_rpm: int,
    take: int,
    *,
    duration_s: float = SimulationSettings.duration_s,
    sample_rate: int = SimulationSettings.sample_rate,
    seed: int = 0,
) -> None:
    """Write a simulated take as a recorder would: a preamble, then tab-separated time and channels."""
    import pyarrow as pa
    from pyarrow import csv

    channels = simulate_take(
        state, speed_rpm, take, duration_s=duration_s, sample_rate=sample_rate, seed=seed
    )
    columns = {"Time[s]": np.arange(len(channels["microphone"])) / sample_rate}
    columns |= {f"{name}[{UNITS[name]}]": samples.round(5) for name, samples in channels.items()}
    preamble = (
        "Source: SIMULATED by enginediag, not measured on an engine\n"
        "Engine: six-cylinder four-stroke diesel\n"
        f"Run: {state} at {speed_rpm} rpm (take {take})\n\n"
    )
    with Path(path).open("wb") as file:
        file.write((preamble + "\t".join(columns) + "\n").encode())
        csv.write_csv(pa.table(columns), file, csv.WriteOptions(include_header=False, delimiter="\t"))
