"""A trained pipeline: a feature recipe and its classifier. Folds and final models are both one."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from enginediag.features.recipe import Recipe
from enginediag.lookup import load
from enginediag.models.catalog import CLASSIFIERS
from enginediag.signals.take import Batch

PIPELINE_FILE = "pipeline.json"


@dataclass(frozen=True)
class Pipeline:
    recipe: Recipe
    classifier_name: str
    states: list[str]
    classifier: Any
    base: Any = None

    def save(self, folder: Path) -> None:
        """A head's base is not written: its files are copied from the fit that trained it."""
        stored = {"recipe": vars(self.recipe), "classifier": self.classifier_name, "states": self.states}
        (folder / PIPELINE_FILE).write_text(json.dumps(stored, indent=1))
        self.classifier.save(folder)

    @classmethod
    def load(cls, folder: Path) -> "Pipeline":
        stored = json.loads((folder / PIPELINE_FILE).read_bytes())
        kind = CLASSIFIERS[stored["classifier"]]
        base = load(CLASSIFIERS[kind.base].code).load(folder) if kind.base else None
        classifier = load(kind.code).load(folder)
        return cls(Recipe(**stored["recipe"]), stored["classifier"], stored["states"], classifier, base)

    def probabilities(self, batches: Iterable[Batch]) -> NDArray[np.float64]:
        inputs = [self.base.embed(x) if self.base else x for x in map(self.recipe, batches)]
        return self.classifier.probabilities(np.concatenate(inputs))
