"""Finds columns of the manifest and properties of the files that give the label away."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from enginediag.arrays import Floats, Indices, Mask
from enginediag.evaluate.leaks import properties as file
from enginediag.evaluate.leaks.columns import amounts, category, role
from enginediag.evaluate.leaks.separation import Separation, by_category, by_threshold
from enginediag.grouping import numbered

WITHIN_TAKES = ("time", "window")  # splits that test on the takes that they train on
CHANCE = 0.1  # of a perfect separation by any of the columns
CHANCE_IF_IMPERFECT = 0.02
FEW_COLUMNS = 3
LEAST_RATIO = 1.03
SHOWN = 3
# For each measured property: its unit, and the least ratio between states that matters.
MEASURES = {
    file.RATE: (" Hz", 1.01),
    file.STEP: ("", 1.9),
    file.BANDWIDTH: (" Hz", 1.15),
    file.LENGTH: (" s", 1.25),
    file.CLIPPING: ("", 10.0),
    file.SILENCE: ("", 10.0),
}
SAME_CHAIN = "Record every state with the same recorder and settings, and export them all alike."
REMEDIES = {
    **dict.fromkeys([file.RATE, file.BANDWIDTH], f"{SAME_CHAIN} Resampling does not remove the difference."),
    **dict.fromkeys([file.FORMAT, file.SAMPLE_FORMAT, file.STEP], SAME_CHAIN),
    file.LENGTH: "If the states were recorded alike, trim the takes to like lengths with start_s and end_s.",
    file.CLIPPING: "Record every state again with so little gain that none clips.",
    file.SILENCE: "Trim the silence off with start_s and end_s, or record the takes again.",
}


@dataclass(frozen=True)
class Confound:
    name: str
    sentence: str
    remedy: str


@dataclass(frozen=True)
class _Property:
    name: str
    cells: Sequence[str | float]
    categories: Indices | None
    series: list[Floats]
    known_cause: bool  # it changes the sound, so a separation misleads a model even if chance made it


@dataclass(frozen=True)
class _Design:
    """One entry a recording. Each take weighs 1 in each of its states."""

    states: list[str]
    state: Indices
    take: Indices
    unit: Indices
    weights: Floats
    held_out_by: str


def confounds(
    labels: Sequence[str],
    takes: Indices,
    properties: Mapping[str, Sequence[str | float]],
    held_out_by: str,
    *,
    ignored: Collection[str] = (),
) -> list[Confound]:
    """What tells the states apart as well as a fault would, with one entry a recording in every argument.

    `held_out_by` is the split's name, and `ignored` lists columns that only describe the fault.

    >>> speeds = {"condition": ["1400", "1450.0", "1550rpm", "1850", "1950", "2000"]}
    >>> print(confounds(list("AAABBB"), np.arange(6), speeds, "condition")[0].sentence)
    The column 'condition' gives away 'A': it is 1400 to 1550rpm there, and 1850 to 2000 elsewhere.
    """
    states = sorted(set(labels))
    if len(states) < 2:
        return []
    state, take = numbered(labels), numbered(takes)
    cell = numbered(take * len(states) + state)
    unit = _categories(properties[held_out_by]) if held_out_by in properties else take
    if held_out_by in WITHIN_TAKES:
        unit = np.arange(len(take))
    design = _Design(states, state, take, unit, 1 / np.bincount(cell)[cell], held_out_by)
    skipped = {"group", *(name.casefold() for name in ignored)}
    read = [_read(name, cells, labels, take) for name, cells in properties.items() if name not in skipped]
    varying = [found for found in read if found]
    found = [_confound(one, design, len(varying)) for one in varying]
    if "group" in properties and "group" not in ignored:
        found.insert(0, _one_group_a_state(properties["group"], design))
    return [confound for confound in found if confound]


def _categories(cells: Sequence[str | float]) -> Indices:
    spelling = {cell: category(str(cell)) for cell in set(cells)}
    return numbered([spelling[cell] for cell in cells])


def _read(name: str, cells: Sequence[str | float], labels: Sequence[str], take: Indices) -> _Property | None:
    if len(set(cells)) < 2:
        return None
    if name in MEASURES:
        values = np.array(cells, np.float64)
        if values.max() <= values.min() * MEASURES[name][1]:
            return None
        rates = numbered([f"{rate:.3g}" for rate in values]) if name == file.RATE else None
        return _Property(name, cells, rates, [values], name != file.LENGTH)
    if name in REMEDIES:
        return _Property(name, cells, _categories(cells), [], True)
    texts = [str(cell).strip() for cell in cells]
    kind = role(name, texts, labels)
    if kind == "harmless":
        return None
    series = amounts(texts, kind)
    if kind == "unknown":
        series = [values for values in series if not _counts_up(values, take.max() + 1)]
    return _Property(name, texts, _categories(texts), series, kind in ("operation", "equipment"))


def _counts_up(values: Floats, takes: int) -> bool:
    """A number for each take or file, mostly one more than the last."""
    distinct = np.unique(values)
    return len(distinct) >= takes and np.mean(np.diff(distinct) == 1) > 0.5


def _sides(found: _Property, design: _Design) -> Iterator[Mask]:
    """The sets of states worth trying: each alone, and those that the property puts together."""
    count = len(design.states)
    sets = [np.arange(count) == state for state in range(count)]
    for values in found.series:
        known = ~np.isnan(values)
        sums, sizes = (np.bincount(design.state[known], w, count) for w in (values[known], None))
        means = sums / sizes.clip(1)
        sets += [means <= mean for mean in means]
    if found.categories is not None:
        usual = np.array([np.bincount(found.categories[design.state == s]).argmax() for s in range(count)])
        sets += [usual == value for value in usual]
        sets += [np.isin(usual, found.categories[design.state == state]) for state in range(count)]
    # A state with one take is not tested, unless the split cuts takes.
    least = 0.5 if design.held_out_by in WITHIN_TAKES else 1.5
    for chosen in {chosen.tobytes(): chosen for chosen in (*sets, *(~chosen for chosen in sets))}.values():
        inside = chosen[design.state]
        if min(design.weights[inside].sum(), design.weights[~inside].sum()) > least:
            yield inside


def _usable(found: _Property, values: Indices, design: _Design) -> Mask:
    """A value can be learned only if it occurs on both sides of the split."""
    units = np.bincount(np.unique(design.unit * len(values) + values) % len(values))
    # Conditions in words have no order to check, so states that share none may be slow against fast.
    in_words = found.name == "condition" and not found.series
    if in_words or (found.known_cause and design.held_out_by in WITHIN_TAKES and not found.series):
        return units > 0
    return units > 1


def _confound(found: _Property, design: _Design, columns: int) -> Confound | None:
    ratio = MEASURES.get(found.name, ("", LEAST_RATIO))[1]
    values = found.categories
    usable = None if values is None else _usable(found, values, design)
    tries = columns * (len(design.states) if len(design.states) > 2 else 1)
    telling: list[tuple[Separation, Floats | None]] = []
    for inside in _sides(found, design):
        tried: list[tuple[Separation | None, Floats | None]] = [
            (by_threshold(sign * series, ratio, inside, design.weights), series)
            for series in found.series
            for sign in (1, -1)
        ]
        if values is not None and usable is not None:
            tried.append((by_category(values, usable, inside, design.weights), None))
        telling += [(one, series) for one, series in tried if one and _convinces(one, found, columns, tries)]
    if not telling:
        return None
    best, series = min(telling, key=lambda pair: (not pair[0].perfect, pair[0].inside.sum()))
    return Confound(found.name, _sentence(found, design, best, series), _remedy(found, design, best, series))


def _convinces(one: Separation, found: _Property, columns: int, tries: int) -> bool:
    chance = math.exp(min(one.log_chance, 0)) * (1 - 1e-9)
    if not one.perfect:
        return chance * (1 if found.known_cause else tries) <= CHANCE_IF_IMPERFECT
    if found.known_cause or chance * tries <= CHANCE:
        return True
    # Four takes prove nothing, but one value a side among few columns was hardly drawn by lot.
    sides = set(zip(found.cells, one.inside.tolist(), strict=True))
    return columns <= FEW_COLUMNS and len(sides) == 2 and min(one.inside.sum(), (~one.inside).sum()) > 1


def _listed(texts: Sequence[str], word: str) -> str:
    names = [f"'{text}'" if text else "empty" for text in sorted(set(texts))]
    if len(names) > SHOWN:
        names[SHOWN - 1 :] = [f"{len(names) - SHOWN + 1} others"]
    return f" {word} ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _values(found: _Property, rows: Mask, series: Floats | None) -> str:
    def shown(row: int) -> str:
        cell = found.cells[row]
        return cell if isinstance(cell, str) else f"{float(f'{cell:.3g}'):g}{MEASURES[found.name][0]}"

    if series is None:
        return _listed([shown(row) for row in np.flatnonzero(rows).tolist()], "or")
    kept = np.where(rows, series, np.nan)
    return " to ".join(dict.fromkeys(shown(int(row)) for row in (np.nanargmin(kept), np.nanargmax(kept))))


def _sentence(found: _Property, design: _Design, one: Separation, series: Floats | None) -> str:
    subject = found.name.capitalize() if found.name in REMEDIES else f"The column '{found.name}'"
    states = _listed([design.states[state] for state in np.unique(design.state[one.inside])], "and")
    ours, theirs = (_values(found, rows, series) for rows in (one.marked, ~one.marked))
    if one.perfect:
        return f"{subject} gives away {states}: it is {ours} there, and {theirs} elsewhere."
    return (
        f"{subject} nearly gives away {states}: it is {ours} in {np.sum(one.marked & one.inside)} of "
        f"{one.inside.sum()} such recordings, and in {np.sum(one.marked & ~one.inside)} of the other "
        f"{np.sum(~one.inside)}."
    )


def _remedy(found: _Property, design: _Design, one: Separation, series: Floats | None) -> str:
    if found.name in REMEDIES:
        return REMEDIES[found.name]
    remedy = f"Record every state at the same values of '{found.name}'"
    several = all(len(set(compress(found.cells, rows))) > 1 for rows in (one.marked, ~one.marked))
    if series is None and several and found.name != design.held_out_by:
        remedy += f", or set evaluation.split to '{found.name}'"
    return f"{remedy}. If the column only describes the fault, list it under evaluation.label_columns."


def _one_group_a_state(cells: Sequence[str | float], design: _Design) -> Confound | None:
    """Groups are takes, so they mislead only where the split has to put one on both sides."""
    groups = numbered([str(cell) for cell in cells])
    alone = []
    for state, name in enumerate(design.states):
        rows = np.flatnonzero(design.state == state)
        if (
            len(rows) > 1
            and cells[rows[0]] != ""
            and np.array_equal(np.flatnonzero(groups == groups[rows[0]]), rows)
        ):
            alone.append(name)
    held_whole = design.held_out_by in ("recording", "group")
    if not alone or (held_whole and len(alone) < len(design.states) - 1):
        return None
    return Confound(
        "group",
        f"The column 'group' gives away {_listed(alone, 'and')}: one group holds all of a state's recordings "
        "and no others, so no test can tell the state from the group.",
        "Record each state in a second group. If the files are separate takes, give each its own group.",
    )
