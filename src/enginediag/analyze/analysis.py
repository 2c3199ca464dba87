"""Read a recording, find its speed, and gather what it shows."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from enginediag.analyze.balance import FEWEST_CYCLES, TEETH_A_FIRING, Balance, cylinder_balance
from enginediag.analyze.cycles import cycle_times
from enginediag.analyze.setup import Setup
from enginediag.analyze.views import AngleViews, Levels, angle_views, levels
from enginediag.arrays import Floats
from enginediag.errors import InputError
from enginediag.io.channel import pick, selector, signals
from enginediag.io.quality import CLIPPED_SHARE, quality
from enginediag.io.read import Wanted, blaming, list_channels, read_channels
from enginediag.io.recording import Recording
from enginediag.signals.speed import Speed, revolutions_per_cycle
from enginediag.signals.tacho import ReferencedSpeed, channel_speed, tacho_speed
from enginediag.signals.tracking import track_speed
from enginediag.simulate import is_simulated

NOMINAL_TOLERANCE = 0.2


@dataclass(frozen=True)
class Analysis:
    """Where `setup.states_rpm` is false, a "revolution" is one repeat of the signal."""

    path: Path
    simulated: bool
    setup: Setup
    duration_s: float
    signal: Recording | None
    speed: Speed
    revolutions: int  # a cycle
    cycles_s: Floats  # the start and the end of each whole cycle
    levels: Levels | None
    views: AngleViews | None
    balance: Balance | None
    warnings: list[str]

    @property
    def cycle_hz(self) -> Floats:
        return 1 / (self.cycles_s[:, 1] - self.cycles_s[:, 0])

    @property
    def mean_cycle_hz(self) -> float:
        """Over the whole cycles, which the swings within one do not bias. NaN with no speed."""
        if len(self.cycles_s):
            return float(1 / np.mean(1 / self.cycle_hz))
        known = self.speed.rpm[np.isfinite(self.speed.rpm)]
        return float(known.mean()) / 60 / self.revolutions if len(known) else np.nan

    @property
    def firings_per_rev(self) -> float | None:
        return self.setup.cylinder_count and self.setup.cylinder_count / self.revolutions


def _spare_channels(path: Path, setup: Setup, encoding: str | None) -> list[str]:
    with blaming(path):
        channels = list_channels(path, encoding)
        taken = [pick(channels, name) for name in setup.speed_channels]
        return [selector(c, channels) for c in signals(channels) if not any(c is other for other in taken)]


def _speed(setup: Setup, signal: Recording | None, sources: list[Recording]) -> Speed:
    if not sources:
        assert signal is not None
        # An unknown machine is tracked as a two-stroke, which searches every cycle rate and ignores hum.
        strokes = setup.engine_strokes if setup.states_rpm else 2
        return track_speed(
            signal.samples,
            sample_rate=signal.sample_rate,
            strokes=strokes,
            near_rpm=setup.rpm,
            cylinders=setup.cylinder_count,
        )
    if setup.pulses_per_rev is None:
        return channel_speed(sources[0].samples, sample_rate=sources[0].sample_rate)
    return tacho_speed(
        sources[0].samples,
        sample_rate=sources[0].sample_rate,
        pulses_per_rev=setup.pulses_per_rev,
        reference=sources[1].samples if len(sources) > 1 else None,
        strokes=setup.engine_strokes,
    )


def _has_cam_mark(setup: Setup, sources: list[Recording]) -> bool:
    """A mark on every second revolution shows a four-stroke."""
    return isinstance(_speed(replace(setup, strokes=4), None, sources), ReferencedSpeed)


def _balance(setup: Setup, speed: Speed, revolutions: int) -> tuple[Balance | None, str]:
    """The balance, and what the user must know if it is missing or incomplete."""
    count = setup.cylinder_count
    if setup.reference is None or count == 1 or np.isnan(speed.rpm).all():
        return None, ""
    if not isinstance(speed, ReferencedSpeed):
        return None, (
            "The reference does not come once a cycle, so no cylinder is named. A four-stroke needs a cam "
            "mark: one on the crank comes twice a cycle."
        )
    if count is None:
        return None, "Give --firing-order for each cylinder's contribution." if setup.strokes else ""
    if (setup.pulses_per_rev or 0) < (needed := TEETH_A_FIRING * count / revolutions):
        return None, f"Each cylinder's contribution needs {np.ceil(needed):.0f} pulses a revolution or more."
    balance = cylinder_balance(speed, revolutions, count, setup.firing_order)
    if balance is None:
        return None, f"Each cylinder's contribution needs {FEWEST_CYCLES} whole cycles. Record for longer."
    return (
        balance,
        "" if setup.firing_order else "Give --firing-order to number the cylinders after the first.",
    )


def _speed_warning(analysis: Analysis) -> str:
    setup, rpm = analysis.setup, 60 * analysis.revolutions * analysis.mean_cycle_hz
    if np.isnan(rpm):
        if setup.speed_channels:
            return f"The channel '{setup.speed_channels[0]}' shows no running machine. Check the pickup."
        options = "or --tacho" if setup.rpm else "--rpm or --tacho"
        return f"No speed was found: the machine is stopped, or too faint. Try another channel, {options}."
    if not setup.states_rpm:
        return "Give --strokes and --cylinders, --rpm or --tacho to have revolutions, not only cycles."
    if setup.rpm and abs(setup.rpm / rpm - 1) > NOMINAL_TOLERANCE:
        return f"The speed is far from the {setup.rpm:g} rpm given. Check the options and the sample rate."
    if analysis.levels and analysis.levels.rms and not analysis.views:
        return (
            "The signal does not resolve one whole cycle, so it has no orders. Record for longer, or faster."
        )
    return ""


def _signal_warning(signal: Recording | None) -> str:
    if signal is None:
        return ""
    measured = quality(signal)
    if measured["rms"] == 0:
        return "The signal is dead: it holds one constant value."
    if measured["clipped_share"] > CLIPPED_SHARE:
        return f"{measured['clipped_share']:.1%} of the samples are clipped. Lower the recorder's gain."
    return ""


def analyze_file(
    path: Path,
    setup: Setup,
    channel: str | None = None,
    sample_rate: float | None = None,
    *,
    scale: float | None = None,
    encoding: str | None = None,
) -> Analysis:
    """The other arguments are `read`'s. `sample_rate` is every channel's, `scale` only the signal's."""
    warnings = []
    wanted = [Wanted(channel, sample_rate, scale)]
    if channel is None and setup.speed_channels:
        spare = _spare_channels(path, setup, encoding)
        wanted = [Wanted(spare[0], sample_rate, scale)] if len(spare) == 1 else []
        if len(spare) > 1:
            warnings.append(f"For the orders and the cycle's views, give --channel: {', '.join(spare[:12])}.")
    pulse_scale = 1 if setup.tacho else None  # pulses may stay in counts
    others = [Wanted(name, sample_rate, pulse_scale) for name in setup.speed_channels]
    recordings = read_channels(path, wanted + others, encoding=encoding)
    signal, sources = recordings[0] if wanted else None, recordings[len(wanted) :]
    try:
        if setup.reference and not setup.engine_strokes and _has_cam_mark(setup, sources):
            setup = replace(setup, strokes=4)
        speed = _speed(setup, signal, sources)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error

    revolutions = revolutions_per_cycle(setup.engine_strokes)
    level = levels(signal) if signal else None
    balance, balance_warning = _balance(setup, speed, revolutions)
    analysis = Analysis(
        path=path,
        simulated=is_simulated(path),
        setup=setup,
        duration_s=len(recordings[0].samples) / recordings[0].sample_rate,
        signal=signal,
        speed=speed,
        revolutions=revolutions,
        cycles_s=cycle_times(speed, revolutions, np.array([0.0, 360 * revolutions])),
        levels=level,
        views=angle_views(signal, speed, revolutions) if signal and level and level.rms else None,
        balance=balance,
        warnings=warnings,
    )
    warnings += filter(None, [_signal_warning(signal), _speed_warning(analysis), balance_warning])
    return analysis
