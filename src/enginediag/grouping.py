"""Rows that belong together: those that share a label, and unbroken runs."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from enginediag.arrays import Floats, Indices


class Groups(NamedTuple):
    """In the sorted order of the labels."""

    means: Floats
    first_rows: Indices
    of_row: Indices


def numbered(labels: ArrayLike) -> Indices:
    """Each label's place among the sorted distinct labels."""
    return np.unique(labels, return_inverse=True)[1]


def members(of_row: Indices) -> list[Indices]:
    """The rows of each group, given each row's group as `numbered` counts them."""
    return np.split(np.argsort(of_row, kind="stable"), np.bincount(of_row).cumsum()[:-1])


def grouped(x: NDArray[Any], labels: Indices) -> Groups:
    _, first_rows, of_row = np.unique(labels, return_index=True, return_inverse=True)
    means = np.array([x[rows].mean(axis=0, dtype=np.float64) for rows in members(of_row)])
    return Groups(means, first_rows, of_row)


def runs(mask: ArrayLike) -> list[slice]:
    """The stretches in which `mask` is true.

    >>> runs([True, True, False, True])
    [slice(0, 2, None), slice(3, 4, None)]
    """
    changes = np.flatnonzero(np.diff(np.asarray(mask, bool), prepend=False, append=False)).tolist()
    return [slice(start, stop) for start, stop in zip(changes[::2], changes[1::2], strict=True)]
