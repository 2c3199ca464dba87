"""One simulated take: its channels, its true speed, and its export."""

from pathlib import Path

import numpy as np

from enginediag.arrays import Floats
from enginediag.checks import as_count, as_number
from enginediag.errors import InputError, suggest
from enginediag.settings.simulation import (
    DURATION_S,
    PULSES_PER_REV,
    RAMP,
    SAMPLE_RATE,
    SPEED_RPM,
    SimulationSettings,
)
from enginediag.signals.speed import Speed
from enginediag.simulate.crank import crank_motion, pickup_signals
from enginediag.simulate.firings import FAULTS, Firings, fire
from enginediag.simulate.sound import sensor_signals

UNITS = {"microphone": "Pa", "accelerometer": "m/s^2", "encoder": "V", "cam": "V"}
SAMPLES_A_PULSE = 3
BANNER = "Source: SIMULATED by enginediag, not measured on an engine"


def _check_encoder(teeth: int, missing: int, speed_rpm: int, ramp: float, sample_rate: int) -> None:
    if missing > min(teeth // 4, 4):
        raise InputError(f"missing_teeth is {missing}. Give at most 4, and a quarter of pulses_per_rev.")
    top_rpm = speed_rpm * max(1, 1 + ramp) / (1 + ramp / 2)
    most = int(sample_rate / SAMPLES_A_PULSE * 60 / top_rpm)
    if teeth > most:
        raise InputError(
            f"At {top_rpm:.0f} rpm, {sample_rate} Hz can record {most} pulses a revolution, not {teeth}. "
            "Lower pulses_per_rev, or raise sample_rate."
        )


def _run(
    state: str, speed_rpm: int, take: int, duration_s: float, seed: int, engine: int, ramp: float
) -> tuple[Firings, np.random.Generator]:
    if state not in FAULTS:
        raise InputError(f"The simulator has no state '{state}'. {suggest(state, FAULTS)}")
    duration_s, ramp = as_number("duration_s", duration_s, *DURATION_S), as_number("ramp", ramp, *RAMP)
    key = [as_count("seed", seed, 0), as_count("speed_rpm", speed_rpm, *SPEED_RPM), as_count("take", take, 0)]
    other_engine = [0, engine] if as_count("engine", engine) > 1 else []
    rng = np.random.default_rng([*key, *state.encode(), *other_engine])
    return fire(FAULTS[state], speed_rpm, duration_s, ramp, engine, rng), rng


def simulate_take(
    state: str,
    speed_rpm: int,
    take: int,
    *,
    duration_s: float = SimulationSettings.duration_s,
    sample_rate: int = SimulationSettings.sample_rate,
    seed: int = 0,
    engine: int = 1,
    ramp: float = 0.0,
    pulses_per_rev: int = 0,
    missing_teeth: int = 0,
) -> dict[str, Floats]:
    """One simulated take by channel, in `UNITS`. Speed, load, gain and noise differ between takes.

    Each `engine`, from 1, has its own paths, resonances and injectors. With a `ramp` of 0.4 the take ends
    40% faster than it starts, and `speed_rpm` is its mean. `pulses_per_rev` adds the channels `encoder` and
    `cam`, and changes no other: a 60-2 wheel is 60 with `missing_teeth=2`.

    >>> simulate_take("misfire_3", 800, 1, duration_s=0.5)["microphone"].shape
    (10000,)
    >>> list(simulate_take("normal", 800, 1, duration_s=0.5, pulses_per_rev=60))
    ['microphone', 'accelerometer', 'encoder', 'cam']
    """
    firings, rng = _run(state, speed_rpm, take, duration_s, seed, engine, ramp)
    sample_rate = as_count("sample_rate", sample_rate, *SAMPLE_RATE)
    teeth = as_count("pulses_per_rev", pulses_per_rev, *PULSES_PER_REV)
    _check_encoder(teeth, as_count("missing_teeth", missing_teeth, 0), speed_rpm, ramp, sample_rate)
    channels = sensor_signals(firings, duration_s, sample_rate, engine, rng)
    if teeth:
        degrees = np.interp(np.arange(len(channels["microphone"])) / sample_rate, *crank_motion(firings))
        channels |= pickup_signals(degrees, teeth, missing_teeth, engine, rng)
    return channels


def true_speed(
    state: str,
    speed_rpm: int,
    take: int,
    *,
    duration_s: float = SimulationSettings.duration_s,
    seed: int = 0,
    engine: int = 1,
    ramp: float = 0.0,
    within_cycle: bool = False,
) -> Speed:
    """The crank's speed in that take: the mean over a cycle, or with `within_cycle` every swing of it.

    >>> speed = true_speed("normal", 1000, 1, ramp=0.4)
    >>> round(float(speed.rpm[-1] / speed.rpm[0]), 1)
    1.4
    """
    firings, _ = _run(state, speed_rpm, take, duration_s, seed, engine, ramp)
    times, degrees = crank_motion(firings)
    steps = 1 if within_cycle else int(np.searchsorted(degrees, 720))
    middles = (times[steps:] + times[:-steps]) / 2
    rpm = degrees[steps] / 6 / (times[steps:] - times[:-steps])
    inside = (middles >= 0) & (middles <= duration_s)
    return Speed(middles[inside], rpm[inside])


def write_export(
    path: str | Path,
    state: str,
    speed_rpm: int,
    take: int,
    *,
    duration_s: float = SimulationSettings.duration_s,
    sample_rate: int = SimulationSettings.sample_rate,
    seed: int = 0,
    engine: int = 1,
    ramp: float = 0.0,
    pulses_per_rev: int = 0,
    missing_teeth: int = 0,
) -> None:
    """Write a simulated take as a recorder would: a preamble, then tab-separated time and channels."""
    import pyarrow as pa
    from pyarrow import csv

    channels = simulate_take(
        state,
        speed_rpm,
        take,
        duration_s=duration_s,
        sample_rate=sample_rate,
        seed=seed,
        engine=engine,
        ramp=ramp,
        pulses_per_rev=pulses_per_rev,
        missing_teeth=missing_teeth,
    )
    columns = {"Time[s]": np.arange(len(channels["microphone"])) / sample_rate}
    columns |= {f"{name}[{UNITS[name]}]": samples.round(5) for name, samples in channels.items()}
    preamble = (
        f"{BANNER}\n"
        "Engine: six-cylinder four-stroke diesel\n"
        f"Run: {state} at {speed_rpm} rpm (take {take})\n\n"
    )
    with Path(path).open("wb") as file:
        file.write((preamble + "\t".join(columns) + "\n").encode())
        csv.write_csv(pa.table(columns), file, csv.WriteOptions(include_header=False, delimiter="\t"))


def is_simulated(path: Path) -> bool:
    """Whether `write_export` wrote this file."""
    with path.open("rb") as file:
        return file.read(len(BANNER)) == BANNER.encode()
