"""Per-mode statistics that several steps share."""

import numpy as np
from numpy.typing import NDArray


def ratio(top: NDArray[np.float64], bottom: NDArray[np.float64]) -> NDArray[np.float64]:
    """Zero where a mode is missing."""
    return np.divide(top, bottom, out=np.zeros(np.broadcast(top, bottom).shape), where=bottom > 0)


def energies(x: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.einsum("...n,...n->...", x, x)


def candidate_ks(k_range: tuple[int, int], pinned: int | None) -> list[int]:
    return [pinned] if pinned else list(range(k_range[0], k_range[1] + 1))
