"""How alike recordings sound, measured against how much each differs from itself."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from enginediag.arrays import Floats, Indices, Singles
from enginediag.evaluate.leaks.spectra import Signature, centred, mean_power

FRAME_S = 0.25
MOST_FRAMES = 12  # at each end
BANDS = 384
BATCH = 2048  # so many recordings are compared all with all
IGNORED_BANDS = BANDS // 10
SAME_PEAK = 1.01


def profile(samples: Floats, sample_rate: float) -> Signature:
    """The start's and the end's log spectra, their loudness apart, and the peak."""
    size = max(round(FRAME_S * sample_rate), 4 * BANDS)
    length = max(1, min(len(samples) // 2, MOST_FRAMES * size))
    # Bands widen with frequency, as the harmonics of a wandering speed do.
    edges = np.arange(BANDS + 1)
    edges = 1 + edges + np.rint((0.45 * size - BANDS) * (edges / BANDS) ** 3).astype(int)
    parts = samples[:length], samples[-length:]
    powers = [mean_power(centred(part), min(length, size), size) for part in parts]
    levels = np.log(np.add.reduceat(powers, edges, axis=1)[:, :-1] / np.diff(edges) + 1e-12)
    return {
        "levels": (levels - levels.mean(axis=1, keepdims=True)).astype(np.float16),
        "loudness": np.log([[part.var() or 1.0] for part in parts]),
        "peak": np.array(max(samples.max(), -samples.min())),
    }


@dataclass(frozen=True)
class Sounds:
    """Recordings of one rate. Each band counts by how steady it is within them."""

    rows: Indices
    spectra: Singles
    scatter: Singles  # each recording's own, by band

    @classmethod
    def batches(cls, signatures: Sequence[Signature], rows: Indices) -> Iterator["Sounds"]:
        levels, loudness, peaks = (
            np.array([signatures[row][name] for row in rows]) for name in ("levels", "loudness", "peak")
        )
        # Clips that were each scaled to one peak no longer have their take's loudness.
        normalised = peaks.max() <= SAME_PEAK * peaks.min()
        start, end = (levels + (not normalised) * loudness.astype(np.float32)).swapaxes(0, 1)
        scatter = ((start - end) / 2) ** 2 + np.float32(1e-6)
        usual = scatter.mean(axis=0)
        return cls(rows, (start + end) / 2 / np.sqrt(usual), scatter / usual)._halved()

    def _halved(self) -> Iterator["Sounds"]:
        """Cut across the direction in which they differ most, so that like ones mostly stay together."""
        if len(self.rows) <= BATCH:
            yield self
            return
        spread = self.spectra - self.spectra.mean(axis=0)
        order = np.argsort(spread @ np.linalg.eigh(spread.T @ spread).eigenvectors[:, -1], kind="stable")
        for half in np.array_split(order, 2):
            yield from Sounds(self.rows[half], self.spectra[half], self.scatter[half])._halved()

    def distances(self) -> Singles:
        """All with all. Two clips of a steady take are about 1 apart."""
        spread = self.spectra - self.spectra.mean(axis=0)
        squares, own = (spread**2).sum(axis=1), self.scatter.sum(axis=1)
        return (squares[:, None] + squares - 2 * spread @ spread.T) / (own[:, None] + own)

    def broad_distances(self, first: Indices, second: Indices) -> Floats:
        """Without the bands that differ most: a few tones apart, two takes of a steady hum are one sound."""
        between = np.sort((self.spectra[first] - self.spectra[second]) ** 2)[:, :-IGNORED_BANDS].sum(axis=1)
        own = np.sort(self.scatter)[:, :-IGNORED_BANDS].sum(axis=1)
        return between / (own[first] + own[second])
