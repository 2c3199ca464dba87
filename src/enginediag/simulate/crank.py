"""The rigid crankshaft's motion under the cylinders' pressures, and the two pickups that watch it."""

import numpy as np

from enginediag.arrays import Floats
from enginediag.simulate.firings import Firings

# A 6.5 litre engine under light load, in SI units.
BORE, STROKE, ROD, COMPRESSION_RATIO = 0.105, 0.125, 0.2, 17
FLYWHEEL_INERTIA, PISTON_MASS = 1.5, 2.2
INTAKE_PRESSURE, GAMMA = 1e5, 1.35
HEAT_J, BURN_DEG = 800, 50  # of one healthy firing
STEP_DEG = 2
FIRING, CYCLE = 120 // STEP_DEG, 720 // STEP_DEG  # in steps

HIGH_V, NOISE_V = 5.0, 0.02
TOOTH_ERROR_DEG, RUNOUT_DEG = 0.01, 0.03
MARK_DEG = 20


def _travel(degrees: Floats) -> Floats:
    """The piston's distance from top dead centre."""
    crank, angle = STROKE / 2, np.radians(degrees)
    return crank * (1 - np.cos(angle)) + ROD - np.sqrt(ROD**2 - (crank * np.sin(angle)) ** 2)


def _one_cylinder() -> tuple[Floats, Floats, Floats]:
    """For each step of the two strokes about firing: the work of the air, that of the heat, and inertia."""
    edges = np.arange(-180.0, 181, STEP_DEG)
    middles = edges[1:] - STEP_DEG / 2
    area, clearance = np.pi * BORE**2 / 4, STROKE / (COMPRESSION_RATIO - 1)
    volume, stroke = area * (clearance + _travel(middles)), np.diff(_travel(edges))
    compressed = INTAKE_PRESSURE * (volume[0] / volume) ** GAMMA
    burnt = HEAT_J * np.diff(1 - np.exp(-6.9 * (edges.clip(0) / BURN_DEG) ** 2))  # Wiebe's curve
    heated = (GAMMA - 1) * np.cumsum(burnt * volume ** (GAMMA - 1)) / volume**GAMMA
    return (
        compressed * area * stroke,
        heated * area * stroke,
        PISTON_MASS * (stroke / np.radians(STEP_DEG)) ** 2,
    )


def _cycle_mean(x: Floats) -> Floats:
    return np.convolve(x, np.r_[0.5, np.ones(CYCLE - 1), 0.5] / CYCLE, "same")


def crank_motion(firings: Firings) -> tuple[Floats, Floats]:
    """Times, and crank degrees after a firing top dead centre of cylinder 1.

    Load and governor absorb whatever is slower than a cycle, so from cycle to cycle the crank keeps the
    firings' time. The rest of the cylinders' work goes into the kinetic energy of flywheel and pistons.
    """
    spare = 18  # firings at either end, for the running means to settle

    def extended(x: Floats) -> Floats:
        return np.r_[np.resize(x[:6], spare), x, np.resize(x[-6:], spare)]

    heat = extended(firings.heat)
    seconds = np.repeat(extended(np.diff(firings.dead_centres_s)), FIRING) / FIRING  # that each step takes

    def all_cylinders(amounts: Floats, shape: Floats) -> Floats:
        at_dead_centres = np.kron(amounts, np.eye(FIRING)[0])
        return np.convolve(at_dead_centres, shape)[len(shape) // 2 :][: len(seconds)]

    air_work, heat_work, piston = _one_cylinder()
    each = np.ones(len(heat))
    work = all_cylinders(each * firings.fault.air, air_work) + all_cylinders(heat, heat_work)
    stored = np.cumsum(work) - work / 2
    inertia = FLYWHEEL_INERTIA + 2 * all_cylinders(
        each, piston
    )  # a piston also moves in the other two strokes
    mean_seconds = _cycle_mean(seconds)
    mean_energy = inertia.mean() * (np.radians(STEP_DEG) / mean_seconds) ** 2 / 2
    # A real engine would stall where the floor is reached, at a few hundred rpm.
    energy = np.maximum(mean_energy + stored - _cycle_mean(stored), mean_energy / 10)
    moving = np.sqrt(inertia / energy)
    moving *= mean_seconds / _cycle_mean(moving)
    ahead = np.r_[0, np.cumsum(moving - seconds)]
    times = np.r_[0, np.cumsum(seconds)] + ahead - _cycle_mean(ahead)
    first = spare * FIRING
    times = times[first:-CYCLE] + firings.dead_centres_s[0] - seconds[:first].sum()
    return times, STEP_DEG * np.arange(len(times), dtype=float)


def pickup_signals(
    degrees: Floats, teeth: int, missing: int, engine: int, rng: np.random.Generator
) -> dict[str, Floats]:
    """The encoder and the cam mark, from each sample's crank angle. Both rise at cylinder 1's dead centre."""
    wheel = np.random.default_rng([engine, *b"wheel"])
    pitch = 360 / teeth
    places = np.arange(teeth) * pitch
    errors = wheel.normal(0, TOOTH_ERROR_DEG, teeth)
    errors += RUNOUT_DEG * np.sin(np.radians(places + wheel.uniform(0, 360)))
    seen = degrees + np.interp(degrees, places, errors, period=360)
    step = np.gradient(degrees)

    def pulses(angle: Floats, period: float, width: float) -> Floats:
        # The recorder's anti-alias filter spreads an edge over about two samples.
        inside = np.cos(2 * np.pi * (angle - width / 2) / period) - np.cos(np.pi * width / period)
        slope = 2 * np.pi / period * np.sin(np.pi * width / period)
        return HIGH_V / 2 * (1 + np.tanh(inside / (slope * step)))

    present = (seen / pitch + 0.25) % teeth < teeth - missing
    signals = {"encoder": pulses(seen, pitch, pitch / 2) * present, "cam": pulses(degrees, 720, MARK_DEG)}
    return {name: volts + rng.normal(0, NOISE_V, len(volts)) for name, volts in signals.items()}
