"""An RBF support vector machine that chooses C and gamma by cross-validation."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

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

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

# BLAS fills a kernel matrix many times faster than libsvm does. This many rows take 800 MB.
_MAX_KERNEL_ROWS = 10_000


def _kernel(a: Floats, b: Floats, gamma: float) -> Floats:
    exponent = (2 * gamma * a) @ b.T
    exponent -= gamma * np.einsum("ij,ij->i", a, a)[:, None]
    exponent -= gamma * np.einsum("ij,ij->i", b, b)
    return np.exp(exponent, out=exponent)


def _fit_pairs(
    problem: Callable[[Integers], tuple[Floats, dict[str, Any]]], states: Integers, n_states: int, c: float
) -> tuple[Floats, Floats]:
    """Weights (windows, pairs) and biases of one machine for each pair of states, positive for the first.

    `problem` gives libsvm's input and kernel options for some rows. A state with no rows loses its pairs.
    """
    from sklearn import config_context
    from sklearn.svm import SVC

    pairs = list(combinations(range(n_states), 2))
    weights, biases = np.zeros((len(states), len(pairs))), np.zeros(len(pairs))
    for pair, (first, second) in enumerate(pairs):
        rows = np.flatnonzero((states == first) | (states == second))
        signs = np.where(states[rows] == first, 1, -1)
        if abs(signs.sum()) == len(rows):
            biases[pair] = np.sign(signs.sum())
            continue
        data, options = problem(rows)
        with config_context(assume_finite=True, skip_parameter_validation=True):
            machine = SVC(C=c, **options).fit(data, signs)
        weights[rows[machine.support_], pair], biases[pair] = machine.dual_coef_[0], machine.intercept_[0]
        del data  # before the next pair's matrix is made
    return weights, biases


def _worst_margins(margins: Floats) -> Floats:
    """Each state's margin against its closest rival. A state that wins all its pairs scores highest."""
    n_states = int(np.sqrt(2 * margins.shape[1])) + 1
    first, second = np.triu_indices(n_states, 1)
    table = np.full((len(margins), n_states, n_states), np.inf)
    table[:, first, second], table[:, second, first] = margins, -margins
    return table.min(axis=2)


def _assign_folds(states: Integers, groups: Integers, folds: int) -> Integers:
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


def _held_out_scores(kernel: Floats, states: Integers, folds: Integers, c: float) -> tuple[Floats, Integers]:
    """Scores and true states of every window whose state its fold could learn."""
    n_states = states.max() + 1
    scores, scored = np.zeros((len(states), n_states)), np.zeros(len(states), bool)
    for fold in np.unique(folds):
        weights, biases = _fit_pairs(
            lambda rows: (kernel[np.ix_(rows, rows)], {"kernel": "precomputed"}),
            np.where(folds == fold, -1, states),
            n_states,
            c,
        )
        held_out = (folds == fold) & np.isin(states, states[folds != fold])
        scores[held_out] = _worst_margins(kernel[held_out] @ weights + biases)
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

        def problem(rows: Integers) -> tuple[Floats, dict[str, Any]]:
            if len(rows) > _MAX_KERNEL_ROWS:
                return x[rows], {"gamma": gamma, "cache_size": 800}
            return _kernel(x[rows], x[rows], gamma), {"kernel": "precomputed"}

        weights, biases = _fit_pairs(problem, training.states, training.n_states, c)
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
