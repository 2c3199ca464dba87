"""A linear discriminant that distrusts whatever differs between takes of one state, such as speed."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from enginediag.errors import InputError
from enginediag.grouping import grouped
from enginediag.models.arrays import StoredAsArrays, as_rows, softmax
from enginediag.models.base import TrainingSet

MAX_FEATURES = 10_000  # their covariance takes 800 MB
_BETWEEN_WEIGHT = 5.0  # scatter between windows averages out over a recording, and that between takes stays
_WITHIN_SHRINKAGE = 0.5
_LEAST_VARIANCE = 1e-4
_TYPICAL_LOG_ODDS = 6.0


@dataclass(frozen=True)
class Linear(StoredAsArrays):
    """Every take of a state counts alike, and so does every state. Fitting is deterministic."""

    weights: NDArray[np.float64]
    bias: NDArray[np.float64]

    @classmethod
    def fit(cls, training: TrainingSet, settings: None = None, seed: int = 0) -> Self:
        x = as_rows(training.x)
        if x.shape[1] > MAX_FEATURES:
            raise InputError(
                f"`linear` takes {MAX_FEATURES:,} values a window at most, and these features have "
                f"{x.shape[1]:,}. Shorten the window, or use `svm`."
            )
        takes, first_rows, take_of = grouped(x, training.takes * training.n_states + training.states)
        take_states = training.states[first_rows]
        means = grouped(takes, take_states).means
        within = _covariance(x - takes.astype(x.dtype)[take_of])
        between = _covariance(takes - means[take_states])
        # A few takes show only a few of the ways in which takes differ: the diagonal stands for the rest.
        diagonal = _WITHIN_SHRINKAGE * np.diag(within) + np.diag(between) + _LEAST_VARIANCE
        centre = means.mean(axis=0)
        means -= centre
        weights = np.linalg.solve(within + _BETWEEN_WEIGHT * between + np.diag(diagonal), means.T)
        products = means @ weights
        bias = -np.diag(products) / 2
        temperature = _temperature(products + bias)
        return cls(weights / temperature, (bias - centre @ weights) / temperature)

    def probabilities(self, x: NDArray[Any]) -> NDArray[np.float64]:
        return softmax(as_rows(x, len(self.weights)) @ self.weights + self.bias)

    @property
    def parameter_count(self) -> int:
        return self.weights.size + self.bias.size


def _covariance(residuals: NDArray[Any]) -> NDArray[np.float64]:
    return (residuals.T @ residuals).astype(np.float64) / len(residuals)


def _temperature(logits_at_means: NDArray[np.float64]) -> float:
    """Hundreds of correlated features overstate the evidence, so cap a typical state's lead over the next."""
    best = np.sort(logits_at_means, axis=1)[:, -2:]
    return max(float(np.median(best[:, -1] - best[:, 0])) / _TYPICAL_LOG_ODDS, 1.0)
