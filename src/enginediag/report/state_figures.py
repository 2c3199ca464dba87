"""Draws one window of each of a few states, raw and as a feature sees it."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from enginediag.decompose.methods import Method
from enginediag.features.catalog import FEATURES
from enginediag.features.recipe import Recipe
from enginediag.features.scalogram.features import row_hertz
from enginediag.pipeline.trained import Mounting
from enginediag.report import signals
from enginediag.report.album import Album, panel_rows
from enginediag.signals.take import Signal, Take
from enginediag.signals.windows import Batch, cut_by_time

ROW_IN = 0.85
STATES_A_SHEET = 8


def _middle_window(signal: Signal, window_s: float) -> Batch:
    spans = cut_by_time(signal.outline, window_s)
    return Batch(signal, replace(spans, numbers=spans.numbers[[len(spans.numbers) // 2]]))


def _sheets(
    takes: Mapping[str, Take], sensor: str, window_s: float
) -> Iterator[tuple[str, list[str], list[Batch]]]:
    """What ends each sheet's file name, its states, and a window of each."""
    for number, first in enumerate(range(0, len(takes), STATES_A_SHEET), start=1):
        states = list(takes)[first : first + STATES_A_SHEET]
        batches = [_middle_window(takes[state].signals[sensor], window_s) for state in states]
        yield f"_{number}" if first else "", states, batches


def _height(rows: int) -> float:
    return 0.7 + ROW_IN * rows


def draw_waveforms(
    album: Album, takes: Mapping[str, Take], mountings: Mapping[str, Mounting], window_s: float
) -> None:
    """`takes` has one for each state."""
    for number, (sensor, mounting) in enumerate(mountings.items(), start=1):
        name = f"waveforms_sensor{number}" if number > 1 else "waveforms"
        caption = "Waveform and spectrum of each state: the middle window of one recording, on shared scales."
        caption += f" The sensor is '{sensor}'." if sensor else ""
        for sheet, states, batches in _sheets(takes, sensor, window_s):
            windows = {state: batch.windows[0] for state, batch in zip(states, batches, strict=True)}
            with album.figure(name + sheet, "recordings", caption, _height(len(states))) as figure:
                signals.waves_and_spectra(figure, windows, batches[0].sample_rate, mounting.unit)


def _draw_modes(album: Album, recipe: Recipe, method: Method, batch: Batch, state: str, unit: str) -> None:
    settings, name, choice = recipe.config, recipe.name, recipe.choice or {}
    k = choice.get("k") or settings.sifting.modes
    modes = method.modes(batch, k, settings)[0]
    kept = recipe.selection["modes"] if recipe.selection else range(choice["drop"] + 1, k + 1)
    rows, dropped = {"Window": batch.windows[0]}, set()
    for number, mode in enumerate(modes if recipe.selection else modes[::-1], start=1):
        title = f"Mode {number}, {'kept' if number in kept else 'dropped'}"
        rows[title] = mode
        dropped |= set() if number in kept else {title}
    caption = (
        f"{name}: one window of '{state}', its {k} {method.name.upper()} modes and their spectra. Modes are "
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
    plain = [FEATURES["mfcc"].extract(batch, recipe.config, None)["features"] for batch in batches]
    maps = {"mfcc": np.concatenate(plain)}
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
    hertz, range_db = row_hertz(recipe.config, batches[0].sample_rate), recipe.config.scalogram.range_db
    pictures = np.concatenate([recipe(batch) for batch in batches])
    caption = (
        f"{recipe.name}: the scalogram of one window of each state. The network gets the same levels in "
        "another colour map."
    )
    height = 0.5 + 1.7 * panel_rows(len(states))
    with album.figure(f"scalograms_{recipe.name}{sheet}", recipe.name, caption, height) as figure:
        signals.scalograms(figure, states, pictures, hertz, recipe.window_s, range_db)


def draw_feature(album: Album, recipe: Recipe, takes: Mapping[str, Take], sensor: str, unit: str) -> None:
    """`takes` has one for each state. The modes shown are those of the first."""
    draw = _draw_scalograms if recipe.feature.shape == "picture" else _draw_cepstra
    for sheet, states, batches in _sheets(takes, sensor, recipe.window_s):
        if recipe.feature.method and not sheet:
            _draw_modes(album, recipe, recipe.feature.method, batches[0], states[0], unit)
        draw(album, recipe, batches, states, sheet)
