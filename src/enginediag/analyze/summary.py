"""An analysis as plain numbers, for JSON."""

import math
from typing import Any

import numpy as np

from enginediag.analyze.analysis import Analysis
from enginediag.analyze.balance import Balance
from enginediag.analyze.views import AngleViews
from enginediag.arrays import Floats, Indices
from enginediag.signals.angle import OrderSpectrum

PEAKS = 8
LOW_HARMONICS = 48.5  # of the cycle. Above them, lines belong to resonances more than to the crank
PROMINENCE = 3  # times the floor about a line


def strongest_lines(spectrum: OrderSpectrum, highest: float = math.inf) -> Indices:
    """The places of the highest peaks that stand clear of their surroundings, highest first."""
    amplitude = spectrum.amplitude[spectrum.orders <= highest]
    inner = amplitude[1:-1]
    # The spectrum of one or two revolutions has no points between its lines, so a line need not be a peak.
    is_coarse = len(inner) > 0 and spectrum.orders[1] >= 0.5
    peaks = 1 + np.flatnonzero(is_coarse | ((inner > amplitude[:-2]) & (inner >= amplitude[2:])))
    floors = np.array([np.percentile(amplitude[max(peak - 32, 0) : peak + 33], 25) for peak in peaks])
    peaks = peaks[amplitude[peaks] > np.maximum(PROMINENCE * floors, amplitude.max() / 1000)]
    return peaks[np.argsort(-amplitude[peaks])[:PEAKS]]


def _lines(spectrum: OrderSpectrum, highest: float, size: str) -> list[dict[str, float]]:
    places = strongest_lines(spectrum, highest)
    return [{"order": spectrum.orders[place], size: spectrum.amplitude[place]} for place in places]


def _variation(values: Floats) -> float:
    """The spread from one cycle to the next, as a share. A slow change adds nothing to it."""
    return float(np.diff(values).std(ddof=1) / np.sqrt(2) / values.mean()) if len(values) > 2 else math.nan


def _bands(views: AngleViews) -> list[dict[str, float]]:
    return [
        {
            "low_hz": low,
            "high_hz": high,
            "peak_db": levels.max(),
            "peak_deg": views.edges_deg[levels.argmax() :][:2].mean(),
        }
        for (low, high), levels in zip(views.bands_hz, views.band_db, strict=True)
    ]


def _cylinders(balance: Balance) -> list[dict[str, Any]]:
    return [
        {
            "cylinder": cylinder,
            "firing": firing + 1,
            "contribution_rpm": gains.mean(),
            "scatter_rpm": gains.std(ddof=1),
            "weak": firing == balance.weak,
        }
        for firing, (cylinder, gains) in enumerate(zip(balance.cylinders, balance.gains_rpm.T, strict=True))
    ]


def _strict(value: Any) -> Any:
    """With None for NaN, and no more digits than any sensor gives."""
    if isinstance(value, dict):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, list | np.ndarray):
        return [_strict(item) for item in value]
    if isinstance(value, float):
        return float(f"{value:.7g}") if math.isfinite(value) else None
    return value


def summary(analysis: Analysis) -> dict[str, Any]:
    setup, signal, level = analysis.setup, analysis.signal, analysis.levels
    views, balance, cycle_hz = analysis.views, analysis.balance, analysis.cycle_hz
    rpm_per_hz = 60 * analysis.revolutions if setup.states_rpm else math.nan
    return _strict(
        {
            "recording": str(analysis.path),
            "simulated": analysis.simulated,
            "channel": signal and signal.channel,
            "unit": signal and signal.unit,
            "sample_rate": signal and signal.sample_rate,
            "duration_s": analysis.duration_s,
            "rpm": analysis.mean_cycle_hz * rpm_per_hz,
            "cycle_hz": analysis.mean_cycle_hz,
            "speed_source": "tacho" if setup.tacho else "channel" if setup.speed_channel else "signal",
            "cycles": len(cycle_hz),
            "speed": {
                "time_s": analysis.cycles_s.mean(axis=1),
                "rpm": cycle_hz * rpm_per_hz if setup.states_rpm else None,
                "cycle_hz": cycle_hz,
            },
            "rms": level and level.rms,
            "kurtosis": level and level.kurtosis,
            "orders_per": "revolution" if setup.states_rpm else "cycle",
            "orders": _lines(views.orders, LOW_HARMONICS / analysis.revolutions, "amplitude")
            if views
            else [],
            "envelope_orders": _lines(views.envelope_orders, math.inf, "depth") if views else [],
            "bands": _bands(views) if views else [],
            "cycle_variation": {
                "rms": views and _variation(views.cycle_rms),
                # A speed tracked from the signal is smoothed over several cycles.
                "speed": _variation(cycle_hz) if setup.tacho else None,
            },
            "cylinders": _cylinders(balance) if balance else [],
            "weak_cylinder": balance and balance.weak_cylinder,
            "warnings": analysis.warnings,
        }
    )
