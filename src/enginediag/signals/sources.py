"""Which channels of which files make a take, and reading them with one pass over each file."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from enginediag.errors import InputError, suggest
from enginediag.io.manifest import Entry
from enginediag.io.read import Wanted, read_channels
from enginediag.io.recording import Recording
from enginediag.settings.machine import SpeedSettings
from enginediag.settings.project import Config
from enginediag.signals.speed import Speed
from enginediag.signals.take import ONLY_SENSOR, Signal


@dataclass(frozen=True)
class Source:
    """A part of one channel of one file."""

    path: Path
    channel: str | None = None
    sample_rate: float | None = None
    scale: float | None = None
    encoding: str | None = None
    start_s: float | None = None
    end_s: float | None = None
    is_sensor: bool = True  # otherwise it tells the speed


def _row_source(entry: Entry) -> Source:
    return Source(
        entry.path, entry.channel, entry.sample_rate, entry.scale, entry.encoding, entry.start_s, entry.end_s
    )


def sensor_sources(entry: Entry, sensors: dict[str, str] | None) -> dict[str, Source]:
    """`sensors` gives each sensor's channel. Without it, the row's own channel is the only sensor."""
    names = [name.lower() for name in sensors or ()]
    for name, fields in entry.overrides.items():
        if name not in names:
            remedy = suggest(name, names) if names else "List it under `sensors`, or rename the column."
            raise InputError(f"The column '{next(iter(fields))}[{name}]' names no sensor. {remedy}")
    row = _row_source(entry)
    if not sensors:
        return {ONLY_SENSOR: row}
    return {
        name: replace(row, **{"channel": channel, **entry.overrides.get(name.lower(), {})})
        for name, channel in sensors.items()
    }


def speed_sources(entry: Entry, settings: SpeedSettings) -> list[Source]:
    row = replace(_row_source(entry), is_sensor=False)
    if settings.channel:
        return [replace(row, channel=settings.channel, scale=None)]
    # Pulses may be in any unit, raw counts included.
    return [replace(row, channel=name, scale=1.0) for name in (settings.tacho, settings.reference) if name]


def measured_speed(signals: Sequence[Signal], config: Config) -> Speed | None:
    """From the signals of `speed_sources`."""
    if not signals:
        return None
    from enginediag.signals.tacho import channel_speed, tacho_speed

    first, settings = signals[0], config.speed
    if not settings.pulses_per_rev:
        return channel_speed(first.samples, sample_rate=first.sample_rate)
    return tacho_speed(
        first.samples,
        sample_rate=first.sample_rate,
        pulses_per_rev=settings.pulses_per_rev,
        reference=signals[1].samples if signals[1:] else None,
        strokes=config.machine.strokes,
    )


def by_file(sources: Iterable[Source]) -> list[list[Source]]:
    files = defaultdict(list)
    for source in dict.fromkeys(sources):
        files[source.path, source.encoding].append(source)
    return list(files.values())


def read_sources(sources: Iterable[Source]) -> Iterator[tuple[Source, Recording]]:
    for own in by_file(sources):
        wanted = [Wanted(source.channel, source.sample_rate, source.scale) for source in own]
        distinct = list(dict.fromkeys(wanted))
        recordings = read_channels(own[0].path, distinct, encoding=own[0].encoding)
        for source, channel in zip(own, wanted, strict=True):
            whole = recordings[distinct.index(channel)]
            yield source, trim(whole, str(source.path), source.start_s, source.end_s)


def trim(recording: Recording, name: str, start_s: float | None, end_s: float | None) -> Recording:
    rate, length = recording.sample_rate, len(recording.samples)
    first = round((start_s or 0) * rate)
    last = length if end_s is None else round(end_s * rate)
    if first < 0 or last <= first < length:
        raise InputError(f"{name}: start_s must be 0 or more, and below end_s.")
    # People round the end of a take up a little; more than that means another rate or unit of time.
    if first >= length or last > length * 1.01 + 1:
        raise InputError(
            f"{name}: start_s or end_s lies past the end of its {length / rate:.6g} s. "
            "Correct them, or check the sample rate."
        )
    return replace(recording, samples=recording.samples[first:last])
