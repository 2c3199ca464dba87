"""A signal and its bands' envelopes against crank angle."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy  # its subpackages load on first use

from enginediag.arrays import Singles
from enginediag.features.orders.names import BANDS
from enginediag.signals.cycles import Excerpt, Spans
from enginediag.signals.envelopes import without_tones

ANGLES = 96
_FINE_ANGLES = 288
_SHARP_BANDS = 3  # the highest, which ring too briefly to blur a blow's timing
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


def fold(excerpt: Excerpt, spans: Spans, *, tones: bool = True) -> Folded:
    traces = excerpt.by_angle(spans, _EDGES, ANGLES, None if tones else without_tones)
    signal, power = traces[:, 0] - traces[:, 0].mean(axis=(1, 2), keepdims=True), traces[:, 1:]
    return Folded(signal / (signal.std(axis=(1, 2), keepdims=True) + 1e-20), _relative(power))


def fold_sharply(excerpt: Excerpt, spans: Spans) -> Singles:
    """(spans, bands, fine angles): the mean cycle of the highest bands' power."""
    traces = excerpt.by_angle(spans, _EDGES[-1 - _SHARP_BANDS :], _FINE_ANGLES)
    return _relative(traces[:, 1:]).mean(axis=2)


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
