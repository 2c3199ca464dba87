"""A dataset cut into folds, with what each fold's training may know."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from enginediag.arrays import Indices, Mask
from enginediag.evaluate.dataset import Dataset
from enginediag.evaluate.splits import (
    OPTIMISTIC,
    Fold,
    automatic_split,
    held_together,
    make_folds,
    resolve_split,
)
from enginediag.grouping import numbered
from enginediag.models.base import TrainingSet
from enginediag.settings.project import EvaluationSettings

FINAL = "final"  # the fold that trains on everything and tests nothing


@dataclass(frozen=True)
class Folds:
    data: Dataset
    split: str
    units: Indices  # what each window is held out with
    tested: dict[str, Fold]  # fold1, fold2 and so on
    final: Fold

    @classmethod
    def of(cls, data: Dataset, settings: EvaluationSettings, seed: int) -> "Folds":
        split = resolve_split(settings.split, data.rows)
        units = held_together(data, split, settings)
        folds = enumerate(make_folds(data, units, split, settings, seed), start=1)
        final = Fold(np.flatnonzero(data.capped(settings.windows_per_state)), np.zeros(0, np.int64))
        return cls(data, split, units, {f"fold{number}": fold for number, fold in folds}, final)

    @property
    def all(self) -> dict[str, Fold]:
        return self.tested | {FINAL: self.final}

    @cached_property
    def described(self) -> dict[str, Any]:
        """The split, and whether it is optimistic. A column split is too if it puts one run on both sides."""
        runs = self.data.run[self.data.recording]
        parted = any(np.intersect1d(runs[fold.train], runs[fold.test]).size for fold in self.tested.values())
        return {"split": self.split, "optimistic": self.split in OPTIMISTIC or parted}

    def trained_states(self, name: str) -> list[str]:
        return [self.data.states[state] for state in np.unique(self.data.window_state[self.all[name].train])]

    def training_set(self, name: str, x: NDArray[Any], kept: Mask | None = None) -> TrainingSet:
        """`x` has a row for each of the fold's training windows. Without `kept`, all are used."""
        data, train = self.data, self.all[name].train
        if kept is not None and not kept.all():
            train, x = train[kept], x[kept]
        recording = data.recording[train]
        inner_split = automatic_split([data.rows[row] for row in np.unique(recording)])
        groups = held_together(data, inner_split, EvaluationSettings())[train]
        labels = (data.state[recording], recording, groups, data.condition[recording])
        return TrainingSet(x, *map(numbered, labels))
