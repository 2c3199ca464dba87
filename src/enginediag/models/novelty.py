"""Tells whether a recording is unlike every state that was trained on."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from enginediag.features.spectrum import band_edges
from enginediag.models.base import TrainingSet

_FILE = "novelty.npz"


@dataclass(frozen=True)
class Detector:
    centres: NDArray[np.float64]
    edges: NDArray[np.float64]
    threshold: float
    false_alarm_rate: float

    @classmethod
    def fit(cls, training: TrainingSet, sample_rate: float) -> Self:
        x, states = training.x.astype(np.float64), training.states
        folds = np.unique(training.groups, return_inverse=True)[1] % 10
        distances = []
        for fold in np.unique(folds):
            kept = folds != fold if folds.any() else folds == 0
            centres = np.stack([x[kept & (states == s)].mean(axis=0) for s in np.unique(states[kept])])
            for take in np.unique(training.takes[folds == fold]):
                mean = x[(folds == fold) & (training.takes == take)].mean(axis=0)
                distances.append(np.linalg.norm(centres - mean, axis=1).min())
        threshold = 1.2 * float(np.quantile(distances, 0.95)) + 1e-6
        centres = np.stack([x[states == s].mean(axis=0) for s in range(training.n_states)])
        return cls(
            centres, band_edges(sample_rate), threshold, float(np.mean(np.array(distances) > threshold))
        )

    @classmethod
    def load(cls, folder: Path) -> Self:
        with np.load(folder / _FILE) as stored:
            return cls(
                stored["centres"],
                stored["edges"],
                float(stored["threshold"]),
                float(stored["false_alarm_rate"]),
            )

    def save(self, folder: Path) -> None:
        np.savez(folder / _FILE, **vars(self))

    def window_scores(self, x: NDArray[Any]) -> NDArray[np.float64]:
        return np.linalg.norm(x[:, None] - self.centres, axis=2).min(axis=1) / self.threshold

    def score(self, x: NDArray[Any]) -> float:
        return float(self.window_scores(x.mean(axis=0, keepdims=True))[0])

    def changed_bands(self, x: NDArray[Any], count: int = 3) -> list[dict[str, float]]:
        changes = x.mean(axis=0) - self.centres
        change = changes[np.linalg.norm(changes, axis=1).argmin()]
        return [
            {
                "low_hz": float(self.edges[i]),
                "high_hz": float(self.edges[i + 1]),
                "change_db": float(change[i]),
            }
            for i in np.argsort(-np.abs(change))[:count]
        ]
