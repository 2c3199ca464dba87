"""The acoustic method's sweep: each mode's spectral centroid for every K."""

from typing import Any

import numpy as np

from enginediag.arrays import Columns
from enginediag.decompose.methods import METHODS
from enginediag.decompose.vmd import sweep_spectra
from enginediag.features.mode_statistics import candidate_ks, ratio
from enginediag.signals.take import Batch


def sweep(batch: Batch, settings: Any, method: str) -> Columns:
    ks = candidate_ks(settings.mapping.k_range, settings.mapping.k)
    length = batch.windows.shape[1]
    hertz = np.arange(length) * batch.sample_rate / (2 * length)
    columns = {}
    for k, spectra in zip(
        ks, sweep_spectra(batch.windows, ks, **METHODS[method].keywords(settings)), strict=True
    ):
        magnitudes = np.abs(spectra)
        columns[f"centroid_hz_{k}"] = ratio(magnitudes @ hertz, magnitudes.sum(axis=-1))
    return columns
