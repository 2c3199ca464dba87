"""Speed from a tacho or an encoder, and from a channel that holds rpm."""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from enginediag.arrays import Floats, Indices, Mask
from enginediag.checks import as_number
from enginediag.errors import InputError
from enginediag.grouping import runs
from enginediag.signals.arguments import as_one_signal, as_rate, check_strokes
from enginediag.signals.speed import Speed, revolutions_per_cycle

FINE_WHEEL = 12  # pulses a revolution, from which the speed changes little between neighbours
STEP_S = 0.01  # between the points of a stop, and of an rpm channel
JITTER_GOAL = 0.001  # of the speed
MOST_SMOOTHING_DEG = 12


@dataclass(frozen=True)
class ReferencedSpeed(Speed):
    """A speed with the times of cylinder 1's firing top dead centre."""

    cycle_starts_s: Floats = field(kw_only=True)


def _pitch(gaps: Floats, neighbours: int) -> Floats:
    """The usual time between teeth, about each gap."""
    from scipy import ndimage

    median = ndimage.median_filter(gaps, neighbours, mode="mirror")
    usual = np.abs(gaps - median) <= 0.2 * median + 1
    # A mean is finer than a median where the edges fall on whole samples.
    total, share = (ndimage.uniform_filter1d(a, neighbours) for a in (gaps * usual, 1.0 * usual))
    return np.divide(total, share, out=median, where=(share > 0.01) & (median < 20))


def _without_glitches(edges: Floats, neighbours: int) -> Floats:
    """Drop each edge that splits the time between two teeth."""
    for _ in range(3):
        gaps = np.diff(edges)
        pitches = gaps / _pitch(gaps, 2 * neighbours - 1)
        joined = pitches[1:] + pitches[:-1]
        splits = (joined < 1.4) | (np.minimum(pitches[1:], pitches[:-1]) < 0.4)
        misfit = np.r_[np.inf, np.where(splits, np.abs(joined - joined.round()), np.inf), np.inf]
        worst = (misfit[1:-1] < misfit[:-2]) & (misfit[1:-1] <= misfit[2:])
        if not worst.any():
            break
        edges = np.delete(edges, 1 + np.flatnonzero(worst))
    return edges


def _count_teeth(gaps: Floats, neighbours: int, longest: int) -> tuple[Indices, Mask]:
    """How many teeth each gap spans, and whether the wheel is turning there."""
    from scipy import ndimage

    pitch = _pitch(gaps, neighbours)
    teeth = np.maximum(np.round(gaps / pitch), 1)
    regular = np.abs(gaps - teeth * pitch) <= 0.2 * pitch + 0.5
    turning = ndimage.uniform_filter1d(1.0 * regular, 2 * neighbours + 1) > 0.7
    return teeth.astype(np.int64), turning & (teeth <= longest)


def _places_on_wheel(teeth: Indices, stated: float) -> float:
    """Teeth a revolution with the missing ones counted, whether `stated` counts them or not."""
    wide = np.flatnonzero(teeth > 1)
    if len(wide) < 2 or stated < 3 or stated % 1:
        return stated
    present, place = int(stated), np.cumsum(teeth)
    early = wide[wide + present < len(teeth)]
    if len(early) and np.mean(teeth[early + present] == teeth[early]) > 0.7:
        return float(np.median(place[early + present] - place[early]))
    spacing = np.diff(place[wide])
    usual = int(np.median(spacing))
    if len(spacing) >= 3 and np.mean(spacing == usual) > 0.9 and present % usual:
        raise InputError(
            f"A gap in the pulses comes every {usual} teeth, which does not fit {present} pulses a "
            "revolution. Correct pulses_per_rev."
        )
    return stated


def _one_run(edges: Floats, teeth: Indices, places: float) -> tuple[Floats, Floats]:
    """Times in samples, and revolutions a sample, at each tooth of an unbroken run."""
    from scipy import ndimage

    gaps = np.repeat(np.diff(edges) / teeth, teeth)
    if places >= FINE_WHEEL and len(gaps) > FINE_WHEEL:
        # Average only as many teeth as the edges' jitter calls for: a clean wheel keeps every one.
        jitter = np.abs(np.diff(gaps, 2) / gaps[1:-1]).mean() / 3.5
        if np.median(np.abs(gaps - gaps.round())) < 0.05:
            jitter = max(jitter, 0.29 / gaps.mean())  # hard edges, rounded to whole samples
        width = min((0.375 * jitter / JITTER_GOAL) ** (2 / 3), MOST_SMOOTHING_DEG * places / 360)
        gaps = ndimage.gaussian_filter1d(gaps, max(width, 0.1))
    # The mean of the two gaps about each tooth integrates back to exactly one tooth.
    times = edges[0] + np.r_[gaps[0] / 2, np.cumsum(gaps)[:-1], gaps.sum() - gaps[-1] / 2]
    return times, 1 / places / np.r_[gaps[0], (gaps[1:] + gaps[:-1]) / 2, gaps[-1]]


