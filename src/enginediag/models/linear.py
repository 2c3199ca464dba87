"""A linear discriminant that distrusts whatever differs between takes of one state, such as speed."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from enginediag.models.base import TrainingSet
from enginediag.models.pooling import pool

_FILE = "linear.npz"
_BETWEEN_WEIGHT = 5.0  # scatter between windows averages out over a recording, and that between takes stays
_WITHIN_SHRINKAGE = 0.5
_LEAST_VARIANCE = 1e-4
_TYPICAL_LOG_ODDS = 6.0


@dataclass(frozen=True)
class Linear:
    """Every take of a state counts alike, and so does every state. Fitting is deterministic."""

    weights: NDArray[np.float64]
    bias: NDArray[np.float64]

    @classmethod
    def fit(cls, training: TrainingSet, settings: None = None, seed: int = 0) -> Self:
        takes, take_of = pool(training.x, training.takes * training.n_states + training.states)
        take_states = np.zeros(len(takes), np.int64)
        take_states[take_of] = training.states
        means, _ = pool(takes, take_states)
        within = _covariance(training.x - takes.astype(training.x.dtype)[take_of])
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

    @classmethod
    def load(cls, folder: Path) -> Self:
        with np.load(folder / _FILE) as stored:
            return cls(**stored)

    def save(self, folder: Path) -> None:
        np.savez(folder / _FILE, weights=self.weights, bias=self.bias)

    def probabilities(self, x: NDArray[Any]) -> NDArray[np.float64]:
        logits = x @ self.weights + self.bias
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)

    @property
    def parameter_count(self) -> int:
        return self.weights.size + self.bias.size


def _covariance(residuals: NDArray[Any]) -> NDArray[np.float64]:
    return (residuals.T @ residuals).astype(np.float64) / len(residuals)


def _temperature(logits_at_means: NDArray[np.float64]) -> float:
    """Hundreds of correlated features overstate the evidence, so cap a typical state's lead over the next."""
    best = np.sort(logits_at_means, axis=1)[:, -2:]
    return max(float(np.median(best[:, -1] - best[:, 0])) / _TYPICAL_LOG_ODDS, 1.0)
