"""Framing, mel filters and plain MFCC."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
import scipy  # its subpackages load on first use
from numpy.typing import NDArray

from enginediag.arrays import Floats, Singles
from enginediag.errors import InputError
from enginediag.settings.features import CepstraSettings
from enginediag.signals.windows import Batch

LOG_FLOOR = 1e-10  # of the window's peak, so that a missing mode stays finite in any unit


def mel_edges(sample_rate: float, filters: int) -> Floats:
    """Corner frequencies in Hz, even on the HTK mel scale from 0 to Nyquist."""
    return 700 * np.expm1(np.linspace(0, np.log1p(sample_rate / 2 / 700), filters + 2))


@cache
def mel_bank(sample_rate: float, n_fft: int, filters: int) -> Floats:
    """(filters, bins) triangles of unit area: librosa's, without the second that importing it costs a job."""
    edges, hertz = mel_edges(sample_rate, filters), scipy.fft.rfftfreq(n_fft, 1 / sample_rate)
    corners = np.lib.stride_tricks.sliding_window_view(edges, 3)
    return np.array([np.interp(hertz, three, [0, 2 / (three[2] - three[0]), 0]) for three in corners])


def frame_count(cepstra: CepstraSettings) -> int:
    """It follows from seconds, so near-equal rates share a shape."""
    return int((cepstra.window_s - cepstra.frame_s) / cepstra.hop_s + 1e-9) + 1


def check_filters(sample_rate: float, cepstra: CepstraSettings) -> None:
    """The lowest filter is the narrowest, and must hold a bin of a frame's spectrum."""
    length = round(cepstra.frame_s * sample_rate)
    if length < 2 * cepstra.filters or mel_edges(sample_rate, cepstra.filters)[2] <= sample_rate / length:
        raise InputError(
            f"At {sample_rate:g} Hz, a frame of {cepstra.frame_s:g} s leaves some of {cepstra.filters} mel "
            "filters empty. Lower cepstra.filters, raise cepstra.frame_s, or check the sample rate."
        )


def _n_fft(sample_rate: float, cepstra: CepstraSettings) -> int:
    return scipy.fft.next_fast_len(round(cepstra.frame_s * sample_rate), real=True)


def bin_weights(sample_rate: float, cepstra: CepstraSettings) -> Floats:
    """(bins, filters). Weighting by the bins' width makes the outputs independent of the padding."""
    n_fft = _n_fft(sample_rate, cepstra)
    return (mel_bank(sample_rate, n_fft, cepstra.filters) * (sample_rate / n_fft)).T


def frame_spectra(
    x: NDArray[Any], sample_rate: float, cepstra: CepstraSettings, pre_emphasis: float = 0
) -> Iterator[NDArray[Any]]:
    """Each signal's magnitudes (frames, bins), in its precision. One at a time, they stay in the cache."""
    n, length, n_fft = x.shape[-1], round(cepstra.frame_s * sample_rate), _n_fft(sample_rate, cepstra)
    starts = np.rint(np.arange(frame_count(cepstra)) * cepstra.hop_s * sample_rate).astype(int)
    starts = np.minimum(starts, n - length)
    taper = np.tile(np.pad(np.hamming(length), (0, n_fft - length)).astype(x.dtype), (len(starts), 1))
    padded = np.zeros(n + n_fft - length, x.dtype)
    sliding = np.lib.stride_tricks.sliding_window_view(padded, n_fft)
    for signal in x.reshape(-1, n):
        padded[0] = -pre_emphasis * signal[0]
        np.multiply(signal[:-1], -pre_emphasis, out=padded[1:n])
        padded[:n] += signal
        frames = sliding[starts]
        frames *= taper
        yield np.abs(scipy.fft.rfft(frames))


def log_mel(x: Floats, batch: Batch, cepstra: CepstraSettings) -> Singles:
    """Log filter outputs (..., frames, filters) after pre-emphasis, of the batch's windows or their modes."""
    weights = bin_weights(batch.sample_rate, cepstra)
    spectra = frame_spectra(x, batch.sample_rate, cepstra, cepstra.pre_emphasis)
    outputs = np.reshape([each @ weights for each in spectra], (*x.shape[:-1], -1, cepstra.filters))
    floor = LOG_FLOOR * np.abs(batch.windows).max(axis=1) + np.finfo(float).tiny
    return np.log(np.maximum(outputs.T, floor).T).astype(np.float32)


def cepstrum(log_outputs: Singles) -> Singles:
    return scipy.fft.dct(log_outputs, norm="ortho")
