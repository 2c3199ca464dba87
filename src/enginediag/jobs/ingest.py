"""Reads one labelled recording."""

from pathlib import Path
from typing import Any

from enginediag.errors import InputError
from enginediag.evaluate.repeats import landmarks
from enginediag.io.quality import quality
from enginediag.io.read import read
from enginediag.signals.prepare import prepare, trim


def ingest(
    output: Path, path: str, start_s: float | None, end_s: float | None, to_rate: float | None, **options: Any
) -> None:
    file = Path(path).absolute()
    recording = trim(read(file, **options), str(file), start_s, end_s)
    if not len(recording.samples) or recording.samples.min() == recording.samples.max():
        raise InputError(
            f"{file}: channel '{recording.channel or options['channel'] or 1}' is dead: every sample has the "
            "same value. Name another channel in the manifest, or remove the row."
        )
    notes = {
        "recorded_rate": recording.sample_rate,
        "unit": recording.unit,
        "channel": recording.channel,
        "quality": quality(recording),
        "landmarks": landmarks(recording.samples),
    }
    prepare(recording, to_rate, start_s or 0.0).save(output, notes)
