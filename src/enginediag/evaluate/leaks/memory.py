"""What a model keeps of its training recordings, to know them and their copies again."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from enginediag.arrays import Columns
from enginediag.evaluate.leaks.copies import copies
from enginediag.evaluate.leaks.repeats import TELLING

_MARKS = ("mark_steps", "mark_bits")


def remember(recordings: Iterable[Mapping[str, Any]]) -> Columns:
    """From each recording's `fingerprints` and `signature`. No sound can be rebuilt from it."""
    notes = list(recordings)
    signatures = [own["signature"] for own in notes]
    return {
        "fingerprints": np.unique([mark for own in notes for mark in own["fingerprints"]]),
        "counts": np.array([len(own["mark_steps"]) for own in signatures]),
        "echoes": np.array([own["echo"] for own in signatures]),
        **{name: np.concatenate([own[name] for own in signatures]) for name in _MARKS},
    }


def recognised(memory: Columns, recordings: Sequence[Mapping[str, Any]]) -> list[int]:
    """The places of those that hold remembered sound, in whole or in part."""
    if not memory or not recordings:
        return []
    steps, bits = (np.split(memory[name], memory["counts"].cumsum()[:-1]) for name in _MARKS)
    old = [
        dict(zip((*_MARKS, "echo"), own, strict=True))
        for own in zip(steps, bits, memory["echoes"], strict=True)
    ]
    pairs = np.sort(copies([*old, *(own["signature"] for own in recordings)]), axis=0) - len(old)
    found = set(pairs[1, (pairs[0] < 0) & (pairs[1] >= 0)].tolist())
    known = set(memory["fingerprints"].tolist())
    found |= {
        row for row, own in enumerate(recordings) if len(known.intersection(own["fingerprints"])) >= TELLING
    }
    return sorted(found)
