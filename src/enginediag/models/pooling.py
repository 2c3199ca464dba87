"""Means of rows that share a label."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def pool(x: NDArray[Any], labels: NDArray[np.int64]) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    """The mean row of each label in sorted order, and for each row of `x` the index of its mean."""
    _, index, counts = np.unique(labels, return_inverse=True, return_counts=True)
    members = np.split(np.argsort(index, kind="stable"), np.cumsum(counts)[:-1])
    return np.stack([x[rows].mean(axis=0, dtype=np.float64) for rows in members]), index
