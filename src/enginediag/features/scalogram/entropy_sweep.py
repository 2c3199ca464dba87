"""The vibration method's sweep: each mode's dispersion entropy. Modes run from high to low here."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from enginediag.arrays import Columns
from enginediag.decompose.methods import METHODS, modes_low_to_high
from enginediag.features.mode_statistics import candidate_ks, energies, ratio
from enginediag.features.scalogram.entropy import dispersion_entropy
from enginediag.lookup import load
from enginediag.signals.take import Batch


def _statistics(low_to_high: NDArray[Any], batch: Batch, denoising: Any) -> Columns:
    k = low_to_high.shape[1]
    entropy = dispersion_entropy(low_to_high, m=denoising.m, c=denoising.c, delay=denoising.delay)
    kept = ratio(energies(np.cumsum(low_to_high, axis=1)), energies(batch.windows)[:, None])
    # Entry i of the second is the energy left once the i highest modes are dropped.
    return {f"entropy_{k}": entropy[:, ::-1], f"energy_kept_{k}": kept[:, ::-1]}


def sweep(batch: Batch, settings: Any, method: str) -> Columns:
    denoising = settings.denoising
    if method != "vmd":
        # Sifting is too slow to repeat for the pictures, so the modes are stored.
        modes = modes_low_to_high(method, batch.windows, settings.sifting.modes, settings, batch.ids)
        return _statistics(modes, batch, denoising) | {"modes": modes.astype(np.float32)}
    ks = candidate_ks(denoising.k_range, denoising.k)
    columns: Columns = {}
    for result in load("decompose.vmd:sweep_modes")(batch.windows, ks, **METHODS[method].keywords(settings)):
        columns |= _statistics(result.modes, batch, denoising)
    return columns
