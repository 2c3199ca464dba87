"""Finds recordings that are one take, and must therefore be held out together."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from enginediag.arrays import Indices
from enginediag.evaluate.leaks.copies import copies
from enginediag.evaluate.leaks.families import families
from enginediag.evaluate.leaks.joins import joins
from enginediag.evaluate.leaks.likeness import Sounds
from enginediag.evaluate.leaks.spectra import Signature
from enginediag.signals.take import RATE_TOLERANCE

CUT_SHARE = 0.2  # joins for each recording, in a project that comes in clips

Kind = Literal["copy", "consecutive", "alike"]


class Link(NamedTuple):
    """Places in the list of signatures. Of consecutive clips, `first` is the earlier."""

    first: int
    second: int
    kind: Kind


def same_take(signatures: Sequence[Signature], cells: Sequence[Hashable | None] | None = None) -> list[Link]:
    """Pairs that share sound, that run on into each other, or that sound like clips of one take.

    `cells` says what each recording is declared to be, such as its label and condition. Clips with gaps
    between them are found only within a cell, and not where it is None.
    """
    if len(signatures) < 2:
        return []
    by_rate = _by_rate(signatures)
    links = [Link(first, second, "copy") for first, second in copies(signatures).T.tolist()]
    batches = [sounds for rows in by_rate for sounds in Sounds.batches(signatures, rows)]
    joined = joins(signatures, batches).T.tolist()
    links += [Link(first, second, "consecutive") for first, second in joined]
    if cells is not None:
        batches = [sounds for rows in _by_cell(by_rate, cells) for sounds in Sounds.batches(signatures, rows)]
        found = families(batches, known_cut=len(joined) >= CUT_SHARE * len(signatures))
        links += [Link(*pair, "alike") for family in found for pair in pairwise(family.tolist())]
    # A pair is given once, under the surest kind.
    return sorted({frozenset(link[:2]): link for link in reversed(links)}.values())


def _by_rate(signatures: Sequence[Signature]) -> list[Indices]:
    rates = np.log([s["sample_rate"] for s in signatures])
    order = np.argsort(rates, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(rates[order]) > RATE_TOLERANCE) + 1)


def _by_cell(by_rate: list[Indices], cells: Sequence[Hashable | None]) -> list[Indices]:
    members = defaultdict(list)
    for rate, rows in enumerate(by_rate):
        for row in rows:
            if cells[row] is not None:
                members[rate, cells[row]].append(row)
    return [np.array(rows) for rows in members.values()]
