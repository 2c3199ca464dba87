"""Reads labelled recordings, and notes what the checks between them need."""

from collections.abc import Iterable, Iterator
from typing import Any

from enginediag.errors import InputError
from enginediag.evaluate.leaks.properties import file_properties
from enginediag.evaluate.leaks.repeats import fingerprints
from enginediag.evaluate.leaks.signature import signature
from enginediag.io.quality import quality
from enginediag.io.recording import Recording
from enginediag.signals.sources import Source, read_sources
from enginediag.signals.take import Signal

MOST_UPSAMPLING = 10

Notes = dict[str, Any]


def identity(recording: Recording) -> Notes:
    """What tells whether another recording holds the same sound."""
    samples = recording.samples
    return {"fingerprints": fingerprints(samples), "signature": signature(samples, recording.sample_rate)}


def ingest(sources: Iterable[Source], to_rate: float | None) -> Iterator[tuple[Source, Signal, Notes]]:
    for source, recording in read_sources(sources):
        samples, offset_s = recording.samples, source.start_s or 0.0
        if not source.is_sensor:
            yield source, Signal.of(recording, None, offset_s), {}
            continue
        if samples.min() == samples.max():
            raise InputError(
                f"{source.path}: channel '{recording.channel or source.channel or 1}' is dead: every sample "
                "has the same value. Name another channel in the manifest, or remove the row."
            )
        if to_rate and to_rate > MOST_UPSAMPLING * recording.sample_rate:
            raise InputError(
                f"{source.path}: `sample_rate: {to_rate:.10g}` is over {MOST_UPSAMPLING} times its "
                f"{recording.sample_rate:g} Hz, and resampling upward adds nothing. Give the rate in Hz, or "
                "none."
            )
        notes = {
            "recorded_rate": recording.sample_rate,
            "unit": recording.unit,
            "channel": recording.channel,
            "quality": quality(recording),
            "properties": file_properties(recording, source.path),
            **identity(recording),
        }
        yield source, Signal.of(recording, to_rate, offset_s), notes
