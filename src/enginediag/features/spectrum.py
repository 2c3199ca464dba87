"""What a machine sounds like whatever its speed and loudness, for the linear model and the novelty detector.

Frequencies are in cycles per sample throughout, so a row's length depends on neither the rate nor the window.
"""

from functools import lru_cache
from itertools import pairwise

import numpy as np
import scipy  # its subpackages load on first use
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray

from enginediag.arrays import Columns, Singles
from enginediag.checks import as_signal
from enginediag.errors import InputError
from enginediag.features.base import Feature, Learned
from enginediag.settings.project import Config
from enginediag.signals.windows import Batch

FRAME = 256  # short enough to follow single impacts and to blur harmonics together
_TOP = 0.44  # resamplers alter what lies above 0.45
_LOWEST = 0.0005
_SILENT = 1e-14  # power relative to the window's peak, near the rounding noise of float32
_CHUNK_SAMPLES = 1 << 18
_TREND_ORDERS = 5  # cosines that carry a spectrum's tilt and none of its resonances
_NOISE_GAP_DB = 10 * np.euler_gamma / np.log(10)  # from the mean level of Gaussian noise to its mean power


def _edges(bands: int, knee: float) -> NDArray[np.float64]:
    """Evenly spaced below the knee and logarithmic above it, like the mel scale."""
    return np.geomspace(knee + _LOWEST, knee + _TOP, bands + 1) - knee


FLOOR_EDGES = np.linspace(_LOWEST, _TOP, 257)
LEVEL_EDGES = _edges(32, knee=0.01)
_ENVELOPE_BINS = np.round(_edges(24, knee=0.03) * (FRAME - 2)).astype(int)

# Columns of a row of features.
LEVELS = slice(0, len(LEVEL_EDGES) - 1)
FLOOR = slice(LEVELS.stop, LEVELS.stop + len(FLOOR_EDGES) - 1)
COUPLING = slice(FLOOR.stop, -1)
TONALITY = -1
WIDTH = FLOOR.stop + (len(_ENVELOPE_BINS) - 1) * len(_ENVELOPE_BINS) // 2 + 1


class Spectrum(Feature):
    shape, section = "flat", "spectrum"

    def check(self, config: Config, sample_rate: float) -> None:
        _require_frame(round(config.spectrum.window_s * sample_rate), sample_rate)

    def extract(self, batch: Batch, config: Config, choice: Learned | None) -> Columns:
        return {"features": spectrum_features(batch.windows, batch.sample_rate)}

    def names(self, config: Config, selection: Learned | None, sample_rate: float) -> list[str]:
        def bands(edges: NDArray[np.float64]) -> list[str]:
            return [f"{low:g}-{high:g}Hz" for low, high in pairwise((edges * sample_rate).round(1))]

        envelopes = bands(_ENVELOPE_BINS / FRAME)
        pairs = zip(*np.triu_indices(len(envelopes)), strict=True)
        return [
            *(f"level_{band}" for band in bands(LEVEL_EDGES)),
            *(f"floor_{band}" for band in bands(FLOOR_EDGES)),
            *(f"coupling_{envelopes[first]}_{envelopes[second]}" for first, second in pairs),
            "tonality",
        ]


def _require_frame(length: int, sample_rate: float) -> None:
    if length < FRAME:
        raise InputError(
            f"A window of {length} samples is too short for a spectrum, which needs {FRAME}. At "
            f"{sample_rate:g} Hz, set spectrum.window_s to {np.ceil(1000 * FRAME / sample_rate) / 1000:g} or "
            "more."
        )


def band_edges(sample_rate: float) -> NDArray[np.float64]:
    """Edges in Hz of the bands in the `LEVELS` columns.

    >>> band_edges(20000)[[0, -1]].round().tolist()
    [10.0, 8800.0]
    """
    return LEVEL_EDGES * sample_rate


