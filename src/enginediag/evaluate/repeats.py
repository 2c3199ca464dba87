"""Finds the same data listed twice, which would leak from training into testing."""

import hashlib
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

BLOCK = 4096
SNIPPET = 48
LEVELS = 4096


def landmarks(samples: NDArray[np.float64]) -> list[int]:
    """Hashes of the waveform's shape after each block's peak. A trimmed or rescaled copy shares most."""
    peaks = samples[: len(samples) // BLOCK * BLOCK].reshape(-1, BLOCK).argmax(axis=1)
    peaks += BLOCK * np.arange(len(peaks))
    marks = set()
    for snippet in samples[peaks[peaks + SNIPPET <= len(samples), None] + np.arange(SNIPPET)]:
        # Flat, clipped or stepped stretches look alike in unrelated recordings.
        if len(set(snippet.tolist())) > SNIPPET // 2:
            shape = np.rint((snippet - snippet.min()) / np.ptp(snippet) * LEVELS).astype(np.int16)
            marks.add(int.from_bytes(hashlib.blake2b(shape.tobytes(), digest_size=7).digest()))
    return sorted(marks)


def first_repeat(digests: Sequence[str], marks: Sequence[list[int]]) -> tuple[int, int] | None:
    """The first two recordings that hold the same samples, in whole or in part."""
    owners: dict[int | str, int] = {}
    for row, (digest, own) in enumerate(zip(digests, marks, strict=True)):
        if owners.setdefault(digest, row) != row:
            return owners[digest], row
        shared = Counter(owners.setdefault(mark, row) for mark in own)
        for other, count in shared.items():
            if other != row and count >= 2:
                return other, row
    return None
