"""An extreme learning machine: a random sigmoid layer, then ridge regression onto the states."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from enginediag.models.arrays import (
    StoredAsArrays,
    as_rows,
    fit_sharpness,
    mean_and_scale,
    sigmoid,
    softmax,
)
from enginediag.models.base import TrainingSet
from enginediag.settings.models import ElmSettings


@dataclass(frozen=True)
class Elm(StoredAsArrays):
    projection: NDArray[np.float64]  # with the standardisation folded in
    offsets: NDArray[np.float64]
    readout: NDArray[np.float64]

    @classmethod
    def fit(cls, training: TrainingSet, settings: ElmSettings, seed: int) -> Self:
        x, rng = as_rows(training.x), np.random.default_rng(seed)
        mean, scale = mean_and_scale(x)
        projection = rng.normal(0, 2 / np.sqrt(len(mean)), (len(mean), settings.units)) / scale[:, None]
        offsets = rng.normal(size=settings.units) - mean @ projection
        hidden, targets = sigmoid(x @ projection + offsets), np.eye(training.n_states)[training.states]
        solution = np.linalg.solve(hidden.T @ hidden + settings.ridge * np.eye(settings.units), hidden.T)
        readout = solution @ targets
        # Ridge regression gives its leave-one-out scores in closed form.
        leverage = np.einsum("ij,ji->i", hidden, solution)[:, None]
        sharpness, _ = fit_sharpness(targets - (targets - hidden @ readout) / (1 - leverage), training.states)
        return cls(projection, offsets, sharpness * readout)

    def probabilities(self, x: NDArray[Any]) -> NDArray[np.float64]:
        x = as_rows(x, len(self.projection))
        return softmax(sigmoid(x @ self.projection + self.offsets) @ self.readout)

    @property
    def parameter_count(self) -> int:
        return self.readout.size
