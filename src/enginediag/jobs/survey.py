"""Checks the labelled recordings against each other, before anything costly runs."""

from pathlib import Path
from statistics import median_low
from typing import Any

from enginediag.errors import InputError
from enginediag.evaluate.repeats import first_repeat
from enginediag.io.recording import same_unit
from enginediag.jobs.files import write_json
from enginediag.signals.take import Outline, read_notes, same_rate


def _require_one_rate(rates: dict[str, float], slowest: float) -> None:
    usual = median_low(rates.values())
    odd = max(rates, key=lambda name: abs(rates[name] - usual))
    if not same_rate(min(rates.values()), max(rates.values())):
        raise InputError(
            f"{odd}: its sample rate of {rates[odd]:g} Hz differs from the {usual:g} Hz of other recordings. "
            f"Set `sample_rate: {slowest:g}` in config.yaml to resample them all to the slowest."
        )


def _common_unit(notes: dict[str, Any]) -> str:
    units = [(name, note["unit"]) for name, note in notes.items() if note["unit"]]
    for name, unit in units:
        if not same_unit(unit, units[0][1]):
            raise InputError(
                f"{name}: its unit is {unit} but that of {units[0][0]} is {units[0][1]}. "
                "Export all recordings in one unit, or check their channels."
            )
    return units[0][1] if units else ""


def survey(output: Path, takes: list[str], names: list[str], windows_s: list[float]) -> None:
    notes = dict(zip(names, map(read_notes, takes), strict=True))
    outlines = {name: Outline(**note["outline"]) for name, note in notes.items()}
    # Upsampling restores no frequencies: a model would learn to tell the recorders apart.
    rates = {name: min(note["recorded_rate"], outlines[name].sample_rate) for name, note in notes.items()}
    _require_one_rate(rates, min(note["recorded_rate"] for note in notes.values()))
    unit = _common_unit(notes)
    for name, outline in outlines.items():
        outline.require_window(name, max(windows_s))
        if not all(len(outline.sounding_windows(window_s)) for window_s in windows_s):
            raise InputError(
                f"{name}: every window is digital silence. Check its channel, or remove the row."
            )
    marks = [note.pop("landmarks") for note in notes.values()]
    if repeat := first_repeat([outline.digest for outline in outlines.values()], marks):
        raise InputError(
            f"{names[repeat[1]]}: it holds the same data as {names[repeat[0]]}, in whole or in part, which "
            "would leak from training into testing. Remove one of the two rows, or trim off the overlap."
        )
    sample_rate = median_low(outline.sample_rate for outline in outlines.values())
    common = {"sample_rate": sample_rate, "lowest_rate": median_low(rates.values()), "unit": unit}
    write_json(output, {**common, "recordings": list(notes.values())})
