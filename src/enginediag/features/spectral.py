"""The spectral features as a workflow step."""

from typing import Any

from enginediag.arrays import Columns
from enginediag.features.spectrum import spectrum_features
from enginediag.signals.take import Batch


def extract_spectrum(batch: Batch, settings: Any, method: None, choice: None) -> Columns:
    return {"features": spectrum_features(batch.windows, batch.sample_rate)}
