"""What every classifier takes and offers."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, Self, runtime_checkable

from numpy.typing import NDArray

from enginediag.arrays import Floats, Indices, Singles


@dataclass(frozen=True)
class TrainingSet:
    """Training windows only, one entry a window."""

    x: NDArray[Any]
    states: Indices  # 0..n-1, each present
    takes: Indices  # the recording that the window came from
    groups: Indices  # windows that inner cross-validation must hold out together
    conditions: Indices  # speed or load; all equal where the manifest gives none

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

    def probabilities(self, x: NDArray[Any]) -> Floats:
        """(windows, states), each row summing to 1."""

    @property
    def parameter_count(self) -> int | None:
        """Trainable parameters, where the notion applies."""


@runtime_checkable
class Layered(Protocol):
    def activations(self, x: NDArray[Any]) -> dict[str, Singles]:
        """Each layer's output, as (windows, values)."""


@runtime_checkable
class Embedding(Protocol):
    """A network that heads can learn from."""

    def embed(self, x: NDArray[Any]) -> Singles: ...

    def probabilities_from(self, embedding: NDArray[Any]) -> Floats: ...

    def export(self, folder: Path) -> None:
        """Write it for plain Keras too."""
