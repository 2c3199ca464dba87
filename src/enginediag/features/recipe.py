"""The one path from windows to a classifier's input, for training, evaluation and diagnosis."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from enginediag.arrays import Columns
from enginediag.features.catalog import FEATURES
from enginediag.lookup import load
from enginediag.settings.project import as_attributes
from enginediag.signals.take import Batch


@dataclass(frozen=True)
class Recipe:
    """A feature with its settings and all that was learned for it. Every field is plain JSON."""

    name: str
    window_s: float
    settings: dict[str, Any]
    choice: dict[str, int] | None = None
    selection: dict[str, Any] | None = None

    def extract(self, batch: Batch) -> Columns:
        feature = FEATURES[self.name]
        return load(feature.extract.function)(
            batch, as_attributes(self.settings), feature.method, self.choice
        )

    def finish(self, columns: Columns) -> NDArray[Any]:
        step = FEATURES[self.name].finish
        return load(step.function)(columns, self.selection) if step else columns["features"]

    def __call__(self, batch: Batch) -> NDArray[Any]:
        return self.finish(self.extract(batch))
