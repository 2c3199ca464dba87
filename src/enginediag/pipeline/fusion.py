"""Joins the probabilities of several members, each a sensor and a feature family on the same windows."""

from collections.abc import Sequence

import numpy as np

from enginediag.arrays import Floats, Indices
from enginediag.models.base import TrainingSet
from enginediag.models.heads.linear import Linear

_INNER_FOLDS = 4
_SKILL_POWER = (
    8  # a member with 90% of the best skill gets 43% of its weight, and one with half gets next to none
)


def inner_probabilities(training: TrainingSet) -> Floats:
    """(windows, states), each row from a `Linear` that never saw its group.

    A row is NaN where `x` is, or where the other groups lack the window's state.
    """
    usable = np.isfinite(training.x).all(axis=1)
    folds = _inner_folds(training.groups, training.states)
    probabilities = np.full((len(usable), training.n_states), np.nan)
    for fold in range(_INNER_FOLDS):
        train = usable & (folds != fold)
        known, states = np.unique(training.states[train], return_inverse=True)
        test = np.flatnonzero(usable & (folds == fold) & np.isin(training.states, known))
        if len(test) and len(known) > 1:
            columns = (training.takes[train], training.groups[train], training.conditions[train])
            model = Linear.fit(TrainingSet(training.x[train], states, *columns))
            probabilities[test] = 0
            probabilities[np.ix_(test, known)] = model.probabilities(training.x[test])
    return probabilities


def _inner_folds(groups: Indices, states: Indices) -> Indices:
    """Groups are dealt in turn, state by state, so that every fold leaves some of each to train on."""
    _, first_rows, group_of = np.unique(groups, return_index=True, return_inverse=True)
    turns = np.argsort(np.argsort(states[first_rows], kind="stable"))
    return turns[group_of] % _INNER_FOLDS


def fusion_weights(members: Sequence[Floats], states: Indices, takes: Indices) -> Floats:
    """Weights that sum to 1, from each member's `inner_probabilities`.

    A member's skill is how far above chance it puts the true state, every take counting alike. Each weight
    follows that alone, since a handful of takes cannot show how the members' errors go together.
    """
    _, take_of, lengths = np.unique(takes, return_inverse=True, return_counts=True)
    skills = np.array([_over_chance(member, states) @ (1 / lengths[take_of]) for member in members]).clip(0)
    weights = (skills / skills.max()) ** _SKILL_POWER if skills.any() else np.ones(len(members))
    return weights / weights.sum()


def _over_chance(member: Floats, states: Indices) -> Floats:
    """A window that was not tested counts as a guess, so that a few lucky takes earn little."""
    return np.nan_to_num(member[np.arange(len(states)), states] - 1 / member.shape[1])


def fuse(members: Sequence[Floats], weights: Floats) -> Floats:
    """The weighted mean of (windows, states) probabilities, over the members that are not NaN in each row.

    Members of weight 0 count only where no other remains.

    >>> fuse([np.array([[1.0, 0.0], [np.nan, np.nan]]), np.array([[0.2, 0.8]] * 2)], np.array([1.0, 0.0]))
    array([[1. , 0. ],
           [0.2, 0.8]])
    """
    present = np.array([np.isfinite(member).all(axis=1) for member in members])
    shares = present * np.asarray(weights)[:, None]
    shares = np.where(shares.any(axis=0), shares, present)
    shares /= np.where(present.any(axis=0), shares.sum(axis=0), np.nan)
    return np.sum(
        [share[:, None] * np.nan_to_num(member) for share, member in zip(shares, members, strict=True)],
        axis=0,
    )
