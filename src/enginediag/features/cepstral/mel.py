"""Framing, mel filters and plain MFCC."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from enginediag.arrays import Columns
from enginediag.errors import InputError
from enginediag.signals.take import Batch

LOG_FLOOR = 1e-10  # of the window's peak, so that a missing mode stays finite in any unit


def mel_edges(sample_rate: float, filters: int) -> NDArray[np.float64]:
    """Corner frequencies in Hz, even on the HTK mel scale from 0 to Nyquist."""
    return 700 * np.expm1(np.linspace(0, np.log1p(sample_rate / 2 / 700), filters + 2))


@cache
def mel_bank(sample_rate: float, n_fft: int, filters: int) -> NDArray[np.float64]:
    """(filters, bins) triangles of unit area: librosa's, without the second that importing it costs a job."""
    edges, hertz = mel_edges(sample_rate, filters), fft.rfftfreq(n_fft, 1 / sample_rate)
    corners = np.lib.stride_tricks.sliding_window_view(edges, 3)
    return np.array([np.interp(hertz, three, [0, 2 / (three[2] - three[0]), 0]) for three in corners])


def filter_outputs(x: NDArray[np.float64], sample_rate: float, cepstra: Any) -> NDArray[np.float64]:
    """(..., frames, filters). The frame count follows from seconds, so near-equal rates share a shape."""
    length = round(cepstra.frame_s * sample_rate)
    if length < 2 * cepstra.filters:
        raise InputError(
            f"At {sample_rate:g} Hz a frame of {cepstra.frame_s:g} s has {length} samples, too few for "
            f"{cepstra.filters} mel filters. Raise cepstra.frame_s, or check the sample rate."
        )
    count = int((cepstra.window_s - cepstra.frame_s) / cepstra.hop_s + 1e-9) + 1
    starts = np.rint(np.arange(count) * cepstra.hop_s * sample_rate).astype(int)
    starts = np.minimum(starts, x.shape[-1] - length)
    n_fft, taper = fft.next_fast_len(length, real=True), np.hamming(length)
    # Weighting by the bins' width makes the outputs independent of the padding.
    bank = mel_bank(sample_rate, n_fft, cepstra.filters) * (sample_rate / n_fft)
    sliding = np.lib.stride_tricks.sliding_window_view(x, length, axis=-1)
    frames, outputs = np.zeros((count, n_fft)), np.empty((*x.shape[:-1], count, cepstra.filters))
    for signal in np.ndindex(x.shape[:-1]):  # one at a time, so that its frames stay in the cache
        np.multiply(sliding[signal][starts], taper, out=frames[:, :length])
        outputs[signal] = np.abs(fft.rfft(frames)) @ bank.T
    return outputs


def log_mel(x: NDArray[np.float64], batch: Batch, cepstra: Any) -> NDArray[np.float32]:
    """Log filter outputs after pre-emphasis, of the batch's windows or of their modes."""
    emphasised = np.empty(x.shape)
    np.multiply(x[..., :-1], -cepstra.pre_emphasis, out=emphasised[..., 1:])
    emphasised[..., 0] = -cepstra.pre_emphasis * x[..., 0]
    emphasised += x
    outputs = filter_outputs(emphasised, batch.sample_rate, cepstra)
    floor = LOG_FLOOR * np.abs(batch.windows).max(axis=1) + np.finfo(float).tiny
    return np.log(np.maximum(outputs.T, floor).T).astype(np.float32)


def extract_mfcc(batch: Batch, settings: Any, method: None, choice: None) -> Columns:
    return {"features": fft.dct(log_mel(batch.windows, batch, settings.cepstra), norm="ortho")}
