"""What the microphone and the accelerometer pick up."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from enginediag.arrays import Floats
from enginediag.simulate.firings import FIRING_ORDER, Firings

SENSORS = ("microphone", "accelerometer")
BLOCK_HZ = np.array([310.0, 520, 780, 1150, 1600, 2150, 2800, 3600, 4500, 5600, 6900, 8300])
DUCT_HZ = np.array([65.0, 140, 235, 390])
DETUNING = 0.06  # of each resonance, between engines


@dataclass(frozen=True)
class Source:
    """One impact of every firing."""

    angle: Floats | float  # crank degrees after that cylinder's top dead centre
    strength: Floats | float
    contact_s: float  # a longer blow excites fewer high resonances
    airborne: bool = False


def _sources(firings: Firings) -> list[Source]:
    fault, fuel, heat, rpm = firings.fault, firings.fuel, firings.heat, firings.rpm
    leaking = (firings.cylinders == fault.cylinder) & fault.leaks
    injection = -12 + 10 * (1 - fuel)  # low pressure opens the needle later
    ignition = injection + 6 * rpm * 1.2e-3 / fault.air  # thin air lengthens the ignition delay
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


def _transfer(index: int, source: Source, hz: Floats, engine: int) -> NDArray[np.complex128]:
    """(channels, cylinders, resonances): part of the engine, so no take or seed changes it."""
    build = np.random.default_rng(index if engine == 1 else [index, engine])
    shape = (len(SENSORS), len(FIRING_ORDER), len(hz))
    # Both sensors are nearest to cylinder 2. Ducts are shared, so there the cylinders differ less.
    distance = np.abs(np.arange(1, 7) - 2)[:, None]
    if source.airborne:
        paths = np.reshape([1.0, 0.5], (2, 1, 1)) * (1 + 0.15 * build.normal(size=shape))
    else:
        sensitivity = np.stack([0.5 / (1 + hz / 2000), 10 * hz / (hz + 1000)])[:, None]
        paths = sensitivity * build.normal(size=shape) * np.exp(-distance * (0.08 + hz / 40_000))
    return -1j * paths / np.hypot(1, 2 * np.pi * hz * source.contact_s)


def _ring(signals: Floats, starts: Floats, blows: NDArray[np.complex128], poles: NDArray) -> None:
    """Add damped oscillations in place. `starts` is in samples, and `blows` is (starts, channels, poles)."""
    length = int(np.ceil(-7 / poles.real.max()))  # until the slowest has fallen by 60 dB
    decays = np.exp(np.outer(poles, np.arange(length)))
    first = np.ceil(starts).astype(int)
    blows = blows * np.exp(np.outer(first - starts, poles))[:, None]
    for start, blow in zip(first, blows, strict=True):
        if 0 <= start < signals.shape[1]:
            signals[:, start : start + length] += (blow @ decays[:, : signals.shape[1] - start]).real


def _resonances(airborne: bool, engine: int) -> tuple[Floats, float]:
    hz, damping = (DUCT_HZ, 0.15) if airborne else (BLOCK_HZ, 0.035)
    if engine > 1:
        hz = hz * np.random.default_rng([engine, airborne, *b"resonances"]).lognormal(0, DETUNING, len(hz))
    return hz, damping


def sensor_signals(
    firings: Firings, duration_s: float, sample_rate: int, engine: int, rng: np.random.Generator
) -> dict[str, Floats]:
    numbers = np.arange(len(firings.fuel))
    lead = round(firings.lead_s * sample_rate)
    signals = np.zeros((len(SENSORS), lead + round(duration_s * sample_rate)))
    for index, source in enumerate(_sources(firings)):
        hz, damping = _resonances(source.airborne, engine)
        audible = hz < 0.45 * sample_rate  # the recorder's anti-alias filter
        angles = source.angle + rng.normal(0, 0.4, len(numbers))
        times = np.interp(numbers + angles / 120, numbers, firings.dead_centres_s, right=2 * duration_s)
        strengths = source.strength * rng.lognormal(0, 0.08, len(numbers))
        paths = _transfer(index, source, hz, engine)[:, firings.cylinders - 1]
        blows = paths.swapaxes(0, 1) * strengths[:, None, None]
        poles = 2 * np.pi * hz * (1j - damping) / sample_rate
        _ring(signals, lead + times * sample_rate, blows[..., audible], poles[audible])

    noise = np.array([[0.015], [0.1]]) * rng.lognormal(0, 0.3, (len(SENSORS), 1))
    signals += noise * rng.standard_normal(signals.shape)
    signals *= rng.lognormal(0, 0.1, (len(SENSORS), 1))
    return dict(zip(SENSORS, signals[:, lead:], strict=True))
