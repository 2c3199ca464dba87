"""How alike recordings sound, measured against how much each differs from itself."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from enginediag.arrays import Floats, Indices, Singles
from enginediag.evaluate.leaks.spectra import Signature, centred, mean_power

FRAME_S = 0.25
MOST_FRAMES = 12  # at each end
BANDS = 384
BATCH = 2048  # so many recordings are compared all with all
# A distance of 1 is what two clips of a steady take have between them.
FARTHEST_CLIPS = 4.0
ONE_SOUND = 2.0
LEAST_GAP = 1.4
FAMILY_SHARE = 2 / 3
IGNORED_BANDS = BANDS // 10


def profile(samples: Floats, sample_rate: float) -> Signature:
    """The log spectra of the start and of the end, whatever the gain."""
    size = max(round(FRAME_S * sample_rate), 4 * BANDS)
    length = max(1, min(len(samples) // 2, MOST_FRAMES * size))
    # Bands widen with frequency, as the harmonics of a wandering speed do.
    edges = np.arange(BANDS + 1)
    edges = 1 + edges + np.rint((0.45 * size - BANDS) * (edges / BANDS) ** 3).astype(int)
    powers = [
        mean_power(centred(end), min(length, size), size) for end in (samples[:length], samples[-length:])
    ]
    levels = np.log(np.add.reduceat(powers, edges, axis=1)[:, :-1] / np.diff(edges) + 1e-12)
    return {"levels": (levels - levels.mean(axis=1, keepdims=True)).astype(np.float16)}


@dataclass(frozen=True)
class Sounds:
    """Recordings of one rate. Each band counts by how steady it is within them."""

    rows: Indices
    spectra: Singles
    scatter: Singles  # each recording's own, by band

    @classmethod
    def batches(cls, signatures: Sequence[Signature], rows: Indices) -> Iterator["Sounds"]:
        start, end = np.stack([signatures[row]["levels"] for row in rows], axis=1).astype(np.float32)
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
        spread = self.spectra - self.spectra.mean(axis=0)
        squares, own = (spread**2).sum(axis=1), self.scatter.sum(axis=1)
        return (squares[:, None] + squares - 2 * spread @ spread.T) / (own[:, None] + own)

    def broad_distances(self, first: Indices, second: Indices) -> Floats:
        """Without the bands that differ most: a few tones apart, two takes of a steady hum are one sound."""
        between = np.sort((self.spectra[first] - self.spectra[second]) ** 2)[:, :-IGNORED_BANDS].sum(axis=1)
        own = np.sort(self.scatter)[:, :-IGNORED_BANDS].sum(axis=1)
        return between / (own[first] + own[second])


@dataclass
class _Branch:
    members: list[int]
    height: float = 1.0
    families: list[list[int]] = field(default_factory=list)
    clearness: float = 0.0

    def close(self, distance: float) -> None:
        """It is one family if that is clearer than the families within it."""
        gap = distance / self.height
        if len(self.members) > 1 and self.height <= FARTHEST_CLIPS and gap >= LEAST_GAP:
            clearness = len(self.members) * math.log(gap)
            if clearness > self.clearness:
                self.families, self.clearness = [self.members.copy()], clearness


def _spanning_tree(distances: Singles) -> tuple[Indices, Indices]:
    """Prim's: the shortest edges that join all."""
    count = len(distances)
    parents, reach, outside = np.zeros(count, np.int64), np.full(count, np.inf), np.ones(count, bool)
    newest = 0
    for _ in range(count - 1):
        outside[newest], reach[newest] = False, np.inf
        closer = outside & (distances[newest] < reach)
        parents[closer], reach[closer] = newest, distances[newest, closer]
        newest = int(reach.argmin())
    return np.arange(1, count), parents[1:]


def _tree(sounds: Sounds) -> _Branch:
    first, second = _spanning_tree(sounds.distances())
    lengths = sounds.broad_distances(first, second)
    branches = [_Branch([member]) for member in range(len(sounds.rows))]
    for edge in np.argsort(lengths, kind="stable"):
        small, large = sorted((branches[first[edge]], branches[second[edge]]), key=lambda b: len(b.members))
        small.close(lengths[edge])
        large.close(lengths[edge])
        large.members += small.members
        large.families += small.families
        large.clearness += small.clearness
        large.height = max(1.0, lengths[edge])
        for member in small.members:
            branches[member] = large
    return branches[0]


def families(cells: Sequence[Sounds]) -> list[Indices]:
    """Sets of recordings that differ about as little as their own halves do, and clearly more from the rest.

    Any two takes may be alike by chance, so a cell has none unless several hold most of its recordings.
    """
    found, whole = [], []
    for sounds in cells:
        tree = _tree(sounds)
        if len(tree.families) > 1 and sum(map(len, tree.families)) >= FAMILY_SHARE * len(sounds.rows):
            found += [np.sort(sounds.rows[family]) for family in tree.families]
        elif tree.height <= ONE_SOUND:
            whole.append(np.sort(sounds.rows))
    # A cell of one sound may be honest repeats. It counts as clips only where the others are cut likewise.
    if sum(map(len, found)) >= FAMILY_SHARE * sum(len(sounds.rows) for sounds in cells):
        largest = max(map(len, found), default=0)
        found += [rows for rows in whole if len(rows) <= largest]
    return found
