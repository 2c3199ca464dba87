"""The vibration method's choice of K and modes: where dispersion entropy turns."""

import numpy as np

from enginediag.arrays import Columns, Floats
from enginediag.features.base import Decision
from enginediag.features.mode_statistics import candidate_ks, energies, ratio
from enginediag.settings.features import DenoisingSettings
from enginediag.settings.project import Config
from enginediag.signals.windows import Batch


def entropies(low_to_high: Floats, batch: Batch, denoising: DenoisingSettings) -> Columns:
    """Each mode's dispersion entropy, from high frequency to low as the paper numbers them."""
    from enginediag.features.scalogram.entropy import dispersion_entropy

    k = low_to_high.shape[1]
    entropy = dispersion_entropy(low_to_high, m=denoising.m, c=denoising.c, delay=denoising.delay)
    kept = ratio(energies(np.cumsum(low_to_high, axis=1)), energies(batch.windows)[:, None])
    # Entry i of the second is the energy left once the i highest modes are dropped.
    return {f"entropy_{k}": entropy[:, ::-1], f"energy_kept_{k}": kept[:, ::-1]}


def vmd_entropies(batch: Batch, config: Config) -> Columns:
    from enginediag.decompose.vmd import sweep_modes

    ks = candidate_ks(config.denoising.k_range, config.denoising.k)
    columns: Columns = {}
    for result in sweep_modes(batch.windows, ks, **vars(config.vmd)):
        columns |= entropies(result.modes, batch, config.denoising)
    return columns


def turning_point(by_k: dict[int, Floats], margin: float) -> tuple[int, int]:
    """K and how many of its highest modes to drop, from each K's entropies, high mode first."""
    for k, entropy in sorted(by_k.items()):
        if entropy.max() > entropy[0] + margin:
            return k, min(int(entropy.argmax()) + 1, k - 1)
    return max(by_k), 0


def choose(columns: Columns, denoising: DenoisingSettings) -> Decision:
    by_k = {v.shape[1]: v.mean(axis=0) for name, v in columns.items() if name.startswith("entropy_")}
    k, drop = turning_point(by_k, denoising.turn_margin)
    drop = drop if denoising.drop is None else denoising.drop
    table = [
        {"k": size, "mode": mode + 1, "entropy": float(value), "kept": size == k and mode >= drop}
        for size, entropy in by_k.items()
        for mode, value in enumerate(entropy)
    ]
    energy_kept = float(columns[f"energy_kept_{k}"][:, drop].mean())
    return Decision(
        {"k": k, "drop": drop}, table, {"energy_kept": energy_kept, "pinned": denoising.drop is not None}
    )
