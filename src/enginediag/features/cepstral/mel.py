"""Framing, mel filters and plain MFCC."""

from functools import cache

import numpy as np
import scipy  # its subpackages load on first use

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


def filter_outputs(x: Floats, sample_rate: float, cepstra: CepstraSettings) -> Floats:
    """(..., frames, filters)."""
    length, count = round(cepstra.frame_s * sample_rate), frame_count(cepstra)
    starts = np.rint(np.arange(count) * cepstra.hop_s * sample_rate).astype(int)
    starts = np.minimum(starts, x.shape[-1] - length)
    n_fft, taper = scipy.fft.next_fast_len(length, real=True), np.hamming(length)
    # Weighting by the bins' width makes the outputs independent of the padding.
    bank = mel_bank(sample_rate, n_fft, cepstra.filters) * (sample_rate / n_fft)
    sliding = np.lib.stride_tricks.sliding_window_view(x, length, axis=-1)
    frames, outputs = np.zeros((count, n_fft)), np.empty((*x.shape[:-1], count, cepstra.filters))
    for signal in np.ndindex(x.shape[:-1]):  # one at a time, so that its frames stay in the cache
        np.multiply(sliding[signal][starts], taper, out=frames[:, :length])
        outputs[signal] = np.abs(scipy.fft.rfft(frames)) @ bank.T
    return outputs


def log_mel(x: Floats, batch: Batch, cepstra: CepstraSettings) -> Singles:
    """Log filter outputs after pre-emphasis, of the batch's windows or of their modes."""
    emphasised = np.empty(x.shape)
    np.multiply(x[..., :-1], -cepstra.pre_emphasis, out=emphasised[..., 1:])
    emphasised[..., 0] = -cepstra.pre_emphasis * x[..., 0]
    emphasised += x
    outputs = filter_outputs(emphasised, batch.sample_rate, cepstra)
    floor = LOG_FLOOR * np.abs(batch.windows).max(axis=1) + np.finfo(float).tiny
    return np.log(np.maximum(outputs.T, floor).T).astype(np.float32)


def cepstrum(log_outputs: Singles) -> Singles:
    return scipy.fft.dct(log_outputs, norm="ortho")
