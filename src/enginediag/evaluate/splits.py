"""Which windows each fold trains on and which it is tested on."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from enginediag.arrays import Indices, Mask
from enginediag.errors import InputError, refuse_all, suggest
from enginediag.evaluate.dataset import Dataset, Labelled, number
from enginediag.io.manifest import Entry
from enginediag.settings.project import EvaluationSettings

OPTIMISTIC = ("time", "window")


@dataclass(frozen=True)
class Fold:
    train: Indices
    test: Indices


def automatic_split(rows: Sequence[Labelled]) -> str:
    cells = {(row.label, row.columns["condition"], row.take) for row in rows}
    takes_of_state = Counter(label for label, _ in {(label, take) for label, _, take in cells})
    takes_of_cell = Counter((label, condition) for label, condition, _ in cells)
    repeated = {label for (label, _), count in takes_of_cell.items() if count > 1}
    conditions_of_state = Counter(label for label, _ in takes_of_cell)

    def testable(counts: Counter[str]) -> bool:
        return sum(count > 1 for count in counts.values()) >= min(2, len(counts))

    filled = all(condition for _, condition in takes_of_cell)
    if filled and testable(conditions_of_state) and 2 * len(repeated) < len(takes_of_state):
        return "condition"
    return "recording" if testable(takes_of_state) else "time"


def check_split(split: str, entries: Sequence[Entry]) -> None:
    """A split that names a column needs it filled."""
    name, builtin = split.strip().lower(), ["auto", "recording", *OPTIMISTIC]
    if name in builtin:
        return
    stand_in = "rpm" if name == "condition" else name
    columns = sorted({column for entry in entries for column in entry.columns})
    if name not in columns and stand_in not in columns:
        raise InputError(
            f"evaluation.split '{split}' is neither a split nor a column of the manifest. "
            + suggest(name, [*builtin, *columns])
        )
    refuse_all(
        f"{entry.name}: the split needs its '{name}'. Fill that column of the manifest."
        for entry in entries
        if not (entry.columns.get(name) or entry.columns.get(stand_in))
    )


def resolve_split(split: str, rows: Sequence[Labelled]) -> str:
    name = split.strip().lower()
    return automatic_split(rows) if name == "auto" else name


def held_together(data: Dataset, split: str, settings: EvaluationSettings) -> Indices:
    """For each window, the unit that it is held out with."""
    if split == "window":
        return np.arange(len(data.recording))
    if split == "time":
        if settings.holdout:
            return 2 * data.recording + (data.place > 1 - settings.holdout)
        return settings.folds * data.recording + (data.place * settings.folds).astype(int)
    if split == "recording":
        return data.take[data.recording]
    return number([row.columns[split] for row in data.rows])[data.recording]


def _deal_windows(data: Dataset, used: Mask, settings: EvaluationSettings, seed: int) -> Indices:
    fold = np.full(len(used), -1)
    for state in range(len(data.states)):
        windows = np.random.default_rng([seed, state]).permutation(
            np.flatnonzero(used & (data.window_state == state))
        )
        if settings.holdout:
            fold[windows[: max(1, round(settings.holdout * len(windows)))]] = 0
        else:
            fold[windows] = np.arange(len(windows)) % settings.folds
    return fold


def _deal_units(data: Dataset, units: Indices, settings: EvaluationSettings, seed: int) -> Indices:
    """Whole units to folds, evenly by state and then by condition. It looks at recordings, never at
    windows, so features with different windows hold out the same takes."""
    unit_of = np.zeros(len(data.rows), np.int64)
    unit_of[data.recording] = units
    has_state, has_condition = (
        np.zeros((units.max() + 1, v.max() + 1), int) for v in (data.state, data.condition)
    )
    has_state[unit_of, data.state] = has_condition[unit_of, data.condition] = 1
    per_state = has_state.sum(axis=0)
    # A unit stays in training when each of its states occurs nowhere else.
    movable = np.flatnonzero(has_state @ (per_state > 1))
    order = np.random.default_rng(seed).permutation(movable)
    cells = has_condition.argmax(axis=1), has_state.argmax(axis=1), -has_state.sum(axis=1)
    fold = np.full(len(has_state), -1)
    if settings.holdout:
        room = np.clip(np.rint(settings.holdout * per_state), 1, np.maximum(per_state - 1, 1))
        for unit in order:
            if (has_state[unit] <= room).all():
                fold[unit], room = 0, room - has_state[unit]
        return fold[units]
    count = min(settings.folds, per_state.max())
    states, conditions = (np.zeros((count, has.shape[1]), int) for has in (has_state, has_condition))
    for unit in order[np.lexsort([key[order] for key in cells])]:
        fold[unit] = np.lexsort(
            (states.sum(axis=1), conditions @ has_condition[unit], states @ has_state[unit])
        )[0]
        states[fold[unit]] += has_state[unit]
        conditions[fold[unit]] += has_condition[unit]
    return fold[units]


def make_folds(
    data: Dataset, units: Indices, split: str, settings: EvaluationSettings, seed: int
) -> list[Fold]:
    used = data.capped(settings.windows_per_state)
    if split == "window":
        assigned = _deal_windows(data, used, settings, seed)
    elif split == "time":
        assigned = units % 2 - 1 if settings.holdout else units % settings.folds
    else:
        assigned = _deal_units(data, units, settings, seed)
    folds, state = [], data.window_state
    for fold in range(assigned.max() + 1):
        test = assigned == fold
        train = used & ~test
        if split == "time":  # the gap: a block's neighbours are left out of training
            adjacent = np.diff(data.recording) == 0
            train[1:] &= ~(test[:-1] & adjacent)
            train[:-1] &= ~(test[1:] & adjacent)
        trained = np.unique(state[train])
        test &= used & np.isin(state, trained)
        if test.any() and len(trained) >= min(2, len(data.states)):
            folds.append(Fold(np.flatnonzero(train), np.flatnonzero(test)))
    if not folds:
        remedy = "Record longer takes" if split in OPTIMISTIC else "Record each state in a second one"
        raise InputError(
            f"The '{split}' split leaves nothing to test on: no state can be both trained on and held out. "
            f"{remedy}, or set another evaluation.split in config.yaml."
        )
    return folds
