"""Draws one window of each of a few states, raw and as a feature sees it."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from enginediag.decompose.methods import modes_low_to_high
from enginediag.features.catalog import FEATURES
from enginediag.features.cepstral.mel import extract_mfcc
from enginediag.features.recipe import Recipe
from enginediag.jobs.files import read_json
from enginediag.report import signals
from enginediag.report.album import Album, panel_rows
from enginediag.settings.project import as_attributes
from enginediag.signals.take import Batch, Take

ROW_IN = 0.85


def _middle_window(path: str, window_s: float) -> Batch:
    take = Take.load(path)
    numbers = take.outline.sounding_windows(window_s)
    return take.batch(numbers[[len(numbers) // 2]], window_s)


def _height(rows: int) -> float:
    return 0.7 + ROW_IN * rows


def draw_waveforms(
    output: Path, takes: list[str], states: list[str], sheet: str, simulated: bool, window_s: float, unit: str
) -> None:
    batches = [_middle_window(path, window_s) for path in takes]
    windows = {state: batch.windows[0] for state, batch in zip(states, batches, strict=True)}
    caption = "Waveform and spectrum of each state: the middle window of one recording, on shared scales."
    album = Album(output, simulated)
    with album.figure(f"waveforms{sheet}", "recordings", caption, _height(len(states))) as figure:
        signals.waves_and_spectra(figure, windows, batches[0].sample_rate, unit)


def _draw_modes(album: Album, recipe: Recipe, method: str, batch: Batch, state: str, unit: str) -> None:
    settings, name, choice = as_attributes(recipe.settings), recipe.name, recipe.choice or {}
    k = choice.get("k") or settings.sifting.modes
    modes = modes_low_to_high(method, batch.windows, k, settings, batch.ids)[0]
    kept = recipe.selection["modes"] if recipe.selection else range(choice["drop"] + 1, k + 1)
    rows, dropped = {"Window": batch.windows[0]}, set()
    for number, mode in enumerate(modes if recipe.selection else modes[::-1], start=1):
        title = f"Mode {number}, {'kept' if number in kept else 'dropped'}"
        rows[title] = mode
        dropped |= set() if number in kept else {title}
    caption = (
        f"{name}: one window of '{state}', its {k} {method.upper()} modes and their spectra. Modes are "
        f"numbered from {'low to high' if recipe.selection else 'high to low'} frequency."
    )
    with album.figure(f"modes_{name}", name, caption, _height(k + 1)) as figure:
        signals.waves_and_spectra(figure, rows, batch.sample_rate, unit, frozenset(dropped))
    if recipe.selection:
        mapped = dict(zip(kept, recipe.selection["filter_ranges"], strict=True))
        caption = (
            f"{name}: each kept mode's spectrum in that window, over the mel filters. Its own filters are "
            "shaded, and all are drawn at one height."
        )
        with album.figure(f"filters_{name}", name, caption, _height(len(kept))) as figure:
            signals.modes_over_filters(figure, modes, batch.sample_rate, settings.cepstra.filters, mapped)


def _draw_cepstra(album: Album, recipe: Recipe, batches: list[Batch], states: list[str], sheet: str) -> None:
    settings = as_attributes(recipe.settings)
    maps = {
        "mfcc": np.concatenate([extract_mfcc(batch, settings, None, None)["features"] for batch in batches])
    }
    maps[recipe.name] = np.concatenate([recipe(batch) for batch in batches])
    caption = (
        f"{' and '.join(map(str.upper, maps))} maps of one window of each state. "
        "A row of a map is one coefficient, standardised over the windows shown."
    )
    with album.figure(f"maps_{recipe.name}{sheet}", recipe.name, caption, _height(len(states))) as figure:
        signals.cepstral_maps(figure, states, maps, recipe.window_s)


def _draw_scalograms(
    album: Album, recipe: Recipe, batches: list[Batch], states: list[str], sheet: str
) -> None:
    from enginediag.features.scalogram.morse import row_frequencies

    options: dict[str, Any] = recipe.settings["scalogram"]
    rows = {name: options[name] for name in ("voices", "octaves", "top_frequency")}
    hertz = row_frequencies(sample_rate=batches[0].sample_rate, **rows)
    pictures = np.concatenate([recipe(batch) for batch in batches])
    caption = (
        f"{recipe.name}: the scalogram of one window of each state. The network gets the same levels in "
        "another colour map."
    )
    height = 0.5 + 1.7 * panel_rows(len(states))
    with album.figure(f"scalograms_{recipe.name}{sheet}", recipe.name, caption, height) as figure:
        signals.scalograms(figure, states, pictures, hertz, recipe.window_s, options["range_db"])


DRAWERS = {"cepstra": _draw_cepstra, "scalogram": _draw_scalograms}


def draw_feature(
    output: Path,
    takes: list[str],
    states: list[str],
    sheet: str,
    simulated: bool,
    recipe: Recipe,
    unit: str,
    sweeps: str | None = None,
) -> None:
    """The first sheet, whose `sheet` is empty, also shows the modes of its first state."""
    feature, album = FEATURES[recipe.name], Album(output, simulated)
    if sweeps:
        recipe = replace(recipe, selection=read_json(sweeps, "choices.json")["selection"])
    batches = [_middle_window(path, recipe.window_s) for path in takes]
    if feature.method and not sheet:
        _draw_modes(album, recipe, feature.method, batches[0], states[0], unit)
    DRAWERS[feature.kind](album, recipe, batches, states, sheet)
