"""A dataset cut into folds, with what each fold's training may know."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from enginediag.arrays import Indices
from enginediag.evaluate.dataset import Dataset
from enginediag.evaluate.splits import (
    OPTIMISTIC,
    Fold,
    automatic_split,
    held_together,
    make_folds,
    resolve_split,
)
from enginediag.io.manifest import Entry
from enginediag.settings.project import EvaluationSettings


def _renumbered(values: Indices) -> Indices:
    return np.unique(values, return_inverse=True)[1]


@dataclass(frozen=True)
class Layout:
    data: Dataset
    entries: Sequence[Entry]
    split: str
    units: Indices
    folds: list[Fold]  # the last one trains on everything and tests nothing

    @classmethod
    def of(cls, data: Dataset, entries: Sequence[Entry], settings: EvaluationSettings, seed: int) -> "Layout":
        split = resolve_split(settings.split, entries)
        units = held_together(data, entries, split, settings)
        everything = Fold(np.flatnonzero(data.capped(settings.windows_per_state)), np.zeros(0, np.int64))
        return cls(data, entries, split, units, [*make_folds(data, units, split, settings, seed), everything])

    @cached_property
    def described(self) -> dict[str, Any]:
        """A split by column is optimistic too where it parts the rows of one file."""
        files = np.unique([str(entry.path) for entry in self.entries], return_inverse=True)[1][
            self.data.recording
        ]
        parted = any(np.intersect1d(files[fold.train], files[fold.test]).size for fold in self.folds)
        return {"split": self.split, "optimistic": self.split in OPTIMISTIC or parted}

    def _labels(self, train: Indices) -> dict[str, Indices]:
        recording = self.data.recording[train]
        inner_split = automatic_split([self.entries[row] for row in np.unique(recording)])
        groups = held_together(self.data, self.entries, inner_split, EvaluationSettings())[train]
        labels = {"states": self.data.state[recording], "takes": recording, "groups": groups}
        labels["conditions"] = self.data.condition[recording]
        return {name: _renumbered(values) for name, values in labels.items()}

    @cached_property
    def labels(self) -> list[dict[str, Indices]]:
        """For each fold, its `TrainingSet` less the features."""
        return [self._labels(fold.train) for fold in self.folds]

    def novelty_labels(self, place: int) -> dict[str, Indices]:
        """A threshold must allow for whatever the user holds out, such as a new engine."""
        labels, groups = self.labels[place], _renumbered(self.units[self.folds[place].train])
        spans = len(set(zip(labels["states"], groups, strict=True))) > labels["states"].max() + 1
        return (
            labels | {"groups": groups} if spans and self.split not in ("recording", *OPTIMISTIC) else labels
        )

    def trained_states(self, place: int) -> list[str]:
        return [
            self.data.states[state] for state in np.unique(self.data.window_state[self.folds[place].train])
        ]
