"""Tells whether a recording is unlike every state that was trained on.

A recording's mean features are compared with the nearest training take in three ways: band levels,
resonances and envelope coupling. Each way has a limit, set by how far held-out takes lay from the rest.
A fourth check catches plain noise, which can lie amid the takes of a machine whose tones move about.
The score is the worst of the four, as a multiple of its limit.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from enginediag.arrays import Floats, Indices
from enginediag.errors import InputError
from enginediag.features.spectrum import COUPLING, FLOOR, LEVELS, TONALITY, band_edges
from enginediag.grouping import grouped
from enginediag.models.arrays import StoredAsArrays
from enginediag.models.base import TrainingSet

_FOLDS = 10
_TIME_BLOCKS = 4
_MAX_EXAMPLES = 256
_WINDOWS_PER_FOLD = 200
_QUANTILE = 0.95
_MARGIN = 1.1
_FEW_TAKES_MARGIN = 0.5  # over their count: the worst of a few takes is soon exceeded
_LEAST_LIMITS = np.array([0.05, 1.0, 0.3])  # in the order and units of `_distances`
_LEAST_SPREAD = 0.01
_TONALITY_LOST = 0.7
_LEAST_TONALITY_DB = 0.3


@dataclass(frozen=True)
class _Segments:
    """Stretches of one take that are held out whole."""

    means: Floats
    variances: Floats
    states: Indices
    conditions: Indices

    def examples(self, kept: NDArray[np.bool_]) -> tuple[Floats, Floats]:
        """Mean rows that cover every state and its conditions, and each feature's spread within a state."""
        means, states, conditions = self.means[kept], self.states[kept], self.conditions[kept]
        centres, _, index = grouped(means, states)
        variance = np.mean(self.variances[kept] + (means - centres[index]) ** 2, axis=0)
        # Coupling entries share a unit, so one scale serves them all, and a few takes are enough to fix it.
        variance[COUPLING] = self.variances[kept, COUPLING].mean()
        order = np.argsort(conditions, kind="stable")
        quota = max(_MAX_EXAMPLES // len(centres), 1)
        chosen = [_thinned(order[index[order] == state], quota) for state in range(len(centres))]
        return means[np.concatenate(chosen)], np.sqrt(variance) + _LEAST_SPREAD


@dataclass(frozen=True)
class Detector(StoredAsArrays):
    """Scores above 1 mean unknown. `x` is always one recording's spectral features, `without_tilt`."""

    examples: NDArray[np.float32]
    spread: Floats
    edges_hz: Floats
    take_limits: Floats
    window_limits: Floats
    take_windows: float  # the length of recording that `take_limits` hold for
    least_tonality: float

    @classmethod
    def fit(cls, training: TrainingSet, sample_rate: float) -> Self:
        x, groups = training.x, _inner_groups(training)
        keys = np.column_stack([training.takes, groups, training.states])
        _, first, segment_of = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        means = grouped(x, segment_of).means
        variances = grouped((x - means.astype(x.dtype)[segment_of]) ** 2, segment_of).means
        segments = _Segments(means, variances, training.states[first], training.conditions[first])
        fold_of = np.unique(groups[first], return_inverse=True)[1] % _FOLDS

        of_takes, of_windows = [], []
        for fold in range(fold_of.max() + 1):
            held = (fold_of == fold) & np.isin(segments.states, segments.states[fold_of != fold])
            if held.any():
                known = segments.examples(fold_of != fold)
                windows = x[_thinned(np.flatnonzero(held[segment_of]), _WINDOWS_PER_FOLD)]
                of_takes.append(_distances(means[held], *known).min(axis=1))
                of_windows.append(_distances(windows, *known).min(axis=1))
        if not of_takes:
            raise InputError(
                "No state has a second window to set the novelty limits by. Record longer takes."
            )

        # Blocks of one take say nothing of how takes differ, so allow as much as its single windows do.
        repeated = len(np.unique(keys[:, [0, 2]], axis=0)) > training.n_states
        basis = of_takes if repeated else of_windows
        examples, spread = segments.examples(np.ones(len(means), bool))
        return cls(
            examples=examples.astype(np.float32),
            spread=spread,
            edges_hz=band_edges(sample_rate),
            take_limits=_limits(basis),
            window_limits=np.maximum(_limits(basis), _limits(of_windows)),
            take_windows=float(np.median(np.bincount(segment_of))),
            least_tonality=float(np.quantile(means[:, TONALITY], 1 - _QUANTILE, method="lower")),
        )

    @classmethod
    def _file(cls, folder: Path) -> Path:
        return folder / "novelty.npz"

    def score(self, x: NDArray[Any]) -> float:
        return float(self._scores(_mean_row(x), len(x))[0])

    def window_scores(self, x: NDArray[Any]) -> Floats:
        return self._scores(x, 1)

    def changed_bands(self, x: NDArray[Any], count: int = 3) -> list[dict[str, float]]:
        """The largest changes from the nearest known take, beyond the median change, which is mere gain."""
        mean = _mean_row(x)
        nearest = (_distances(mean, self.examples, self.spread)[0] / self.take_limits).sum(axis=1).argmin()
        change = mean[0, LEVELS] - self.examples[nearest, LEVELS]
        change -= np.median(change)
        edges = self.edges_hz.tolist()
        return [
            {"low_hz": edges[band], "high_hz": edges[band + 1], "change_db": float(change[band])}
            for band in np.argsort(-np.abs(change), kind="stable")[:count]
        ]

    def _scores(self, rows: NDArray[Any], windows: int) -> Floats:
        """Of rows that each average so many windows. Fewer windows scatter more, as 1 / n in variance."""
        extra = max(self.take_windows / windows - 1, 0) / max(self.take_windows - 1, 1)
        limits = np.sqrt((1 - extra) * self.take_limits**2 + extra * self.window_limits**2)
        distance = (_distances(rows, self.examples, self.spread).min(axis=1) / limits).max(axis=1)
        # The second limit switches the check off for machines that themselves sound like noise.
        doubt = _LEAST_TONALITY_DB + min(self.spread[TONALITY], _LEAST_TONALITY_DB) / np.sqrt(windows)
        allowed = max(_TONALITY_LOST * self.least_tonality, doubt)
        return np.maximum(distance, (self.least_tonality - rows[:, TONALITY]) / allowed)


def _mean_row(x: NDArray[Any]) -> Floats:
    if len(x) == 0:
        raise InputError("The recording is shorter than one window. Record for longer.")
    return x.mean(axis=0, keepdims=True, dtype=np.float64)


def _inner_groups(training: TrainingSet) -> Indices:
    """The given groups, or blocks of each state's windows where no state lies in two groups."""
    if len(np.unique([training.states, training.groups], axis=1).T) > training.n_states:
        return training.groups
    blocks = np.zeros_like(training.groups)
    for state in range(training.n_states):
        rows = np.flatnonzero(training.states == state)
        blocks[rows] = np.arange(len(rows)) * _TIME_BLOCKS // len(rows)
    return blocks


def _thinned(rows: NDArray[np.intp], count: int) -> NDArray[np.intp]:
    return rows[np.linspace(0, len(rows) - 1, min(count, len(rows))).round().astype(int)]


def _distances(rows: NDArray[Any], examples: NDArray[Any], spread: Floats) -> Floats:
    """(rows, examples, 3). Resonances are compared by correlation, since their depth varies with speed."""
    rows, examples = rows.astype(np.float64), examples.astype(np.float64)
    squares = [2 - 2 * _unit(rows[:, FLOOR]) @ _unit(examples[:, FLOOR]).T]
    for columns in (LEVELS, COUPLING):
        a, b = rows[:, columns] / spread[columns], examples[:, columns] / spread[columns]
        squares.append(((a**2).sum(axis=1)[:, None] + (b**2).sum(axis=1) - 2 * a @ b.T) / a.shape[1])
    return np.sqrt(np.stack(squares, axis=2).clip(0))


def _unit(rows: Floats) -> Floats:
    return rows / (np.linalg.norm(rows, axis=1, keepdims=True) + _LEAST_SPREAD)


def _limits(folds: list[Floats]) -> Floats:
    distances = np.vstack(folds)
    highest = np.quantile(distances, _QUANTILE, axis=0, method="higher")
    return np.maximum((_MARGIN + _FEW_TAKES_MARGIN / len(distances)) * highest, _LEAST_LIMITS)
