"""Which recordings get disturbed copies, and which of the copies' windows a fold may use."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from enginediag.arrays import Columns, Indices
from enginediag.evaluate.dataset import Dataset
from enginediag.evaluate.survey import Survey
from enginediag.evaluate.trials import Member
from enginediag.models.catalog import STURDY
from enginediag.signals.copies import Purpose

Copies = Mapping[int, Columns]  # of one feature of one sensor: a table for each recording that has copies

_MOST_OF_A_STATE = {"novelty": 20, STURDY: 32, "tests": 20}


def copied_rows(survey: Survey, member: Member, purpose: Purpose) -> list[int]:
    """The recordings that get copies, up to a limit for each state.

    They are picked by their digests, so adding a recording changes at most one pick. For tests, every
    sensor uses the first sensor's picks.
    """
    outlines = next(iter(survey.outlines.values())) if purpose == "tests" else survey.outlines[member.sensor]
    most = _MOST_OF_A_STATE.get("tests" if purpose == "tests" else member.classifier, 0)
    by_state = defaultdict(list)
    for row in sorted(range(len(outlines)), key=lambda row: outlines[row].digest):
        by_state[survey.rows[row].label].append(row)
    return sorted(row for rows in by_state.values() for row in rows[:most])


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
