"""What an engine's cycle looks like, in terms that need no reference for its angle."""

import numpy as np
from scipy import fft

from enginediag.arrays import Singles
from enginediag.features.orders.folding import ANGLES, Folded
from enginediag.features.orders.names import (
    ARC_PARTS,
    EVEN_PARTS,
    HARMONICS,
    LOW_BANDS,
    VARIATION_FROM_HARMONIC,
)
from enginediag.signals.envelopes import running_mean


def cycle_features(folded: Folded) -> Singles:
    """The columns `CYCLE_NAMES`, all in log amplitude."""
    power = folded.power[:, LOW_BANDS:]
    levels = power.mean(axis=(2, 3))
    variation = fft.rfft(power / levels[..., None, None], norm="forward").var(axis=2, ddof=1)
    patterns = np.hstack([folded.mean_envelopes[:, LOW_BANDS:], folded.signal.mean(axis=1, keepdims=True)])
    groups = (
        _harmonics(folded.signal),
        *_unevenness(patterns),
        _log(levels) - _log(levels).mean(axis=1, keepdims=True),
        _log(np.add.reduceat(variation, VARIATION_FROM_HARMONIC, axis=2)),
        *(_extreme_arcs(folded.mean_envelopes, parts) for parts in ARC_PARTS),
    )
    return np.hstack([group.reshape(len(power), -1) for group in groups])


def repeated_share(folded: Folded) -> Singles:
    """(spans, 1): how much of the envelopes' movement is the same in every cycle."""
    shares = folded.mean_envelopes.var(axis=2) / (folded.envelopes.var(axis=(2, 3)) + 1e-4)
    return shares.mean(axis=1, keepdims=True)


def _log(power: Singles) -> Singles:
    return np.log(power + 1e-7) / 2


def _harmonics(signal: Singles) -> Singles:
    """Resonances colour a harmonic differently at each speed, but they colour its neighbours alike."""
    levels = np.log(np.mean(np.abs(fft.rfft(signal, norm="forward")[..., 1:]) ** 2, axis=1) + 1e-9) / 2
    return (levels - running_mean(levels, 2))[:, :HARMONICS]


def _unevenness(patterns: Singles) -> list[Singles]:
    """What differs between equal parts of the cycle, such as its firings, against what they share."""
    power = np.abs(fft.rfft(patterns)[..., 1:]) ** 2
    power /= power.sum(axis=2, keepdims=True) + 1e-30
    shared = [power[..., parts - 1 :: parts].sum(axis=2) for parts in EVEN_PARTS]
    return [_log((1.0001 - share) / (share + 1e-4)) for share in shared]


def _extreme_arcs(envelopes: Singles, parts: int) -> Singles:
    """The quietest and loudest such part of the cycle. A missing blow is quiet in many bands at once."""
    width = ANGLES // parts
    sums = np.cumsum(np.concatenate([envelopes, envelopes[..., :width]], axis=2) ** 2, axis=2)
    levels = _log((sums[..., width:] - sums[..., :-width]) / width)
    halves = levels.reshape(len(levels), 2, -1, ANGLES).mean(axis=2)
    return np.stack([halves.min(axis=2), halves.max(axis=2)], axis=2)
