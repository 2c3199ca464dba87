"""The spectral features as a workflow step."""

from typing import Any

from enginediag.features.spectrum import spectrum_features
from enginediag.features.take import Batch, Columns


def extract_spectrum(batch: Batch, settings: Any, method: None, choice: None) -> Columns:
    return {"features": spectrum_features(batch.windows, batch.sample_rate)}
