"""A signal and its bands' envelopes against crank angle."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy  # its subpackages load on first use

from enginediag.arrays import Floats, Singles
from enginediag.features.orders.names import BANDS
from enginediag.signals.cycles import Spans
from enginediag.signals.envelopes import Filter, means_between, slow_traces, without_tones

ANGLES = 96
_FINE_ANGLES = 288
_SHARP_BANDS = 3  # the highest, which ring too briefly to blur a blow's timing
_MARGIN_S = 0.05  # about the spans, for the filters to settle
_EMPTY = 1e-5  # of the bands' mean power: what a resampler leaves in a band that was never recorded
# In cycles per sample. A lower band holds so few harmonics that a change of speed alters its envelope.
_EDGES = 0.44 * np.geomspace(1 / 32, 1, BANDS + 1)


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
    traces = by_angle(samples, sample_rate, spans, _EDGES, ANGLES, None if tones else without_tones)
    signal, power = traces[:, 0] - traces[:, 0].mean(axis=(1, 2), keepdims=True), traces[:, 1:]
    return Folded(signal / (signal.std(axis=(1, 2), keepdims=True) + 1e-20), _relative(power))


def fold_sharply(samples: Floats, sample_rate: float, spans: Spans) -> Singles:
    """(spans, bands, fine angles): the mean cycle of the highest bands' power."""
    traces = by_angle(samples, sample_rate, spans, _EDGES[-1 - _SHARP_BANDS :], _FINE_ANGLES)
    return _relative(traces[:, 1:]).mean(axis=2)


def by_angle(
    samples: Floats,
    sample_rate: float,
    spans: Spans,
    edges: Floats,
    angles: int,
    through: Filter | None = None,
) -> Singles:
    """The `slow_traces` as (spans, traces, cycles, angles)."""
    times = spans.times_s(angles)
    first = max(int((times.min() - _MARGIN_S) * sample_rate), 0)
    part = np.asarray(samples[first : int((times.max() + _MARGIN_S) * sample_rate) + 1], float)
    traces, rate = slow_traces(part, sample_rate, edges * sample_rate, 1.5 / np.diff(times).mean(), through)
    folded = means_between(traces, (times - first / sample_rate) * rate)
    return folded.reshape(len(traces), len(times), spans.cycles, angles).swapaxes(0, 1)


def _relative(power: Singles) -> Singles:
    return (power / (power.mean(axis=(1, 2, 3), keepdims=True) + 1e-30)).clip(0) + _EMPTY


def taper(cycles: int) -> Singles:
    """(cycles, angles): a Hann window over a whole span."""
    return np.hanning(cycles * ANGLES + 2)[1:-1].astype(np.float32).reshape(cycles, ANGLES)


def span_spectra(values: Singles) -> Singles:
    """The power of (..., cycles, angles), with 2 * cycles points for each harmonic of the cycle."""
    window = taper(values.shape[-2])
    tapered = (values * (window / window.sum())).reshape(*values.shape[:-2], -1)
    return np.abs(scipy.fft.rfft(tapered, 2 * window.size)) ** 2
