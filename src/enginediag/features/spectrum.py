"""Band levels and envelope statistics of each window, for the linear model and the novelty detector."""

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from enginediag.errors import InputError

BANDS = 48
MIN_SAMPLES = 32
_TOP = 0.44  # cycles per sample: resamplers alter what lies above 0.45
_KNEE = 0.01
_EDGES = np.geomspace(_KNEE + 0.001, _KNEE + _TOP, BANDS + 1) - _KNEE


def band_edges(sample_rate: float) -> NDArray[np.float64]:
    """Edges in Hz of the bands whose levels, in dB, open each row of features."""
    return _EDGES * sample_rate


def spectrum_features(windows: NDArray[np.float64], sample_rate: float) -> NDArray[np.float32]:
    """One row a window."""
    length = windows.shape[-1]
    if length < MIN_SAMPLES:
        raise InputError(f"A window of {length} samples is too short for a spectrum. Raise window_s.")
    power = np.abs(fft.rfft(windows * np.hanning(length))) ** 2
    bins = np.ceil(_EDGES * length).astype(int)
    sums = np.add.reduceat(power, bins, axis=1)[:, :-1] / np.maximum(np.diff(bins), 1)
    levels = 10 * np.log10(sums + 1e-200)
    return (levels - levels.mean(axis=1, keepdims=True)).astype(np.float32)


def novelty_features(windows: NDArray[np.float64], sample_rate: float) -> NDArray[np.float32]:
    """One row a window."""
    return spectrum_features(windows, sample_rate)
