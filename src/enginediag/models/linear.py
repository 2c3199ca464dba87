"""A linear discriminant with a shrunk covariance."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from enginediag.models.base import TrainingSet

_FILE = "linear.npz"


@dataclass(frozen=True)
class Linear:
    weights: NDArray[np.float64]
    bias: NDArray[np.float64]

    @classmethod
    def fit(cls, training: TrainingSet, settings: None = None, seed: int = 0) -> Self:
        x = training.x.astype(np.float64)
        means = np.stack([x[training.states == state].mean(axis=0) for state in range(training.n_states)])
        residuals = x - means[training.states]
        covariance = residuals.T @ residuals / len(x)
        covariance += np.diag(0.1 * np.diag(covariance) + 1e-6)
        weights = np.linalg.solve(covariance, means.T) / 10
        return cls(weights, -0.5 * np.sum(means.T * weights, axis=0))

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
