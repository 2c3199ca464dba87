"""The acoustic method's choice of K: where the modes' lowest and highest centroids settle."""

import numpy as np

from enginediag.arrays import Columns, Floats, Indices
from enginediag.features.base import Decision
from enginediag.features.mode_statistics import candidate_ks
from enginediag.grouping import grouped
from enginediag.settings.features import MappingSettings
from enginediag.settings.project import Config
from enginediag.signals.windows import Batch


def centroids(batch: Batch, config: Config) -> Columns:
    """Each VMD mode's spectral centroid, for every K."""
    from enginediag.decompose.vmd import sweep_spectra
    from enginediag.decompose.vmd_kernel import centroid_bins

    ks = candidate_ks(config.mapping.k_range, config.mapping.k)
    bin_hz = batch.sample_rate / (2 * batch.spans.length)
    # One window at a time, so that its modes stay in the cache.
    bins = [list(map(centroid_bins, sweep_spectra(x, ks, **vars(config.vmd)))) for x in batch.windows]
    return {f"centroid_hz_{k}": bin_hz * np.array([row[i] for row in bins]) for i, k in enumerate(ks)}


def settled_k(ks: list[int], lowest: Floats, highest: Floats, share: float) -> tuple[int, bool]:
    """K and whether the bounds, each (states, ks), settle there. If not, K's next step moves them least."""
    if len(ks) == 1:
        return ks[0], True
    moves = (np.maximum(abs(np.diff(lowest)), abs(np.diff(highest))) / highest[:, :-1]).max(axis=0)
    settled = np.maximum.accumulate(moves[::-1])[::-1] < share
    return ks[int(settled.argmax() if settled.any() else moves.argmin())], bool(settled.any())


def choose(columns: Columns, states: Indices, mapping: MappingSettings) -> Decision:
    ks = candidate_ks(mapping.k_range, mapping.k)
    means = [grouped(np.sort(columns[f"centroid_hz_{k}"], axis=1), states).means for k in ks]
    lowest, highest = (np.column_stack([mean[:, end] for mean in means]) for end in (0, -1))
    k, settled = settled_k(ks, lowest, highest, mapping.settled_share)
    table = [
        {"k": size, "state": int(state), "mode": mode + 1, "centroid_hz": float(value)}
        for size, mean in zip(ks, means, strict=True)
        for state, row in zip(np.unique(states), mean, strict=True)
        for mode, value in enumerate(row)
    ]
    return Decision({"k": k}, table, {"settled": settled, "pinned": len(ks) == 1})
