"""What every classifier takes and offers."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class TrainingSet:
    """Training windows only, one entry a window."""

    x: NDArray[Any]
    states: NDArray[np.int64]  # 0..n-1, each present
    takes: NDArray[np.int64]  # the recording that the window came from
    groups: NDArray[np.int64]  # windows that inner cross-validation must hold out together
    conditions: NDArray[np.int64]  # speed or load; all equal where the manifest gives none

    @property
    def n_states(self) -> int:
        return int(self.states.max()) + 1


class Classifier(Protocol):
    @classmethod
    def fit(cls, training: TrainingSet, settings: Any, seed: int) -> Self: ...

    @classmethod
    def load(cls, folder: Path) -> Self: ...

    def save(self, folder: Path) -> None:
        """Write into an existing folder, with file names that no other classifier uses."""

    def probabilities(self, x: NDArray[Any]) -> NDArray[np.float64]:
        """(windows, states), each row summing to 1."""

    @property
    def parameter_count(self) -> int | None:
        """Trainable parameters, where the notion applies."""
