"""Every mode's mel outputs, from which any mapping is a slice and a DCT."""

from typing import Any

import numpy as np

from enginediag.arrays import Columns
from enginediag.decompose.methods import modes_low_to_high
from enginediag.features.cepstral.mel import filter_outputs, log_mel
from enginediag.features.mode_statistics import energies, ratio
from enginediag.signals.take import Batch


def extract(batch: Batch, settings: Any, method: str, choice: dict[str, int] | None) -> Columns:
    k = choice["k"] if choice else settings.sifting.modes
    modes = modes_low_to_high(method, batch.windows, k, settings, batch.ids)
    energy, centred = energies(modes), modes - modes.mean(axis=-1, keepdims=True)
    covariance = np.einsum("wkn,wn->wk", centred, batch.windows)
    return {
        "log_mel": log_mel(modes, batch, settings.cepstra),
        "filter_output": filter_outputs(modes, batch.sample_rate, settings.cepstra).mean(axis=2),
        "energy_share": ratio(energy, energy.sum(axis=1, keepdims=True)),
        "correlation": ratio(
            covariance, np.sqrt(energies(centred)) * np.sqrt(energies(batch.windows))[:, None]
        ),
    }
