"""Every mode's mel outputs, from which any mapping is a slice and a DCT."""

import numpy as np

from enginediag.arrays import Columns, Floats
from enginediag.features.cepstral.mel import filter_outputs, log_mel
from enginediag.features.mode_statistics import energies, ratio
from enginediag.settings.features import CepstraSettings
from enginediag.signals.windows import Batch


def mode_outputs(modes: Floats, batch: Batch, cepstra: CepstraSettings) -> Columns:
    energy, centred = energies(modes), modes - modes.mean(axis=-1, keepdims=True)
    covariance = np.einsum("wkn,wn->wk", centred, batch.windows)
    return {
        "log_mel": log_mel(modes, batch, cepstra),
        "filter_output": filter_outputs(modes, batch.sample_rate, cepstra).mean(axis=2),
        "energy_share": ratio(energy, energy.sum(axis=1, keepdims=True)),
        "correlation": ratio(
            covariance, np.sqrt(energies(centred)) * np.sqrt(energies(batch.windows))[:, None]
        ),
    }
