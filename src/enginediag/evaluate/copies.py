"""Which recordings get disturbed copies, and which of the copies' windows a fold may use."""

from collections.abc import Mapping, Sequence

import numpy as np

from enginediag.arrays import Columns, Indices
from enginediag.evaluate.dataset import Dataset
from enginediag.evaluate.trials import Member
from enginediag.models.catalog import STURDY
from enginediag.signals.copies import Purpose

Copies = Mapping[int, Columns]  # of one feature of one sensor: a table for each recording that has copies

_MOST_OF_A_STATE = {"novelty": 20, STURDY: 64, "tests": 30}
_GOLDEN = (5**0.5 - 1) / 2


def copied_rows(labels: Sequence[str], member: Member, purpose: Purpose) -> list[int]:
    """Evenly spread over each state's rows. A row added at the end replaces one at most."""
    by_state: dict[str, list[int]] = {}
    for row, label in enumerate(labels):
        by_state.setdefault(label, []).append(row)
    most = _MOST_OF_A_STATE.get("tests" if purpose == "tests" else member.classifier, 0)
    return sorted(
        rows[place]
        for rows in by_state.values()
        for place in np.argsort(np.arange(len(rows)) * _GOLDEN % 1)[:most]
    )


def within(copies: Copies, data: Dataset, windows: Indices) -> dict[int, Columns]:
    """The copies of the given windows, and of no others."""
    found = {}
    for recording, own in data.by_recording(windows):
        if recording in copies:
            table = copies[recording]
            kept = np.isin(table["number"], data.number[windows[own]])
            if kept.any():
                found[recording] = {name: values[kept] for name, values in table.items()}
    return found
