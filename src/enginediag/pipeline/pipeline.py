"""A feature recipe and the classifier trained on it, for one sensor. Folds and final models are both one."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from enginediag.arrays import Floats, Mask
from enginediag.features.recipe import Recipe
from enginediag.io.json_files import read_json, write_json
from enginediag.models.base import Classifier, Embedding
from enginediag.models.catalog import CLASSIFIERS
from enginediag.signals.take import Take
from enginediag.signals.windows import Spans

PIPELINE_FILE = "pipeline.json"


def described(x: NDArray[Any]) -> Mask:
    """Which windows the feature could describe. The others are rows of NaN."""
    return ~np.isnan(x[:, 0]) if x.ndim == 2 else np.ones(len(x), bool)


def where_described(predict: Callable[[NDArray[Any]], Floats], x: NDArray[Any], n_states: int) -> Floats:
    probabilities, rows = np.full((len(x), n_states), np.nan), described(x)
    probabilities[rows] = predict(x if rows.all() else x[rows])
    return probabilities


@dataclass(frozen=True)
class Pipeline:
    recipe: Recipe
    classifier_name: str
    states: list[str]
    classifier: Classifier
    base: Classifier | None = None  # the network that a head learned from

    def probabilities(self, take: Take, sensor: str, spans: Spans | None = None) -> Floats:
        """(windows, states), NaN for a window that the feature cannot describe."""
        return self.classify(map(self.recipe, self.recipe.batches(take, sensor, spans)))

    def classify(self, features: Iterable[NDArray[Any]]) -> Floats:
        """From the recipe's output, in batches."""
        inputs = [self.base.embed(x) if isinstance(self.base, Embedding) else x for x in features]
        return where_described(self.classifier.probabilities, np.concatenate(inputs), len(self.states))

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        stored = {"recipe": self.recipe.stored, "classifier": self.classifier_name, "states": self.states}
        write_json(folder / PIPELINE_FILE, stored, indent=1)
        for classifier in filter(None, (self.base, self.classifier)):
            classifier.save(folder)

    def export(self, folder: Path) -> None:
        """Only final models pay the seconds that writing a CNN for Keras takes."""
        if isinstance(network := self.base or self.classifier, Embedding):
            network.export(folder)

    @classmethod
    def load(cls, folder: Path) -> "Pipeline":
        stored = read_json(folder, PIPELINE_FILE)
        kind = CLASSIFIERS[stored["classifier"]]
        base = CLASSIFIERS[kind.base].code.load(folder) if kind.base else None
        return cls(
            Recipe(**stored["recipe"]), stored["classifier"], stored["states"], kind.code.load(folder), base
        )
