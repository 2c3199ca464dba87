"""Reads labelled recordings, and notes what the checks between them need."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from enginediag.errors import InputError
from enginediag.evaluate.leaks.properties import file_properties
from enginediag.evaluate.leaks.repeats import fingerprints
from enginediag.evaluate.leaks.signature import signature
from enginediag.io.quality import quality
from enginediag.io.recording import Recording
from enginediag.signals.sources import Source, by_file, read_sources
from enginediag.signals.take import Signal
from enginediag.simulate import is_simulated

MOST_UPSAMPLING = 10

Notes = dict[str, Any]


def identity(recording: Recording) -> Notes:
    """What tells whether another recording holds the same sound."""
    samples = recording.samples
    return {"fingerprints": fingerprints(samples), "signature": signature(samples, recording.sample_rate)}


def ingest(sources: Iterable[Source], to_rate: float | None) -> Iterator[tuple[Source, Signal, Notes]]:
    """A bad file gives empty signals with an `error` in their notes, for the survey to name all at once."""
    for own in by_file(sources):
        done = set()
        try:
            if not own[0].path.exists():
                raise InputError(f"{own[0].path}: no such file. Correct its path, or remove the row.")
            for source, recording in read_sources(own):
                yield source, *_prepared(source, recording, to_rate)
                done.add(source)
        except InputError as error:
            failed = [source for source in own if source not in done]
            if not any(source.is_sensor for source in failed):
                raise  # the survey sees only sensors
            nothing = Signal.of(Recording(np.zeros(0), 1))
            yield from ((source, nothing, {"error": str(error)}) for source in failed)


def _prepared(source: Source, recording: Recording, to_rate: float | None) -> tuple[Signal, Notes]:
    if not source.is_sensor:
        return Signal.of(recording, None, source.start_s or 0.0), {}
    if recording.samples.min() == recording.samples.max():
        raise InputError(
            f"{source.path}: channel '{recording.channel or source.channel or 1}' is dead: every sample has "
            "the same value. Name another channel in the manifest, or remove the row."
        )
    if to_rate and to_rate > MOST_UPSAMPLING * recording.sample_rate:
        raise InputError(
            f"{source.path}: `sample_rate: {to_rate:.10g}` is over {MOST_UPSAMPLING} times its "
            f"{recording.sample_rate:g} Hz, and resampling upward adds nothing. Give the rate in Hz, or none."
        )
    notes = {
        "recorded_rate": recording.sample_rate,
        "unit": recording.unit,
        "channel": recording.channel,
        "simulated": is_simulated(source.path),
        "quality": quality(recording),
        "properties": file_properties(recording, source.path),
        **identity(recording),
    }
    return Signal.of(recording, to_rate, source.start_s or 0.0), notes
