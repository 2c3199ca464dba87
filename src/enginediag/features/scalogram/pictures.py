"""Scalograms of raw or denoised windows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from enginediag.arrays import Columns
from enginediag.decompose.methods import modes_low_to_high
from enginediag.features.scalogram.morse import scalogram
from enginediag.signals.take import Batch


def _pictures(windows: NDArray[np.float64], sample_rate: float, settings: Any) -> Columns:
    options = {name: value for name, value in vars(settings.scalogram).items() if name != "window_s"}
    return {"features": scalogram(windows, sample_rate=sample_rate, **options)}


def extract_plain(batch: Batch, settings: Any, method: None, choice: None) -> Columns:
    return _pictures(batch.windows, batch.sample_rate, settings)


def extract_denoised(batch: Batch, settings: Any, method: str, choice: dict[str, int]) -> Columns:
    k = choice["k"]
    modes = (
        batch.swept["modes"]
        if batch.swept
        else modes_low_to_high(method, batch.windows, k, settings, batch.ids)
    )
    # Rounded as stored modes are, so that diagnosis draws the picture that training drew.
    kept = modes[:, : k - choice["drop"]].astype(np.float32)
    return _pictures(kept.sum(axis=1, dtype=np.float64), batch.sample_rate, settings)
