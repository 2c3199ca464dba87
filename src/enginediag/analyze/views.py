"""A signal's level over time, its orders, and its energy around the cycle."""

from dataclasses import dataclass

import numpy as np

from enginediag.analyze.cycles import ANGLES, cycle_degrees, cycle_times
from enginediag.arrays import Floats, Singles
from enginediag.io.recording import BLOCK, Recording
from enginediag.signals.angle import OrderSpectrum, order_spectrum
from enginediag.signals.envelopes import Transformed, means_between
from enginediag.signals.speed import Speed
from enginediag.signals.tacho import ReferencedSpeed

HIGHEST_HZ = 20_000
BAND_EDGES = 2 ** np.arange(-5, 0.1, 0.5)  # half octaves, as shares of the highest frequency used
ENVELOPE_OCTAVES = 3  # the top ones, where impacts ring
ENVELOPE_HARMONICS = 32.5  # of the cycle
LEVEL_S, MOST_LEVELS = 0.25, 400


@dataclass(frozen=True)
class Levels:
    """About the mean. Kurtosis is 3 for Gaussian noise, more with impacts, and NaN for silence."""

    rms: float
    kurtosis: float
    time_s: Floats
    rms_over_time: Floats
    kurtosis_over_time: Floats


@dataclass(frozen=True)
class AngleViews:
    orders: OrderSpectrum
    envelope_orders: OrderSpectrum  # as shares of the mean envelope
    edges_deg: Floats
    envelope_hz: Floats  # the lowest and the highest
    bands_hz: Floats  # (bands, 2): octaves, which overlap by half
    band_db: Floats  # (bands, angles) of the mean cycle, over each band's own mean
    cycle_db: Singles  # (cycles, angles) of the envelope, over its mean
    cycle_rms: Floats
    has_reference: bool  # whether 0 degrees is cylinder 1's firing top dead centre

    @property
    def band_centres_hz(self) -> Floats:
        return np.sqrt(self.bands_hz.prod(axis=1))

    def band_db_aligned_to(self, other: "AngleViews") -> Floats:
        """`band_db`, turned to fit the other's best, unless both have a reference."""
        if self.has_reference and other.has_reference:
            return self.band_db
        fits = np.fft.irfft((np.fft.rfft(other.band_db) * np.fft.rfft(self.band_db).conj()).sum(axis=0))
        return np.roll(self.band_db, fits.argmax(), axis=1)


def _rms_and_kurtosis(x: Floats) -> tuple[float, float]:
    mean, span = x.mean(), np.ptp(x)
    if span == 0:
        return 0.0, np.nan
    squares = (((x[start : start + BLOCK] - mean) / span) ** 2 for start in range(0, len(x), BLOCK))
    second, fourth = np.sum([(block.sum(), block @ block) for block in squares], axis=0) / len(x)
    return float(span * np.sqrt(second)), float(fourth / second**2)


def levels(signal: Recording) -> Levels:
    seconds = len(signal.samples) / signal.sample_rate
    count = int(np.clip(min(max(seconds / LEVEL_S, 8), len(signal.samples) / 32), 1, MOST_LEVELS))
    rms, kurtosis = np.transpose([_rms_and_kurtosis(part) for part in np.array_split(signal.samples, count)])
    time_s = (np.arange(count) + 0.5) * seconds / count
    return Levels(*_rms_and_kurtosis(signal.samples), time_s, rms, kurtosis)


def _over_mean_db(power: Singles, axis: int | None) -> Singles:
    return 10 * np.log10(np.maximum(power / (power.mean(axis, keepdims=True) + 1e-30), 1e-6))


def angle_views(signal: Recording, speed: Speed, revolutions: int) -> AngleViews | None:
    """None unless the signal holds a whole cycle of known speed, in a fair number of samples."""
    x, rate = signal.samples, signal.sample_rate
    degrees = cycle_degrees(speed, revolutions)
    times = cycle_times(speed, revolutions, degrees, (len(x) - 1) / rate)
    lengths_s = times[:, -1] - times[:, 0]
    if not len(times) or lengths_s.min() * rate < 8:
        return None
    edges_hz = BAND_EDGES * min(0.45 * rate, HIGHEST_HZ)
    to_rate = 1.5 * ANGLES / np.median(lengths_s)
    transformed = Transformed.of(x, rate)
    octaves, trace_rate = transformed.traces(edges_hz[::2], to_rate)
    between, _ = transformed.traces(edges_hz[1::2], to_rate)
    bands = [(between if number % 2 else octaves)[1 + number // 2] for number in range(len(edges_hz) - 2)]

    def folded(trace: Singles) -> Singles:
        return means_between(trace, times * trace_rate)

    # Each band counts alike, or the loudest resonance would hide the sharp impacts above it.
    ringing = np.sum([band / (band.mean() or 1) for band in octaves[-ENVELOPE_OCTAVES:]], axis=0)
    envelope = np.sqrt(ringing, dtype=float)
    envelope /= folded(envelope.astype(np.float32)).mean() or 1
    bounds = (times[:, [0, -1]] * rate).round().astype(int)
    return AngleViews(
        order_spectrum(x, speed, sample_rate=rate),
        order_spectrum(envelope, speed, max_order=ENVELOPE_HARMONICS / revolutions, sample_rate=trace_rate),
        degrees,
        edges_hz[[-1 - 2 * ENVELOPE_OCTAVES, -1]],
        np.c_[edges_hz[:-2], edges_hz[2:]],
        _over_mean_db(np.array([folded(band).mean(axis=0) for band in bands]), 1).astype(float),
        _over_mean_db(folded(ringing), None),
        np.array([x[start:end].std() for start, end in bounds]),
        isinstance(speed, ReferencedSpeed),
    )
