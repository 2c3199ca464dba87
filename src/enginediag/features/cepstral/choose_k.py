"""The acoustic method's choice of K: where the modes' lowest and highest centroids settle."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from enginediag.arrays import Columns
from enginediag.features.mode_statistics import candidate_ks
from enginediag.grouping import grouped


def settled_k(
    ks: list[int], lowest: NDArray[np.float64], highest: NDArray[np.float64], share: float
) -> tuple[int, bool]:
    """K and whether the bounds, each (states, ks), settle there. If not, K's next step moves them least."""
    if len(ks) == 1:
        return ks[0], True
    moves = (np.maximum(abs(np.diff(lowest)), abs(np.diff(highest))) / highest[:, :-1]).max(axis=0)
    settled = np.maximum.accumulate(moves[::-1])[::-1] < share
    return ks[int(settled.argmax() if settled.any() else moves.argmin())], bool(settled.any())


def choose(columns: Columns, states: NDArray[np.int64], settings: Any) -> dict[str, Any]:
    ks = candidate_ks(settings.mapping.k_range, settings.mapping.k)
    centroids = [np.sort(columns[f"centroid_hz_{k}"], axis=1) for k in ks]
    means = [grouped(values, states).means for values in centroids]
    lowest, highest = (np.column_stack([mean[:, end] for mean in means]) for end in (0, -1))
    k, settled = settled_k(ks, lowest, highest, settings.mapping.settled_share)
    table = [
        {"k": size, "state": int(state), "mode": mode + 1, "centroid_hz": float(value)}
        for size, mean in zip(ks, means, strict=True)
        for state, row in zip(np.unique(states), mean, strict=True)
        for mode, value in enumerate(row)
    ]
    return {"choice": {"k": k}, "settled": settled, "pinned": len(ks) == 1, "table": table}
