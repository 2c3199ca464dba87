"""Finds recordings that share a stretch of sound, from their marks."""

from collections.abc import Sequence

import numpy as np

from enginediag.arrays import Floats, Indices
from enginediag.evaluate.leaks.marks import Bits, likeness
from enginediag.evaluate.leaks.spectra import Signature

# Takes of a machine that repeats itself agree as its own cycles do, but over many marks seldom above this.
CHANCE_LIKENESS = 0.62
MARGIN = 0.3  # on top, for one mark
KEY_STRIDE = 3  # bytes
PAIRS_AT_ONCE = 4096


def copies(signatures: Sequence[Signature]) -> Indices:
    """(2, pairs) of recordings whose marks agree wherever they overlap."""
    steps, bits = (np.concatenate([s[name] for s in signatures]) for name in ("mark_steps", "mark_bits"))
    echoes = np.array([s["echo"] for s in signatures])
    counts = np.array([len(s["mark_steps"]) for s in signatures])
    owner = np.repeat(np.arange(len(counts)), counts)
    anchors = _anchors(bits, owner, np.maximum(echoes, CHANCE_LIKENESS)[owner])
    # All marks on one line, with the recordings too far apart for a shifted one to reach a third.
    line = steps + owner * (2 * steps.max(initial=0) + 10)
    found = [np.empty((2, 0), np.int64)]
    for start in range(0, anchors.shape[1], PAIRS_AT_ONCE):
        part = anchors[:, start : start + PAIRS_AT_ONCE]
        pairs = owner[part]
        room, shared, mean = _overlaps(line, bits, counts, pairs, line[part[1]] - line[part[0]])
        least = np.maximum(echoes[pairs].max(axis=0), CHANCE_LIKENESS + MARGIN / np.sqrt(shared))
        found.append(pairs[:, (3 * shared >= room) & (mean > least)])
    return np.concatenate(found, axis=1)


def _anchors(bits: Bits, owner: Indices, least: Floats) -> Indices:
    """(2, pairs): the two likest marks of each pair of recordings that may be copies."""
    found = []
    for shift in range(0, bits.shape[1], KEY_STRIDE):
        # Sorted from some byte on, like marks are often neighbours. That spares comparing all with all.
        keys = bits.take(range(shift, shift + 8), axis=1, mode="wrap").view(">u8")[:, 0]
        order = np.argsort(keys.astype(np.uint64))
        ordered = bits.take(order, axis=0)
        near = np.flatnonzero(likeness(ordered[1:], ordered[:-1]) > CHANCE_LIKENESS)
        found.append(np.sort([order[near], order[near + 1]], axis=0))
    pairs = np.concatenate(found, axis=1)
    alike = likeness(*bits[pairs])
    kept = np.flatnonzero((owner[pairs[0]] != owner[pairs[1]]) & (alike > least[pairs].max(axis=0)))
    pairs = pairs[:, kept[np.argsort(-alike[kept], kind="stable")]]
    return pairs[
        :, np.unique(owner[pairs[0]] * (owner.max(initial=0) + 1) + owner[pairs[1]], return_index=True)[1]
    ]


def _overlaps(
    line: Floats, bits: Bits, counts: Indices, pairs: Indices, shifts: Floats
) -> tuple[Indices, Indices, Floats]:
    """For each pair so shifted: how many marks could coincide, how many do, and their mean likeness."""
    ends = counts.cumsum()
    starts = ends - counts
    first, second = pairs
    low = np.maximum(line[starts[first]] + shifts, line[starts[second]]) - 1
    high = np.minimum(line[ends[first] - 1] + shifts, line[ends[second] - 1]) + 1
    own_start = np.searchsorted(line, low - shifts)
    own = np.searchsorted(line, high - shifts) - own_start
    room = np.minimum(own, np.searchsorted(line, high) - np.searchsorted(line, low))

    pair = np.repeat(np.arange(len(shifts)), own)
    mark = np.arange(len(pair)) + (own_start - (own.cumsum() - own))[pair]
    wanted = line[mark] + shifts[pair]
    twin = np.searchsorted(line, wanted - 1).clip(max=len(line) - 1)
    hit = abs(line[twin] - wanted) < 1
    shared = np.bincount(pair[hit])
    return room, shared, np.bincount(pair[hit], likeness(bits[mark[hit]], bits[twin[hit]])) / shared
