"""Means of rows that share a label."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Groups(NamedTuple):
    """In the sorted order of the labels."""

    means: NDArray[np.float64]
    first_rows: NDArray[np.intp]
    of_row: NDArray[np.intp]


def grouped(x: NDArray[Any], labels: NDArray[np.int64]) -> Groups:
    _, first_rows, of_row = np.unique(labels, return_index=True, return_inverse=True)
    members = np.split(np.argsort(of_row, kind="stable"), np.bincount(of_row).cumsum()[:-1])
    return Groups(np.array([x[rows].mean(axis=0, dtype=np.float64) for rows in members]), first_rows, of_row)
