"""The vibration method's choice of K and modes: where dispersion entropy turns."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from enginediag.arrays import Columns


def turning_point(entropies: dict[int, NDArray[np.float64]], margin: float) -> tuple[int, int]:
    """K and how many of its highest modes to drop, from each K's entropies, high mode first."""
    for k, entropy in sorted(entropies.items()):
        if entropy.max() > entropy[0] + margin:
            return k, min(int(entropy.argmax()) + 1, k - 1)
    return max(entropies), 0


def choose(columns: Columns, states: NDArray[np.int64], settings: Any) -> dict[str, Any]:
    entropies = {v.shape[1]: v.mean(axis=0) for name, v in columns.items() if name.startswith("entropy_")}
    k, drop = turning_point(entropies, settings.denoising.turn_margin)
    pinned = getattr(settings.denoising, "drop", None)
    drop = drop if pinned is None else pinned
    table = [
        {"k": size, "mode": mode + 1, "entropy": float(value), "kept": size == k and mode >= drop}
        for size, entropy in entropies.items()
        for mode, value in enumerate(entropy)
    ]
    energy_kept = float(columns[f"energy_kept_{k}"][:, drop].mean())
    return {
        "choice": {"k": k, "drop": drop},
        "energy_kept": energy_kept,
        "pinned": pinned is not None,
        "table": table,
    }
