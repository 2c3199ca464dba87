"""A linear classifier that withstands disturbances, having learned from disturbed copies of its takes."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from enginediag.arrays import Floats, Indices, Mask
from enginediag.models.arrays import StoredAsArrays
from enginediag.models.base import TrainingSet
from enginediag.models.heads.linear import Linear


@dataclass(frozen=True)
class WithCopies(TrainingSet):
    noisy: Mask  # the windows to which noise was added


@dataclass(frozen=True)
class Sturdy(StoredAsArrays):
    """Quiet bands tell states apart until noise buries them, so there is a model for each case."""

    quiet: Linear
    noisy: Linear
    gate: Linear  # which of the two suits a window

    @classmethod
    def fit(cls, training: TrainingSet, settings: None = None, seed: int = 0) -> Self:
        """Each copy counts as a take, so that what it changes is distrusted as speed is."""
        assert isinstance(training, WithCopies)
        noisy = training.noisy

        def fitted(kept: Mask | slice, states: Indices) -> Linear:
            columns = (training.x, states, training.takes, training.groups, training.conditions)
            return Linear.fit(TrainingSet(*(column[kept] for column in columns)))

        quiet = fitted(~noisy, training.states)
        if len(np.unique(training.states[noisy])) < training.n_states:
            return cls(quiet, quiet, Linear(np.zeros((training.x.shape[1], 2)), np.zeros(2)))
        return cls(quiet, fitted(noisy, training.states), fitted(slice(None), noisy.astype(np.int64)))

    def probabilities(self, x: NDArray[Any]) -> Floats:
        shares = self.gate.probabilities(x)
        return shares[:, :1] * self.quiet.probabilities(x) + shares[:, 1:] * self.noisy.probabilities(x)

    @property
    def parameter_count(self) -> int:
        return sum(part.parameter_count for part in (self.quiet, self.noisy, self.gate))
