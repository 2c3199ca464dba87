"""Figures of single windows: waveforms, modes, cepstra and scalograms."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from enginediag.arrays import Floats
from enginediag.features.cepstral.mel import mel_edges
from enginediag.report.album import COLOURS, GREY, panels, short

DRAWN_COLUMNS = 400
SPECTRUM_RANGE_DB = 70


def _envelope(axes: Axes, x: Floats, y: Floats, colour: str) -> None:
    """Each column's lowest and highest value, which keeps every impact and a small file."""
    starts = np.unique(np.linspace(0, len(y), DRAWN_COLUMNS, endpoint=False).astype(int))
    extremes = np.column_stack([np.minimum.reduceat(y, starts), np.maximum.reduceat(y, starts)])
    axes.plot(np.repeat(x[starts], 2), extremes.ravel(), color=colour)


def _spectrum(window: Floats, sample_rate: float) -> tuple[NDArray[Any], Floats]:
    """Hertz and amplitude, under a Hann window."""
    taper = np.hanning(len(window))
    return np.fft.rfftfreq(len(window), 1 / sample_rate), 2 * abs(np.fft.rfft(window * taper)) / taper.sum()


def waves_and_spectra(
    figure: Figure,
    windows: dict[str, Floats],
    sample_rate: float,
    unit: str,
    faint: frozenset[str] = frozenset(),
) -> None:
    """A row a window, on shared scales."""
    grid = figure.subplots(len(windows), 2, sharex="col", sharey="col", squeeze=False)
    top_db = -math.inf
    for (left, right), (name, window) in zip(grid, windows.items(), strict=True):
        colour = GREY if name in faint else COLOURS[0]
        hertz, amplitude = _spectrum(window, sample_rate)
        level_db = 20 * np.log10(amplitude + np.finfo(float).tiny)
        top_db = max(top_db, level_db.max())
        _envelope(left, np.arange(len(window)) / sample_rate, window, colour)
        _envelope(right, hertz, level_db.clip(level_db.max() - 2 * SPECTRUM_RANGE_DB), colour)
        left.set_title(short(name), loc="left")
        left.set_ylabel(short(unit) or "Amplitude")
        right.set_ylabel("dB")
    left.set(xlabel="Time (s)", xlim=(0, len(window) / sample_rate))
    right.set(
        xlabel="Frequency (Hz)", xlim=(0, sample_rate / 2), ylim=(top_db - SPECTRUM_RANGE_DB, top_db + 5)
    )
    right.locator_params(axis="x", nbins=6)  # more labels of five digits would touch
    grid[0, 1].set_title(f"Spectrum, in dB re 1 {short(unit) or 'recorded unit'}", loc="right")
    figure.align_ylabels()


def modes_over_filters(
    figure: Figure, modes: Floats, sample_rate: float, filters: int, mapped: dict[int, list[int]]
) -> None:
    """A row for each kept mode. `mapped` gives its first and last filter, all counted from 1."""
    edges = mel_edges(sample_rate, filters)
    grid = figure.subplots(len(mapped), sharex=True, squeeze=False)[:, 0]
    for axes, (mode, (first, last)) in zip(grid, mapped.items(), strict=True):
        for number in range(1, filters + 1):
            corners = edges[number - 1 : number + 2]
            axes.plot(corners, [0, 1, 0], color=GREY)
            if first <= number <= last:
                axes.fill(corners, [0, 1, 0], color=COLOURS[4], alpha=0.35, linewidth=0)
        hertz, amplitude = _spectrum(modes[mode - 1], sample_rate)
        _envelope(axes, hertz, amplitude / (amplitude.max() or 1), COLOURS[0])
        axes.set_title(f"Mode {mode}: filters {first} to {last}", loc="left")
        axes.set(ylabel="Share of peak", ylim=(0, 1.05))
    axes.set(xlabel="Frequency (Hz)", xlim=(0, sample_rate / 2))


def cepstral_maps(figure: Figure, states: list[str], maps: dict[str, NDArray[Any]], window_s: float) -> None:
    """A row a state and a column a feature, each (states, frames, coefficients)."""
    grid = figure.subplots(len(states), len(maps), sharex=True, sharey="col", squeeze=False)
    for column, (name, values) in zip(grid.T, maps.items(), strict=True):
        standard = (values - values.mean(axis=(0, 1))) / (values.std(axis=(0, 1)) + 1e-12)
        extent = (0, window_s, 0.5, values.shape[2] + 0.5)
        for axes, state, frames in zip(column, states, standard, strict=True):
            image = axes.imshow(frames.T, origin="lower", extent=extent, cmap="RdBu_r", vmin=-3, vmax=3)
            axes.set_title(short(state), loc="left")
            axes.set_ylabel(name.upper())
            axes.locator_params(axis="y", integer=True, nbins=4)
        axes.set_xlabel("Time (s)")
    figure.colorbar(image, ax=grid, label="Standard deviations from the mean", aspect=12 + 4 * len(states))


def scalograms(
    figure: Figure,
    states: list[str],
    pictures: NDArray[np.uint8],
    row_hertz: Floats,
    window_s: float,
    range_db: float | None,
) -> None:
    low, high = (-range_db, 0) if range_db else (0, 1)
    bottom, top = np.log10(row_hertz[[-1, 0]])
    decades = range(math.ceil(bottom), math.floor(top) + 1)
    ticks = list(decades) if len(decades) > 1 else [bottom, top]
    grid = panels(figure, states)
    for axes, picture in zip(grid, pictures, strict=True):
        levels = low + picture / 255 * (high - low)
        image = axes.imshow(levels, extent=(0, window_s, bottom, top), vmin=low, vmax=high)
        axes.set_yticks(ticks, [f"{10.0**tick:.5g}" for tick in ticks])
    figure.supxlabel("Time (s)")
    figure.supylabel("Frequency (Hz)")
    figure.colorbar(image, ax=grid, label="dB from the peak" if range_db else "Share of the peak")
