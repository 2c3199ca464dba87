"""What an engine's cycle looks like, in terms that need no reference for its angle."""

import numpy as np
from scipy import fft

from enginediag.arrays import Singles
from enginediag.features.orders.folding import ANGLES, Folded
from enginediag.features.orders.names import (
    ARC_PARTS,
    EVEN_PARTS,
    HARMONICS,
    NEIGHBOURS,
    VARIATION_FROM_HARMONIC,
)
from enginediag.signals.envelopes import running_mean

_LOUDNESS_HARMONICS = (1, 25)
_TIMING_HARMONICS = (33, 105)  # high enough that a shift of a few degrees turns them by a radian


def cycle_features(folded: Folded, sharp_power: Singles) -> Singles:
    """The columns `CYCLE_NAMES`, all in log amplitude."""
    power = folded.power
    levels = power.mean(axis=(2, 3))
    variation = fft.rfft(power / levels[..., None, None], norm="forward").var(axis=2, ddof=1)
    patterns = np.hstack([folded.mean_envelopes, folded.signal.mean(axis=1, keepdims=True)])
    # A weak firing slows the crank, which puts every later blow out of step, whatever its loudness.
    sharp = np.log(sharp_power).mean(axis=1, keepdims=True)
    onsets = (sharp - np.roll(sharp, 2, axis=2)).clip(0)
    groups = (
        _harmonics(folded.signal),
        *_unevenness(patterns, *_LOUDNESS_HARMONICS),
        *_unevenness(onsets, *_TIMING_HARMONICS),
        _log(levels) - _log(levels).mean(axis=1, keepdims=True),
        _log(np.add.reduceat(variation, VARIATION_FROM_HARMONIC, axis=2)),
        *(_extreme_arcs(folded.mean_envelopes[:, 2:], parts) for parts in ARC_PARTS),
    )
    return np.hstack([group.reshape(len(power), -1) for group in groups])


def repeated_share(folded: Folded, cycles: int = 1) -> Singles:
    """(spans, 1): how much of the envelopes' movement comes again after so many cycles."""
    spans, bands, count, _ = folded.envelopes.shape
    periods = folded.envelopes[:, :, : count - count % cycles].reshape(spans, bands, count // cycles, -1)
    shares = periods.mean(axis=2).var(axis=2) / (periods.var(axis=(2, 3)) + 1e-4)
    return shares.mean(axis=1, keepdims=True)


def _log(power: Singles) -> Singles:
    return np.log(power + 1e-7) / 2


def _harmonics(signal: Singles) -> Singles:
    """Resonances colour a harmonic differently at each speed, but they colour its neighbours alike."""
    levels = np.log(np.mean(np.abs(fft.rfft(signal, norm="forward")[..., 1:]) ** 2, axis=1) + 1e-9) / 2
    return np.hstack([(levels - running_mean(levels, reach))[:, :HARMONICS] for reach in NEIGHBOURS])


def _unevenness(patterns: Singles, first: int, stop: int) -> list[Singles]:
    """What differs between equal parts of the cycle, such as its firings, against what they share."""
    power = np.abs(fft.rfft(patterns)[..., first:stop]) ** 2
    power /= power.sum(axis=2, keepdims=True) + 1e-30
    shared = [power[..., -first % parts :: parts].sum(axis=2) for parts in EVEN_PARTS]
    return [_log((1.0001 - share) / (share + 1e-4)) for share in shared]


def _extreme_arcs(envelopes: Singles, parts: int) -> Singles:
    """The quietest and loudest such part of the cycle. A missing blow is quiet in many bands at once."""
    width = ANGLES // parts
    sums = np.cumsum(np.concatenate([envelopes, envelopes[..., :width]], axis=2) ** 2, axis=2)
    levels = _log((sums[..., width:] - sums[..., :-width]) / width).mean(axis=1)
    return np.stack([levels.min(axis=1), levels.max(axis=1)], axis=1)
