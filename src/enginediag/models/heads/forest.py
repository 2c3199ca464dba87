"""A random forest, grown by scikit-learn and kept as plain arrays."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from enginediag.models.arrays import StoredAsArrays, as_rows, in_chunks
from enginediag.models.base import TrainingSet
from enginediag.settings.models import ForestSettings


@dataclass(frozen=True)
class Forest(StoredAsArrays):
    """All trees' nodes in one list. Both children of a leaf are the leaf itself."""

    width: int
    roots: NDArray[np.int64]
    children: NDArray[np.int32]  # (nodes, 2)
    features: NDArray[np.int32]
    thresholds: NDArray[np.float64]
    shares: NDArray[np.float32]  # (nodes, states)

    @classmethod
    def fit(cls, training: TrainingSet, settings: ForestSettings, seed: int) -> Self:
        from sklearn.ensemble import RandomForestClassifier

        forest = RandomForestClassifier(settings.trees, min_samples_leaf=settings.min_leaf, random_state=seed)
        trees = [tree.tree_ for tree in forest.fit(as_rows(training.x), training.states).estimators_]
        sizes = [tree.node_count for tree in trees]
        roots = np.cumsum(sizes) - sizes
        children = np.concatenate([np.c_[tree.children_left, tree.children_right] for tree in trees])
        nodes = np.arange(len(children))[:, None]
        return cls(
            forest.n_features_in_,
            roots,
            np.where(children < 0, nodes, children + np.repeat(roots, sizes)[:, None]).astype(np.int32),
            np.concatenate([tree.feature.clip(0) for tree in trees], dtype=np.int32),
            np.concatenate([tree.threshold for tree in trees]),
            np.concatenate([tree.value[:, 0] for tree in trees], dtype=np.float32),
        )

    def probabilities(self, x: NDArray[Any]) -> NDArray[np.float64]:
        votes = in_chunks(self._votes, as_rows(x, self.width))
        return votes / votes.sum(axis=1, keepdims=True)

    @property
    def parameter_count(self) -> None:
        return None

    def _votes(self, x: NDArray[np.float32]) -> NDArray[np.float64]:
        nodes = np.tile(self.roots, (len(x), 1))
        while True:
            goes_right = np.take_along_axis(x, self.features[nodes], axis=1) > self.thresholds[nodes]
            nodes, previous = self.children[nodes, goes_right.astype(int)], nodes
            if np.array_equal(nodes, previous):
                return self.shares[nodes].sum(axis=1, dtype=np.float64)
