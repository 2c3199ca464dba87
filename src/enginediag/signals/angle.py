"""A signal against shaft angle, and its spectrum in orders."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from enginediag import grouping
from enginediag.arrays import Floats
from enginediag.checks import as_count, as_number
from enginediag.errors import InputError
from enginediag.signals.arguments import as_one_signal, as_rate
from enginediag.signals.speed import Speed
from enginediag.signals.tacho import ReferencedSpeed

BLOCK = 1 << 16  # values resampled at a time
MOST_SAMPLES_PER_REV = 1 << 14
USABLE = 0.4  # orders passed unchanged, for each sample a revolution


@dataclass(frozen=True)
class Run:
    """A stretch throughout which the speed is known. Revolutions count from its start."""

    time_s: Floats
    rev_per_s: Floats
    revolutions: Floats

    def time_at(self, revolutions: Floats) -> Floats:
        """Exact for a speed that changes evenly between its points."""
        before = (np.searchsorted(self.revolutions, revolutions) - 1).clip(0, len(self.time_s) - 2)
        pace, further = self.rev_per_s[before], revolutions - self.revolutions[before]
        gain = (self.rev_per_s[before + 1] - pace) / (self.time_s[before + 1] - self.time_s[before])
        return self.time_s[before] + 2 * further / (pace + np.sqrt(np.abs(pace**2 + 2 * gain * further)))

    def resample(self, x: Floats, sample_rate: float, first: float, count: int, per_rev: int) -> Floats:
        """`count` revolutions from the revolution `first`."""
        from enginediag.signals.interpolation import values_at

        return values_at(x, sample_rate * self.time_at(first + np.arange(count * per_rev) / per_rev))


def runs_of(speed: Speed, end_s: float) -> list[Run]:
    """The runs between 0 and `end_s`. With a reference, each starts at its first mark, or is left out."""
    found = []
    for known in grouping.runs(speed.rpm > 0):
        known_s, rpm = speed.time_s[known], speed.rpm[known]
        start, end = max(known_s[0], 0), min(known_s[-1], end_s)
        if isinstance(speed, ReferencedSpeed):
            start = speed.cycle_starts_s[speed.cycle_starts_s >= start].min(initial=end)
        if start < end:
            time_s: Floats = np.r_[start, known_s[(known_s > start) & (known_s < end)], end]
            part = Speed(time_s, np.interp(time_s, known_s, rpm))
            found.append(Run(time_s, part.rpm / 60, part.revolutions_at(time_s)))
    return found


def _checked(x: ArrayLike, speed: Speed, sample_rate: float | None) -> tuple[Floats, float, list[Run], float]:
    """The signal, its rate, the runs of a revolution or more, and the usual samples a revolution."""
    signal = as_one_signal(x)
    if not isinstance(speed, Speed):
        raise InputError("speed must be a Speed, as track_speed and tacho_speed return.")
    time_s, rpm = np.asarray(speed.time_s), np.asarray(speed.rpm)
    if (
        time_s.ndim != 1
        or time_s.shape != rpm.shape
        or np.isinf(rpm).any()
        or not (np.diff(time_s) > 0).all()
    ):
        raise InputError("The speed needs ascending times, and one finite or NaN rpm for each.")
    if sample_rate is None and speed.sample_rate is None:
        raise InputError("This speed carries no sample rate. Give the signal's as sample_rate.")
    rate = as_rate(speed.sample_rate if sample_rate is None else sample_rate)
    runs = [run for run in runs_of(speed, (len(signal) - 1) / rate) if run.revolutions[-1] >= 1]
    if not runs:
        raise InputError("The speed is not known for one whole revolution. Use a longer or steadier signal.")
    seconds = sum(np.ptp(run.time_s) for run in runs) / sum(run.revolutions[-1] for run in runs)
    if rate * seconds < 2:
        raise InputError("A revolution takes under two samples. Check the speed and the sample rate.")
    return signal, rate, runs, rate * seconds


def resample_by_angle(
    x: ArrayLike, speed: Speed, *, samples_per_rev: int | None = None, sample_rate: float | None = None
) -> Floats:
    """`x` at even steps of shaft angle, with one row for each whole revolution of known speed.

    Orders up to 0.4 of `samples_per_rev` pass unchanged, and none alias. Its default is the power of two
    that keeps all of `x` at its mean speed. With a reference, rows start at top dead centre of cylinder 1,
    the first at its firing. Give `sample_rate` if the speed was measured on a signal of another rate.

    >>> speed = Speed(np.array([0.0, 1.0]), np.array([600.0, 660.0]), sample_rate=1000)
    >>> resample_by_angle(np.zeros(1000), speed, samples_per_rev=360).shape
    (10, 360)
    """
    signal, rate, runs, recorded = _checked(x, speed, sample_rate)
    per_rev = min(1 << math.ceil(math.log2(recorded / 2 / USABLE)), MOST_SAMPLES_PER_REV)
    if samples_per_rev is not None:
        per_rev = as_count("samples_per_rev", samples_per_rev, 2, MOST_SAMPLES_PER_REV)
    counts = [int(run.revolutions[-1]) for run in runs]
    rows, done, step = np.empty((sum(counts), per_rev)), 0, BLOCK // per_rev
    for run, count in zip(runs, counts, strict=True):
        for first in range(0, count, step):
            part = run.resample(signal, rate, first, min(step, count - first), per_rev).reshape(-1, per_rev)
            rows[done : done + len(part)] = part
            done += len(part)
    return rows


class OrderSpectrum(NamedTuple):
    orders: Floats  # events a revolution
    amplitude: Floats  # the peak value of a sine at that order, in the signal's unit


def order_spectrum(
    x: ArrayLike,
    speed: Speed,
    *,
    max_order: float | None = None,
    revolutions: int = 32,
    sample_rate: float | None = None,
) -> OrderSpectrum:
    """The spectrum of `x` against shaft angle, in which an order stays one line while the speed changes.

    It is the root mean square over Hann windows of `revolutions`, or of fewer in a short signal, and has a
    point every 1 / `revolutions` of an order. By default it reaches the Nyquist frequency at the mean speed.

    >>> time = np.arange(40000) / 10000
    >>> speed = Speed(time, 600 + 120 * time, sample_rate=10000)
    >>> orders, amplitude = order_spectrum(2 * np.sin(2 * np.pi * 3.5 * (10 * time + time**2)), speed)
    >>> float(orders[amplitude.argmax()]), round(float(amplitude.max()), 3)
    (3.5, 2.0)
    """
    signal, rate, runs, recorded = _checked(x, speed, sample_rate)
    highest = USABLE * MOST_SAMPLES_PER_REV
    top = min(recorded / 2, highest) if max_order is None else as_number("max_order", max_order, 0.5, highest)
    per_rev = 32 * math.ceil(top / USABLE / 32)
    longest = int(max(run.revolutions[-1] for run in runs))
    # An even count puts a four-stroke's half orders on points.
    span = min(as_count("revolutions", revolutions, 1, 1024), max(longest - longest % 2, 1))
    # Over a few revolutions a taper would merge neighbouring orders, which need none.
    window = np.hanning(span * per_rev + 1)[:-1] if span >= 8 else np.ones(span * per_rev)
    power, windows = np.zeros(int(top * span) + 1), 0
    for run in runs:
        spare = run.revolutions[-1] - span
        for first in np.linspace(0, spare, round(2 * spare / span) + 1) if spare >= 0 else ():
            part = run.resample(signal, rate, first, span, per_rev)
            power += np.abs(np.fft.rfft((part - part.mean()) * window)[: len(power)]) ** 2
            windows += 1
    return OrderSpectrum(np.arange(len(power)) / span, np.sqrt(power / windows) * 2 / window.sum())
