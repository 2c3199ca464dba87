"""Finds clips of one take by their sound alone, which works across gaps between them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

import numpy as np

from enginediag.arrays import Indices, Singles
from enginediag.evaluate.leaks.likeness import Sounds

FARTHEST_CLIPS = 4.0
ONE_SOUND = 2.0
# Ties too many for luck: in a project that is mostly families, and in one cell of any other.
PROJECT_TIES, CELL_TIES = 4, 12


class _Demands(NamedTuple):
    gap: float  # how many times farther the other recordings are
    share: float  # of a cell's recordings that are in families


TO_SHOW_CUTS, ONCE_SHOWN = _Demands(2.5, 0.9), _Demands(1.4, 2 / 3)


@dataclass
class _Branch:
    members: list[int]
    height: float = 1.0
    families: list[list[int]] = field(default_factory=list)
    clearness: float = 0.0

    def close(self, distance: float, least_gap: float) -> None:
        """It is one family if that is clearer than the families within it."""
        gap = distance / self.height
        if len(self.members) > 1 and self.height <= FARTHEST_CLIPS and gap >= least_gap:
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


def _tree(sounds: Sounds, least_gap: float) -> _Branch:
    """Single linkage, nearest first."""
    first, second = _spanning_tree(sounds.distances())
    lengths = sounds.broad_distances(first, second)
    branches = [_Branch([member]) for member in range(len(sounds.rows))]
    for edge in np.argsort(lengths, kind="stable"):
        small, large = sorted((branches[first[edge]], branches[second[edge]]), key=lambda b: len(b.members))
        small.close(lengths[edge], least_gap)
        large.close(lengths[edge], least_gap)
        large.members += small.members
        large.families += small.families
        large.clearness += small.clearness
        large.height = max(1.0, lengths[edge])
        for member in small.members:
            branches[member] = large
    return branches[0]


def _ties(found: Sequence[Indices]) -> int:
    return sum(len(family) - 1 for family in found)


def families(cells: Sequence[Sounds], known_cut: bool) -> list[Indices]:
    """Sets of recordings that differ about as little as their own halves do, and clearly more from the rest.

    Separate takes may be alike by chance, so the demands are high until the project is known to hold clips.
    """
    clear = [] if known_cut else _families(cells, TO_SHOW_CUTS)
    return (_families(cells, ONCE_SHOWN) or clear) if known_cut or clear else []


def _families(cells: Sequence[Sounds], demands: _Demands) -> list[Indices]:
    split, whole = [], []
    for sounds in cells:
        tree = _tree(sounds, demands.gap)
        if len(tree.families) > 1 and sum(map(len, tree.families)) >= demands.share * len(sounds.rows):
            split.append([np.sort(sounds.rows[family]) for family in tree.families])
        elif tree.height <= ONE_SOUND:
            whole.append(np.sort(sounds.rows))
    found = list(chain(*split))
    if 2 * sum(map(len, found)) < sum(len(sounds.rows) for sounds in cells) or _ties(found) < PROJECT_TIES:
        return list(chain(*(cell for cell in split if _ties(cell) >= CELL_TIES)))
    # A cell of one sound may be honest repeats. It counts as clips only where the others are cut likewise.
    largest = max(map(len, found))
    return found + [rows for rows in whole if len(rows) <= largest]
