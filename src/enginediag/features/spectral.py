"""The spectral features as workflow steps."""

from typing import Any

from enginediag.features.spectrum import novelty_features, spectrum_features
from enginediag.features.take import Batch, Columns


def extract_spectrum(batch: Batch, settings: Any, method: None, choice: None) -> Columns:
    return {"features": spectrum_features(batch.windows, batch.sample_rate)}


def extract_novelty(batch: Batch, settings: Any, method: None, choice: None) -> Columns:
    return {"features": novelty_features(batch.windows, batch.sample_rate)}
