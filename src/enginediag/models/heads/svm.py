"""An RBF support vector machine that chooses C and gamma by cross-validation."""

import logging
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from enginediag.arrays import Floats, Indices
from enginediag.models.arrays import (
    StoredAsArrays,
    as_features,
    fit_sharpness,
    in_chunks,
    mean_and_scale,
    softmax,
)
from enginediag.models.base import TrainingSet
from enginediag.settings.models import SvmSettings

logger = logging.getLogger(__name__)


# BLAS fills a kernel matrix many times faster than libsvm does. This many rows take 800 MB.
_MAX_KERNEL_ROWS = 10_000


def _kernel(a: Floats, b: Floats, gamma: float) -> Floats:
    exponent = (2 * gamma * a) @ b.T
    exponent -= gamma * np.einsum("ij,ij->i", a, a)[:, None]
    exponent -= gamma * np.einsum("ij,ij->i", b, b)
    return np.exp(exponent, out=exponent)


def _fit_pairs(data: Floats, states: Indices, n_states: int, **options: Any) -> tuple[Floats, Floats]:
    """Weights (windows, pairs) and biases of one machine for each pair of states, positive for the first.

    `data` and `options` go to scikit-learn's SVC. A state with no rows loses its pairs.
    """
    from sklearn import config_context
    from sklearn.svm import SVC

    present, ranks = np.unique(states, return_inverse=True)
    has_first, has_second = both = np.isin(np.triu_indices(n_states, 1), present)
    weights, biases = np.zeros((len(states), len(has_first))), has_first - has_second.astype(float)
    if len(present) < 2:
        return weights, biases
    with config_context(assume_finite=True, skip_parameter_validation=True):
        machine = SVC(**options).fit(data, ranks)
    sign = -1 if len(present) == 2 else 1  # scikit-learn flips a lone pair
    pairs, own = np.flatnonzero(both.all(axis=0)), ranks[machine.support_]
    biases[pairs] = sign * machine.intercept_
    for pair, (first, second) in zip(pairs, combinations(range(len(present)), 2), strict=True):
        # A support vector has a row of coefficients for each state but its own.
        for state, row in ((first, second - 1), (second, first)):
            weights[machine.support_[own == state], pair] = sign * machine.dual_coef_[row, own == state]
    return weights, biases


def _worst_margins(margins: Floats) -> Floats:
    """Each state's margin against its closest rival. A state that wins all its pairs scores highest."""
    n_states = int(np.sqrt(2 * margins.shape[1])) + 1
    first, second = np.triu_indices(n_states, 1)
    table = np.full((len(margins), n_states, n_states), np.inf)
    table[:, first, second], table[:, second, first] = margins, -margins
    return table.min(axis=2)


def _assign_folds(states: Indices, groups: Indices, folds: int) -> Indices:
    """Whole groups, dealt out state by state. With too few groups, contiguous blocks of each state."""
    by_state = [np.flatnonzero(states == state) for state in np.unique(states)]
    if sum(len(np.unique(groups[rows])) > 1 for rows in by_state) >= 2:
        _, first_rows, group_of_row = np.unique(groups, return_index=True, return_inverse=True)
        turns = np.argsort(np.argsort(states[first_rows], kind="stable"))
        return turns[group_of_row] % folds
    fold_of_row = np.empty_like(states)
    for rows in by_state:
        fold_of_row[rows] = np.arange(len(rows)) * folds // len(rows)
    return fold_of_row


def _held_out_scores(kernel: Floats, states: Indices, folds: Indices, c: float) -> tuple[Floats, Indices]:
    """Scores and true states of every window whose state its fold could learn."""
    n_states = states.max() + 1
    scores, scored = np.zeros((len(states), n_states)), np.zeros(len(states), bool)
    for fold in np.unique(folds):
        kept = np.flatnonzero(folds != fold)
        weights, biases = _fit_pairs(
            kernel[np.ix_(kept, kept)], states[kept], n_states, C=c, kernel="precomputed"
        )
        held_out = (folds == fold) & np.isin(states, states[kept])
        scores[held_out] = _worst_margins(kernel[np.ix_(held_out, kept)] @ weights + biases)
        scored |= held_out
    return scores[scored], states[scored]


def _search(x: Floats, training: TrainingSet, settings: SvmSettings, seed: int) -> tuple[float, float, float]:
    """C, gamma and sharpness with the fewest held-out errors, ties going to the lowest log loss."""
    rng, share = np.random.default_rng(seed), max(settings.search_windows // training.n_states, 1)
    drawn = [rng.permutation(np.flatnonzero(training.states == s))[:share] for s in range(training.n_states)]
    rows = np.sort(np.concatenate(drawn))
    x, states = x[rows], training.states[rows]
    folds = _assign_folds(states, training.groups[rows], settings.folds)
    candidates = []
    for gamma in np.array(settings.gamma) / x.shape[1]:
        kernel = _kernel(x, x, gamma)
        for c in settings.c:
            scores, truth = _held_out_scores(kernel, states, folds, c)
            sharpness, loss = fit_sharpness(scores, truth)
            candidates.append((np.sum(scores.argmax(axis=1) != truth), loss, c, gamma, sharpness))
    errors, _, c, gamma, sharpness = min(candidates)
    logger.info("SVM: C %g, gamma %.3g, %d of %d held-out windows wrong", c, gamma, errors, len(truth))
    return c, gamma, sharpness


@dataclass(frozen=True)
class Svm(StoredAsArrays):
    """One against one, on standardised and flattened features of any shape."""

    mean: Floats
    scale: Floats
    support: NDArray[np.float32]  # the support vectors, as they came in
    weights: Floats
    biases: Floats
    c: float
    gamma: float
    sharpness: float

    @classmethod
    def fit(cls, training: TrainingSet, settings: SvmSettings, seed: int) -> Self:
        features = as_features(training.x)
        mean, scale = mean_and_scale(features)
        x = ((features - mean) / scale).reshape(len(features), -1)
        c, gamma, sharpness = _search(x, training, settings, seed)
        data, options = (
            (x, {"gamma": gamma, "cache_size": 800})
            if len(x) > _MAX_KERNEL_ROWS
            else (_kernel(x, x, gamma), {"kernel": "precomputed"})
        )
        weights, biases = _fit_pairs(data, training.states, training.n_states, C=c, **options)
        used = weights.any(axis=1)
        return cls(mean, scale, features[used], weights[used], biases, c, gamma, sharpness)

    def probabilities(self, x: NDArray[Any]) -> Floats:
        def standardised(features: NDArray[np.float32]) -> Floats:
            return ((features - self.mean) / self.scale).reshape(-1, self.mean.size)

        def scores(chunk: NDArray[np.float32]) -> Floats:
            return _worst_margins(
                _kernel(standardised(chunk), support, self.gamma) @ self.weights + self.biases
            )

        support = standardised(self.support)
        return softmax(self.sharpness * in_chunks(scores, as_features(x, self.mean.shape)))

    @property
    def parameter_count(self) -> int:
        """The dual coefficients and biases. The support vectors are data."""
        return int(np.count_nonzero(self.weights)) + self.biases.size
