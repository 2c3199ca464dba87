"""Every mode's mel outputs, from which any mapping is a slice and a DCT."""

import numpy as np

from enginediag.arrays import Columns, Floats
from enginediag.features.cepstral.mel import bin_weights, frame_spectra, log_mel
from enginediag.features.mode_statistics import energies, ratio
from enginediag.settings.features import CepstraSettings
from enginediag.signals.windows import Batch


def mode_outputs(modes: Floats, batch: Batch, cepstra: CepstraSettings) -> Columns:
    energy = energies(modes)
    spread = np.sqrt(np.maximum(energy - modes.sum(axis=-1) ** 2 / modes.shape[-1], 0))
    covariance = (modes @ batch.windows[..., None])[..., 0]  # the windows have no mean
    return {
        "log_mel": log_mel(modes, batch, cepstra),
        "filter_output": _mean_outputs(modes, batch, cepstra),
        "energy_share": ratio(energy, energy.sum(axis=1, keepdims=True)),
        "correlation": ratio(covariance, spread * np.sqrt(energies(batch.windows))[:, None]),
    }


def _mean_outputs(modes: Floats, batch: Batch, cepstra: CepstraSettings) -> Floats:
    """(windows, modes, filters), with no pre-emphasis. They only choose filters, so float32 is enough."""
    peaks = np.abs(batch.windows).max(axis=1)[:, None, None] + np.finfo(float).tiny
    scaled = np.multiply(modes, 1 / peaks, out=np.empty(modes.shape, np.float32))
    means = np.array([each.mean(axis=0) for each in frame_spectra(scaled, batch.sample_rate, cepstra)])
    return means.reshape(*modes.shape[:2], -1) @ bin_weights(batch.sample_rate, cepstra) * peaks
