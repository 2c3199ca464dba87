"""One row of order features for each window."""

from dataclasses import replace

import numpy as np
from scipy import fft

from enginediag.arrays import Floats, Singles
from enginediag.features.orders.cycle import cycle_features, repeated_share
from enginediag.features.orders.folding import ANGLES, Folded, fold, fold_sharply
from enginediag.features.orders.names import CRANK_HARMONICS, CRANK_NAMES, CYCLE_NAMES, FEATURE_NAMES
from enginediag.features.orders.shaft import ramp, shaft_features
from enginediag.signals.cycles import Excerpt, Spans, cycle_spans
from enginediag.signals.speed import Speed
from enginediag.signals.tacho import ReferencedSpeed

_ENGINE_SHARE = (0.5, 0.7)  # of `repeated_share`, between which the cycle's columns fade in


def order_features(
    samples: Floats,
    sample_rate: float,
    speed: Speed,
    centres_s: Floats,
    window_s: float,
    *,
    strokes: int | None,
) -> Singles:
    """The `FEATURE_NAMES` of the whole cycles about each centre, and NaN where there is no speed.

    Gain changes nothing. Times count from the first sample. The crank's columns are 0 unless the speed has a
    reference.

    >>> speed = Speed(np.array([0.0, 1.0, 2.0]), np.array([1200.0, 1200.0, np.nan]))
    >>> x = np.random.default_rng(0).normal(size=20000)
    >>> rows = order_features(x, 10000, speed, np.array([0.25, 1.75]), 0.5, strokes=4)
    >>> np.isfinite(rows).mean(axis=1).tolist()
    [1.0, 0.0]
    """
    rows = np.full((len(centres_s), len(FEATURE_NAMES)), np.nan, np.float32)
    for spans in cycle_spans(speed, centres_s, window_s, len(samples), sample_rate, strokes=strokes):
        excerpt = Excerpt.of(samples, sample_rate, spans)
        if strokes is None:
            cycle = _cycle_if_engine(excerpt, spans)
            folded = fold(excerpt, spans, tones=False)
        else:
            folded = fold(excerpt, spans)
            cycle = cycle_features(folded, fold_sharply(excerpt, spans))
        crank = np.zeros((len(cycle), len(CRANK_NAMES)))
        if isinstance(speed, ReferencedSpeed):
            crank = _crank_features(spans)
        rows[spans.rows] = np.hstack([cycle, shaft_features(folded, spans.revolutions_per_cycle), crank])
    return rows


def _cycle_if_engine(excerpt: Excerpt, spans: Spans) -> Singles:
    """The cycle's columns for a machine of unstated kind: 0 unless it knocks as regularly as an engine.

    On any other machine they would identify the machine, and not its fault.
    """
    folded = fold(excerpt, spans)
    if spans.cycles >= 4 and _is_four_stroke(folded):
        spans = replace(spans, cycles=spans.cycles // 2, revolutions_per_cycle=2)
        folded = fold(excerpt, spans)
    shares = ramp(repeated_share(folded), *_ENGINE_SHARE)
    if not shares.any():
        return np.zeros((len(shares), len(CYCLE_NAMES)), np.float32)
    return shares * cycle_features(folded, fold_sharply(excerpt, spans))


def _is_four_stroke(folded: Folded) -> bool:
    """Whether much of what differs from one revolution to the next comes again after two."""
    once, twice = (repeated_share(folded, cycles).mean() for cycles in (1, 2))
    return bool((twice - once) / (1 - once) > 0.25 + 1 / folded.signal.shape[1])


def _crank_features(spans: Spans) -> Floats:
    """Harmonics of the crank's kinetic energy, which a cylinder's work changes alike at any speed."""
    rev_per_s = spans.revolutions_per_cycle / ANGLES / np.diff(spans.times_s(ANGLES))
    energy = (rev_per_s**2).reshape(-1, spans.cycles, ANGLES)
    gain_per_cycle = np.diff(energy.mean(axis=2)).mean(axis=1, keepdims=True)
    swing = energy.mean(axis=1) - gain_per_cycle * np.arange(ANGLES) / ANGLES
    harmonics = fft.rfft(swing, norm="forward")[:, 1 : CRANK_HARMONICS + 1]
    return np.hstack([harmonics.real, -harmonics.imag])
