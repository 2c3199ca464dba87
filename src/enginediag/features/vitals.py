"""What the detector knows of each window: its spectrum, its level, its speed and its pattern over a cycle."""

import numpy as np
from scipy import fft

from enginediag.arrays import Floats, Singles
from enginediag.features import spectrum
from enginediag.signals.envelopes import means_between, slow_traces
from enginediag.signals.speed import Speed

CYCLE_EDGES = np.geomspace(0.02, 0.44, 9)  # in cycles per sample; lower bands ring on into the next firing
HARMONICS = 12
CYCLE_BANDS = len(CYCLE_EDGES) - 1
_ANGLES = 48
_PARTS = 5  # of a window, to find its quietest
_SILENT_DB = -300.0

# Columns of a row. Those of `features.spectrum` come first.
SPECTRUM = slice(0, spectrum.WIDTH)
COUPLING = slice(spectrum.COUPLING.start, SPECTRUM.stop - 1)
TONALITY = SPECTRUM.stop - 1
LEVEL, DIP, RPM = range(SPECTRUM.stop, SPECTRUM.stop + 3)
PATTERN = slice(RPM + 1, RPM + 1 + 2 * CYCLE_BANDS * HARMONICS)  # real and imaginary parts in turn
UNEVENNESS = slice(PATTERN.stop, PATTERN.stop + CYCLE_BANDS)


def vitals(x: Floats, sample_rate: float, length: int, speed: Speed | None, revolutions: int) -> Singles:
    """A row for each window of `length` samples. A cycle lasts so many `revolutions`.

    `LEVEL` is the RMS in dB, and `DIP` that of the window's quietest fifth. `PATTERN` is how deeply each
    band swells at each harmonic of the cycle, and `UNEVENNESS` how much that differs between cycles. Both
    are shares of the band's mean amplitude. Without a speed they are 0, and `RPM` is NaN.

    >>> vitals(np.sin(np.arange(8000.0)), 8000, 4000, None, 1)[:, LEVEL].round().tolist()
    [-3.0, -3.0]
    """
    windows = x[: len(x) // length * length].reshape(-1, length)
    windows = windows - windows.mean(axis=1, keepdims=True)
    rows = np.zeros((len(windows), UNEVENNESS.stop), np.float32)
    rows[:, SPECTRUM] = spectrum.spectrum_features(windows, sample_rate)
    parts = windows[:, : length // _PARTS * _PARTS].reshape(len(windows), _PARTS, -1)
    power = np.einsum("wps,wps->wp", parts, parts) / parts.shape[2] + 10 ** (_SILENT_DB / 10)
    rows[:, LEVEL], rows[:, DIP] = 10 * np.log10([power.mean(axis=1), power.min(axis=1)])
    rows[:, RPM] = np.nan
    if speed is not None and np.isfinite(speed.rpm).any():
        _add_cycles(rows, x, sample_rate, length / sample_rate, speed, revolutions)
    return rows


def _add_cycles(
    rows: Singles, x: Floats, sample_rate: float, window_s: float, speed: Speed, revolutions: int
) -> None:
    edges_s = np.arange(len(rows) + 1) * window_s
    middles_s = edges_s[:-1] + window_s / 2
    rows[:, RPM] = np.interp(middles_s, speed.time_s, speed.rpm)
    fastest_hz = np.nanmax(speed.rpm) / 60 / revolutions
    traces, rate = slow_traces(x, sample_rate, CYCLE_EDGES * sample_rate, min(_ANGLES * fastest_hz, sample_rate))
    envelopes = traces[1:] ** 0.25
    turned = speed.revolutions_at(speed.time_s) / revolutions
    starts, ends = speed.revolutions_at([edges_s[:-1], edges_s[1:]]) / revolutions
    for row, start, end in zip(rows, starts, ends, strict=True):
        if np.isfinite(row[RPM]) and (cycles := int(end - start)) >= 2:
            angles = (start + end - cycles) / 2 + np.arange(cycles * _ANGLES + 1) / _ANGLES
            places = np.interp(angles, turned, speed.time_s) * rate
            first = int(places[0])
            folded = means_between(envelopes[:, first : int(places[-1]) + 2], places - first)
            lines = fft.rfft(folded.reshape(CYCLE_BANDS, cycles, _ANGLES))
            lines = lines[..., 1 : HARMONICS + 1] / (lines[..., :1].real.mean(axis=1, keepdims=True) + 1e-20)
            row[PATTERN] = lines.mean(axis=1).ravel().view(np.float32)
            row[UNEVENNESS] = np.sqrt(lines.var(axis=1, ddof=1).mean(axis=1))
