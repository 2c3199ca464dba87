"""A take's orders and its cycle against crank angle, for drawing beside those of other takes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import fft

from enginediag.arrays import Floats
from enginediag.features.orders.folding import ANGLES, band_edges_hz, fold, span_spectra
from enginediag.signals.cycles import cycle_spans
from enginediag.signals.speed import Speed, revolutions_per_cycle
from enginediag.signals.tacho import ReferencedSpeed

_ORDERS = np.arange(8, 16 * 32 + 1) / 32
_MOST_SPANS = 24
_SPAN_EVERY_S = 0.5


@dataclass(frozen=True)
class CycleViews:
    """Levels are in dB, and the same at any gain."""

    orders: Floats  # events a revolution
    spectrum_db: Floats  # of the signal, against its power below 48 harmonics of the cycle
    envelope_spectrum_db: Floats  # of the bands' envelopes, against their means
    angles_deg: Floats  # where each column of the map starts
    band_edges_hz: Floats
    map_db: Floats  # (bands, angles): each band's envelope against its mean
    has_reference: bool  # 0 degrees is cylinder 1's firing top dead centre. If not, it is anywhere

    def aligned_to(self, other: "CycleViews") -> "CycleViews":
        """With its map turned to fit the other's best, unless a reference has placed it."""
        if self.has_reference and other.has_reference:
            return self
        fits = fft.irfft((fft.rfft(other.map_db) * fft.rfft(self.map_db).conj()).sum(axis=0))
        return replace(self, map_db=np.roll(self.map_db, fits.argmax(), axis=1), has_reference=False)


def mean_views(views: Sequence[CycleViews]) -> CycleViews:
    """The mean of one or more takes at one sample rate, with their maps aligned to the first."""
    aligned = [view.aligned_to(views[0]) for view in views]
    return replace(
        views[0],
        spectrum_db=np.mean([view.spectrum_db for view in views], axis=0),
        envelope_spectrum_db=np.mean([view.envelope_spectrum_db for view in views], axis=0),
        map_db=np.mean([view.map_db for view in aligned], axis=0),
        has_reference=all(view.has_reference for view in views),
    )


def cycle_views(
    samples: Floats, sample_rate: float, speed: Speed, *, strokes: int | None
) -> CycleViews | None:
    """The mean over a few cycles at each of up to 24 places in a take, or None if it has no speed."""
    duration_s, turns = len(samples) / sample_rate, revolutions_per_cycle(strokes)
    times = np.arange(min(_SPAN_EVERY_S, duration_s) / 2, duration_s, _SPAN_EVERY_S)
    running = times[np.isfinite(np.interp(times, speed.time_s, speed.rpm))]
    centres = running[:: len(running) // _MOST_SPANS + 1]
    views = []
    for spans in cycle_spans(speed, centres, 0, len(samples), sample_rate, strokes=strokes):
        folded = fold(samples, sample_rate, spans)
        signals = span_spectra(folded.signal)
        envelopes = span_spectra(folded.envelopes - 1).mean(axis=1)
        orders = np.arange(signals.shape[1]) / (2 * spans.cycles * turns)
        views += [
            CycleViews(
                _ORDERS,
                np.interp(_ORDERS, orders, 10 * np.log10(2 * signal + 1e-12)),
                np.interp(_ORDERS, orders, 10 * np.log10(2 * envelope + 1e-12)),
                np.arange(ANGLES) * 360 * turns / ANGLES,
                band_edges_hz(sample_rate),
                20 * np.log10(cycle, dtype=float),
                isinstance(speed, ReferencedSpeed),
            )
            for signal, envelope, cycle in zip(signals, envelopes, folded.mean_envelopes, strict=True)
        ]
    return mean_views(views) if views else None
