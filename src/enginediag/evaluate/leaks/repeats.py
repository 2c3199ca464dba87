"""Finds the same data listed twice, which would leak from training into testing."""

import hashlib
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from enginediag.arrays import Floats

BLOCK = 4096
SNIPPET = 48
LEVELS = 4096
TELLING = 2  # so many shared fingerprints are no accident


def _hash(values: NDArray[np.generic]) -> int:
    return int.from_bytes(hashlib.sha256(np.ascontiguousarray(values).data).digest()[:7])


def fingerprints(samples: Floats) -> list[int]:
    """Two hashes of the whole, and one of the waveform's shape after each block's peak.

    An exact copy shares all, and a trimmed or rescaled one shares most.
    """
    peaks = samples[: len(samples) // BLOCK * BLOCK].reshape(-1, BLOCK).argmax(axis=1)
    peaks += BLOCK * np.arange(len(peaks))
    whole = _hash(samples)
    marks = {whole, whole + 1}
    for snippet in samples[peaks[peaks + SNIPPET <= len(samples), None] + np.arange(SNIPPET)]:
        # Flat, clipped or stepped stretches look alike in unrelated recordings.
        if len(set(snippet.tolist())) > SNIPPET // 2:
            shape = np.rint((snippet - snippet.min()) / np.ptp(snippet) * LEVELS).astype(np.int16)
            marks.add(_hash(shape))
    return sorted(marks)


def first_repeat(marks: Sequence[list[int]]) -> tuple[int, int] | None:
    """The first two recordings that hold the same samples, in whole or in part, by their fingerprints."""
    owners: dict[int, int] = {}
    for row, own in enumerate(marks):
        shared = Counter(owners.setdefault(mark, row) for mark in own)
        for other, count in shared.items():
            if other != row and count >= TELLING:
                return other, row
    return None