def spectrum_features(windows: ArrayLike, sample_rate: float) -> Singles:
    """One row a window, the same at any gain and, being in cycles per sample, for any `sample_rate`.

    `LEVELS` is the power of broad bands in dB. `FLOOR` is the mean dB level of narrow bands, which follows
    the resonances and barely sees the harmonics that move with speed. `COUPLING` tells which bands swell
    together. `TONALITY` is how far peaks stand above the floor, in dB beyond those of plain noise.

    >>> spectrum_features(np.random.default_rng(0).normal(size=(3, 10000)), 20000).shape
    (3, 589)
    """
    x = as_signal(windows)
    if x.ndim != 2:
        raise InputError(f"The windows have shape {x.shape}. Pass one window a row.")
    _require_frame(x.shape[1], sample_rate)
    step = max(_CHUNK_SAMPLES // x.shape[1], 1)
    return np.vstack([_rows(x[start : start + step]) for start in range(0, max(len(x), 1), step)])


def without_tilt(features: Singles) -> Singles:
    """The novelty detector's input: `spectrum_features` with only the machine's resonances left in `FLOOR`.

    >>> bool(np.isfinite(without_tilt(spectrum_features(np.zeros((1, 10000)), 20000))).all())
    True
    """
    rows = features.copy()
    cepstra = scipy.fft.dct(rows[:, FLOOR])
    cepstra[:, :_TREND_ORDERS] = 0
    rows[:, FLOOR] = scipy.fft.idct(cepstra)
    return rows


def _rows(windows: NDArray[np.float64]) -> Singles:
    length = windows.shape[1]
    peaks = np.abs(windows).max(axis=1, keepdims=True)
    x = (windows / np.where(peaks > 0, peaks, 1)).astype(np.float32)
    power = _power(x, tapered_share=0.25)
    decibels = _decibels(power)
    levels = _decibels(_band_means(power, LEVEL_EDGES, length))
    gaps = levels - _band_means(decibels, LEVEL_EDGES, length)
    tonality = np.average(gaps, axis=1, weights=np.diff(LEVEL_EDGES), keepdims=True) - _NOISE_GAP_DB
    floor = _band_means(decibels, FLOOR_EDGES, length)
    return np.hstack([_centred(levels), _centred(floor), _envelope_coupling(x), tonality], dtype=np.float32)


def _decibels(power: Singles) -> Singles:
    return 10 * np.log10(power + _SILENT)


def _centred(levels: Singles) -> Singles:
    return levels - levels.mean(axis=1, keepdims=True)


def _power(x: Singles, tapered_share: float) -> Singles:
    """The periodogram under a Tukey window."""
    return np.abs(scipy.fft.rfft(x * _tukey(x.shape[-1], tapered_share))) ** 2


@lru_cache(8)
def _tukey(length: int, tapered_share: float) -> Singles:
    from_end = 1 - np.abs(np.linspace(-1, 1, length))
    taper = np.sin(np.pi / 2 * np.minimum(from_end / tapered_share, 1)) ** 2 / np.sqrt(length)
    return taper.astype(np.float32)


def _band_means(values: Singles, edges: NDArray[np.float64], length: int) -> Singles:
    """A band too narrow to hold a bin takes the next one."""
    bins = np.ceil(edges * length).astype(int)
    sums = np.add.reduceat(values, bins, axis=1)[:, :-1]
    return (sums / np.diff(bins).clip(1)).astype(np.float32)


def _envelope_coupling(x: Singles) -> Singles:
    """The covariance of the bands' envelopes, as its matrix logarithm, which suits linear models."""
    frames = _power(sliding_window_view(x, FRAME, axis=1)[:, :: FRAME // 2], tapered_share=1)
    power = np.add.reduceat(frames, _ENVELOPE_BINS, axis=2)[..., :-1] + _SILENT
    envelopes = _centred(np.sqrt(power / power.mean(axis=1, keepdims=True))).astype(np.float64)
    values, vectors = np.linalg.eigh(envelopes.mT @ envelopes / envelopes.shape[1])
    logarithm = vectors * np.log(values + 1e-4)[:, None] @ vectors.mT
    rows, columns = np.triu_indices(values.shape[1])
    return logarithm[:, rows, columns].astype(np.float32)