def _speed_of(edges: Floats, n_samples: int, sample_rate: float, pulses_per_rev: float) -> Speed:
    neighbours, longest = (11, 5) if pulses_per_rev >= FINE_WHEEL else (5, 2)
    turns = []
    if len(edges) >= 3:
        edges = _without_glitches(edges, neighbours)
        teeth, turning = _count_teeth(np.diff(edges), neighbours, longest)
        places = _places_on_wheel(teeth[turning], pulses_per_rev)
        shortest = max(2, min(max(pulses_per_rev, 8), len(teeth) / 4))  # noise makes shorter runs by chance
        kept = [run for run in runs(turning) if run.stop - run.start >= shortest]
        turns = [_one_run(edges[run.start : run.stop + 1], teeth[run], places) for run in kept]

    def stop(start: float, end: float) -> tuple[Floats, Floats]:
        times = np.linspace(start, end, 3 + int((end - start) / sample_rate / STEP_S))[1:-1]
        return times, np.full(len(times), np.nan)

    parts: list[tuple[Floats, Floats]] = []
    reached = slack = 0.0
    for times, pace in turns:
        slack = (longest + 1) / places / pace[-1]
        if parts or times[0] > (longest + 1) / places / pace[0]:
            parts.append(stop(reached, times[0]))
        parts.append((times, pace))
        reached = times[-1]
    if n_samples - reached > slack:
        parts.append(stop(reached, n_samples))
    times, pace = np.concatenate(parts, axis=1)
    return Speed(times / sample_rate, 60 * sample_rate * pace, sample_rate)


def _cycle_starts(marks_s: Floats, speed: Speed, revolutions: int) -> Floats:
    """The marks that lie a cycle from a neighbour, provided that most do."""
    marks_s = marks_s[np.isfinite(np.interp(marks_s, speed.time_s, speed.rpm))]
    spacing = np.diff(speed.revolutions_at(marks_s))
    if not len(spacing):
        return np.empty(0)
    usual = np.median(spacing)
    alike = np.abs(spacing - usual) < 0.02
    if alike.mean() < 0.7:
        return np.empty(0)
    if abs(usual - revolutions) < 0.02:
        return marks_s[np.r_[alike, False] | np.r_[False, alike]]
    if abs(usual - 1) < 0.02 or len(spacing) < 3:
        return np.empty(0)
    raise InputError(
        f"The reference has a mark every {usual:.3g} revolutions, but a cycle is {revolutions}. "
        "Check pulses_per_rev and strokes, and that the channel has one mark a cycle."
    )


def tacho_speed(
    pulses: ArrayLike,
    *,
    sample_rate: float,
    pulses_per_rev: float,
    reference: ArrayLike | None = None,
    strokes: int | None = 4,
) -> Speed:
    """The speed at every tooth of a tacho or encoder, and NaN while it stands still.

    A 60-2 wheel may be given as 60 or, if the signal holds its gap twice, as 58. `reference` is a channel
    at the same rate with a pulse that starts at cylinder 1's firing top dead centre. The result is a
    `ReferencedSpeed` only if that comes once a cycle: on a four-stroke, once a revolution is not enough.

    >>> pulses = np.sin(2 * np.pi * 750 * np.arange(20000) / 20000)
    >>> round(float(tacho_speed(pulses, sample_rate=20000, pulses_per_rev=30).rpm.mean()))
    1500
    """
    from enginediag.signals.edges import find_edges

    pulses, sample_rate = as_one_signal(pulses), as_rate(sample_rate)
    pulses_per_rev = as_number("pulses_per_rev", pulses_per_rev, 0.01)
    check_strokes(strokes)
    speed = _speed_of(find_edges(pulses), len(pulses), sample_rate, pulses_per_rev)
    if reference is None:
        return speed
    marks = as_one_signal(reference)
    if len(marks) != len(pulses):
        raise InputError(
            f"The reference has {len(marks)} samples and the tacho {len(pulses)}. Record them together."
        )
    rests_high = marks.mean() - marks.min() > 3 * (marks.max() - marks.mean())
    marks_s = find_edges(marks, rising=not rests_high) / sample_rate
    starts = _cycle_starts(marks_s, speed, revolutions_per_cycle(strokes))
    if not len(starts):
        return speed
    return ReferencedSpeed(speed.time_s, speed.rpm, sample_rate, cycle_starts_s=starts)


def channel_speed(rpm_samples: ArrayLike, *, sample_rate: float) -> Speed:
    """The speed from a channel that holds rpm, about every 10 ms. NaN where that is lost in its noise.

    >>> channel_speed([0, 0, 0, 900, 900, 910, 910], sample_rate=10).rpm
    array([ nan,  nan,  nan, 900., 900., 910., 910.])
    """
    samples, sample_rate = as_one_signal(rpm_samples), as_rate(sample_rate)
    block = min(math.ceil(STEP_S * sample_rate), len(samples) // 2)
    rpm = np.abs(samples[: len(samples) // block * block].reshape(-1, block).mean(axis=1))
    noise = np.median(np.abs(np.diff(samples[:: max(1, len(samples) // 10_000)])))
    rpm[rpm <= max(min(5 * noise, 100), 0.01 * np.median(rpm), 1)] = np.nan
    return Speed((block * np.arange(len(rpm)) + (block - 1) / 2) / sample_rate, rpm, sample_rate)
