"""A signal and its bands' envelopes against crank angle."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import fft

from enginediag.arrays import Floats, Singles
from enginediag.features.orders.names import BANDS, LOW_BANDS
from enginediag.signals.cycles import Spans
from enginediag.signals.envelopes import means_between, slow_traces

ANGLES = 96
_MARGIN_S = 0.05  # about the spans, for the filters to settle
_EMPTY = 1e-5  # of the bands' mean power: what a resampler leaves in a band that was never recorded
_EDGES = 0.44 * np.r_[1 / 128, 1 / 64, np.geomspace(1 / 32, 1, BANDS - LOW_BANDS + 1)]  # in cycles per sample


def band_edges_hz(sample_rate: float) -> Floats:
    return _EDGES * sample_rate


@dataclass(frozen=True)
class Folded:
    signal: Singles  # (spans, cycles, angles), of mean 0 and mean power 1
    power: Singles  # (spans, bands, cycles, angles), of mean 1 over all bands

    @cached_property
    def envelopes(self) -> Singles:
        """Like `power`, in amplitude, and of mean 1 in each band."""
        amplitudes = np.sqrt(self.power)
        return amplitudes / amplitudes.mean(axis=(2, 3), keepdims=True)

    @cached_property
    def mean_envelopes(self) -> Singles:
        """(spans, bands, angles)."""
        return self.envelopes.mean(axis=2)


def fold(samples: Floats, sample_rate: float, spans: Spans, *, tones: bool = True) -> Folded:
    times = spans.times_s(ANGLES)
    first = max(int((times.min() - _MARGIN_S) * sample_rate), 0)
    part = np.asarray(samples[first : int((times.max() + _MARGIN_S) * sample_rate) + 1], float)
    to_rate = 1.5 / np.diff(times).mean()
    traces, rate = slow_traces(part, sample_rate, band_edges_hz(sample_rate), to_rate, tones=tones)
    folded = means_between(traces, (times - first / sample_rate) * rate)
    folded = folded.reshape(BANDS + 1, len(times), spans.cycles, ANGLES)
    signal, power = folded[0] - folded[0].mean(axis=(1, 2), keepdims=True), folded[1:].swapaxes(0, 1).clip(0)
    return Folded(
        signal / (signal.std(axis=(1, 2), keepdims=True) + 1e-20),
        power / (power.mean(axis=(1, 2, 3), keepdims=True) + 1e-30) + _EMPTY,
    )


def taper(cycles: int) -> Singles:
    """(cycles, angles): a Hann window over a whole span."""
    return np.hanning(cycles * ANGLES + 2)[1:-1].astype(np.float32).reshape(cycles, ANGLES)


def span_spectra(values: Singles) -> Singles:
    """The power of (..., cycles, angles), with 2 * cycles points for each harmonic of the cycle."""
    window = taper(values.shape[-2])
    tapered = (values * (window / window.sum())).reshape(*values.shape[:-2], -1)
    return np.abs(fft.rfft(tapered, 2 * window.size)) ** 2
