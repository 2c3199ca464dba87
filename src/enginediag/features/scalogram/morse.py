"""Pictures of the Morse wavelet transform.

The signal is mirrored at both ends, so its spectrum is a DCT and nothing wraps round. Each scale covers a
narrow band, so a short inverse FFT gives its envelope at enough points to average over the columns.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import fft, special

from enginediag.arrays import Singles
from enginediag.checks import as_count, as_number, as_signal
from enginediag.errors import InputError
from enginediag.jit import kernel
from enginediag.settings.features import ScalogramSettings

SIZE = 227
FILTER_FLOOR = 1e-6  # the gain below which a filter is cut off
EDGE_TAPS = 8
MAX_FILTER_VALUES = 2**28
MAX_CACHED_LENGTH = 2**20


class _Group(NamedTuple):
    """Adjacent scales that share an FFT length."""

    scales: slice
    points: int
    bands: NDArray[np.int64]  # each scale's first bin and the one after its last
    filters: NDArray[np.complex64]  # the bands' gains, end to end
    edge_weights: Singles


def scalogram(
    x: ArrayLike,
    *,
    sample_rate: float,
    gamma: float = ScalogramSettings.gamma,
    time_bandwidth: float = ScalogramSettings.time_bandwidth,
    voices: int = ScalogramSettings.voices,
    octaves: float = ScalogramSettings.octaves,
    top_frequency: float = ScalogramSettings.top_frequency,
    range_db: float | None = ScalogramSettings.range_db,
) -> NDArray[np.uint8]:
    """A (..., 227, 227) picture of each signal on the last axis, with the highest frequency in row 0.

    255 is the picture's peak. 0 is `range_db` below it, or no signal when `range_db` is None, which draws
    linear magnitude. `top_frequency` is a share of the sample rate; `row_frequencies` labels the rows.

    >>> picture = scalogram(np.sin(2 * np.pi * 1000 * np.arange(5000) / 20000), sample_rate=20000)
    >>> row = picture[:, 113].argmax()
    >>> picture.shape, round(float(row_frequencies(sample_rate=20000)[row]), -2)
    ((227, 227), 1000.0)
    """
    as_number("sample_rate", sample_rate, 1e-9)
    if range_db is not None:
        range_db = as_number("range_db", range_db, 1e-3, 300)
    signal = as_signal(x)
    groups = _checked_bank(signal.shape[-1], gamma, time_bandwidth, voices, octaves, top_frequency)
    pictures = np.zeros((*signal.shape[:-1], SIZE, SIZE), np.uint8)
    for index in np.ndindex(signal.shape[:-1]):
        _draw(_relative_magnitudes(signal[index], groups)[0], range_db, pictures[index])
    return pictures


def morse_magnitudes(
    x: ArrayLike,
    *,
    gamma: float = ScalogramSettings.gamma,
    time_bandwidth: float = ScalogramSettings.time_bandwidth,
    voices: int = ScalogramSettings.voices,
    octaves: float = ScalogramSettings.octaves,
    top_frequency: float = ScalogramSettings.top_frequency,
) -> NDArray[np.float64]:
    """What `scalogram` draws, in the signal's unit: (..., scales, 227) root-mean-square magnitudes.

    Scale j peaks at `top_frequency * 2**(-j / voices)` cycles per sample, where a tone reads its amplitude.

    >>> magnitudes = morse_magnitudes(3 * np.sin(2 * np.pi * 0.1125 * np.arange(5000)))
    >>> round(float(magnitudes[20, 113]), 2)
    3.0
    """
    signal = as_signal(x)
    groups = _checked_bank(signal.shape[-1], gamma, time_bandwidth, voices, octaves, top_frequency)
    magnitudes = np.empty((*signal.shape[:-1], groups[-1].scales.stop, SIZE))
    for index in np.ndindex(signal.shape[:-1]):
        magnitudes[index], peak = _relative_magnitudes(signal[index], groups)
        magnitudes[index] *= peak
    return magnitudes


def row_frequencies(
    *,
    sample_rate: float,
    voices: int = ScalogramSettings.voices,
    octaves: float = ScalogramSettings.octaves,
    top_frequency: float = ScalogramSettings.top_frequency,
) -> NDArray[np.float64]:
    """The frequency of each row of `scalogram`, in Hz.

    >>> row_frequencies(sample_rate=20000)[[0, -1]].round().tolist()
    [9000.0, 25.0]
    """
    peaks = _peak_frequencies(voices, octaves, top_frequency)
    return np.geomspace(peaks[0], peaks[-1], SIZE) * as_number("sample_rate", sample_rate, 1e-9)


def _peak_frequencies(voices: int, octaves: float, top_frequency: float) -> NDArray[np.float64]:
    steps = round(as_count("voices", voices, high=128) * as_number("octaves", octaves, 1e-3, 32))
    return as_number("top_frequency", top_frequency, 1e-9, 0.5) * 2 ** (
        -np.arange(max(steps, 1) + 1) / voices
    )


def _checked_bank(
    n: int, gamma: float, time_bandwidth: float, voices: int, octaves: float, top_frequency: float
) -> list[_Group]:
    gamma = as_number("gamma", gamma, 0.1, 100)
    beta = as_number("time_bandwidth", time_bandwidth, 1, 1e4) / gamma
    build = _bank if n <= MAX_CACHED_LENGTH else _bank.__wrapped__
    return build(n, gamma, beta, _peak_frequencies(voices, octaves, top_frequency).tobytes())


@lru_cache(maxsize=4)
def _bank(n: int, gamma: float, beta: float, peak_frequencies: bytes) -> list[_Group]:
    """The filters for signals of `n` samples. The frequencies come as bytes, which the cache can hash."""
    peaks = np.frombuffer(peak_frequencies) * 2 * n
    # With u = (f / peak)**gamma the gain is (u * exp(1 - u))**(beta / gamma), which Lambert's W inverts.
    floor = max(FILTER_FLOOR ** (gamma / beta), 1e-300)
    reach = (-special.lambertw(-floor / math.e, [0, -1]).real) ** (1 / gamma)
    bands = np.ceil(np.outer(peaks, reach)).clip(1, n).astype(np.int64)
    widths = bands[:, 1] - bands[:, 0]
    if widths.sum() > MAX_FILTER_VALUES:
        raise InputError(f"{n:,} samples are too many for one scalogram. Cut windows, or use fewer voices.")
    # Half the width keeps aliases out of a long mean; more points are needed where columns hold only a few.
    wanted = np.max([widths // 2 + 1, widths.clip(max=8 * SIZE), (4 * widths).clip(32, SIZE)], axis=0)
    lengths = 2 ** np.ceil(np.log2(np.maximum.accumulate(wanted[::-1])[::-1])).astype(np.int64)
    groups = []
    for points in np.unique(lengths)[::-1].tolist():
        first, last = np.flatnonzero(lengths == points)[[0, -1]].tolist()
        scales, filters = slice(first, last + 1), []
        for peak, band in zip(peaks[scales], bands[scales], strict=True):
            bins = np.arange(*band)
            log_u = gamma * np.log(bins / peak)
            # The phase shifts the points by a quarter step, so those in the mirrored half fill the gaps.
            gains = np.exp(beta / gamma * (log_u + 1 - np.exp(log_u)) + 0.5j * np.pi / points * bins)
            filters.append(gains.astype(np.complex64))
        groups.append(_Group(scales, points, bands[scales], np.concatenate(filters), _edge_weights(points)))
    return groups


def _edge_weights(points: int) -> Singles:
    """For each column, the weights on nearby points that give the power from its last point to its end.

    The integral up to x is the mean, over x - 1/2 to x + 1/2, of a polynomial through the running sums.
    """
    ends = np.arange(1, SIZE + 1) * points % SIZE / SIZE
    places, degrees = np.arange(EDGE_TAPS + 1.0) - (EDGE_TAPS // 2 - 1), np.arange(EDGE_TAPS + 1)[:, None]
    means = ((ends + 0.5) ** (degrees + 1) - (ends - 0.5) ** (degrees + 1)) / (degrees + 1)
    on_sums = np.linalg.solve(places**degrees, means).T
    return np.ascontiguousarray((places[:-1] >= 0) - on_sums.cumsum(axis=1)[:, :-1], np.float32)


def _relative_magnitudes(samples: NDArray[np.float64], groups: list[_Group]) -> tuple[Singles, float]:
    """The magnitudes over the largest sample, so that any unit fits single precision, and that sample."""
    peak = float(np.abs(samples).max()) or 1.0
    scaled = samples / peak
    scaled -= scaled[0]  # no filter passes an offset, but its rounding errors would be drawn
    amplitudes = (fft.dct(scaled, overwrite_x=True) / len(samples)).astype(np.float32)
    magnitudes = np.empty((groups[-1].scales.stop, SIZE), np.float32)
    for group in groups:
        folded = np.zeros((len(group.bands), group.points), np.complex64)
        _fold_bands(amplitudes, group.bands, group.filters, folded)
        transform = fft.ifft(folded, norm="forward", overwrite_x=True)
        _column_means(transform, group.edge_weights, magnitudes[group.scales])
    return magnitudes, peak


def _draw(magnitudes: Singles, range_db: float | None, picture: NDArray[np.uint8]) -> None:
    peak = magnitudes.max()
    if peak == 0:
        return
    levels = np.empty((SIZE, SIZE), np.float32)
    if range_db is None:
        _interpolate_rows(magnitudes, levels)
        _quantise(levels, 0.0, float(levels.max()), picture)
    else:
        span = range_db / 20 * math.log(10)
        unseen = math.exp(-span - 1)  # stands in for zeros, which have no logarithm
        _interpolate_rows(np.log(np.maximum(magnitudes / peak, unseen)), levels)
        _quantise(levels, float(levels.max()) - span, span, picture)


@kernel()
def _fold_bands(
    amplitudes: Singles, bands: NDArray[np.int64], filters: NDArray[np.complex64], out: NDArray[np.complex64]
) -> None:
    """Filter, and wrap each band onto its row: the inverse FFT then samples the transform exactly."""
    points, used = out.shape[1], 0
    for scale in range(len(bands)):
        start, stop = bands[scale, 0], bands[scale, 1]
        while start < stop:
            count = min(stop - start, points - start % points)
            source, gains, target = amplitudes[start:], filters[used:], out[scale, start % points :]
            for i in range(count):
                target[i] += gains[i] * source[i]
            start, used = start + count, used + count


@kernel(fastmath={"reassoc", "contract", "nsz"})
def _column_means(transform: NDArray[np.complex64], edge_weights: Singles, out: Singles) -> None:
    """The root of each column's mean power: the sum of its points, corrected at both edges."""
    points, reach = transform.shape[1], EDGE_TAPS // 2 - 1
    padded = np.empty(points + EDGE_TAPS, np.float32)
    power = padded[reach:]
    for scale in range(len(transform)):
        values = transform[scale]
        for i in range(points // 2):
            forward, backward = values[i], values[np.uint64(points - 1 - i)]
            power[2 * i] = forward.real * forward.real + forward.imag * forward.imag
            power[2 * i + 1] = backward.real * backward.real + backward.imag * backward.imag
        for i in range(reach):
            padded[reach - 1 - i] = power[i]
        for i in range(EDGE_TAPS - reach):
            power[points + i] = power[points - 1 - i]
        start, before = np.uint64(0), np.float32(0)
        for column in range(SIZE):
            stop, total, beyond = np.uint64((column + 1) * points) // np.uint64(SIZE), -before, np.float32(0)
            for point in range(start, stop):
                total += power[point]
            for tap in range(EDGE_TAPS):
                beyond += edge_weights[column, tap] * padded[stop + np.uint64(tap)]
            out[scale, column] = total + beyond
            start, before = stop, beyond
        for column in range(SIZE):
            out[scale, column] = math.sqrt(max(out[scale, column], np.float32(0)) * np.float32(SIZE / points))


@kernel()
def _interpolate_rows(scales: Singles, out: Singles) -> None:
    for row in range(SIZE):
        place = row * (len(scales) - 1) / (SIZE - 1)
        above = min(int(place), len(scales) - 2)
        upper, lower, share = scales[above], scales[above + 1], np.float32(place - above)
        for column in range(SIZE):
            out[row, column] = upper[column] + share * (lower[column] - upper[column])


@kernel()
def _quantise(levels: Singles, low: float, span: float, out: NDArray[np.uint8]) -> None:
    zero, gain = np.float32(low), np.float32(255 / span)
    for row in range(SIZE):
        for column in range(SIZE):
            level = max((levels[row, column] - zero) * gain, np.float32(0))
            out[row, column] = np.int32(level + np.float32(0.5))
