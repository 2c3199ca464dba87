"""A new recording as a take that a model can judge."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from enginediag.checks import as_signal
from enginediag.errors import InputError
from enginediag.io.manifest import Entry
from enginediag.io.quality import clipped_share
from enginediag.io.recording import Recording, same_unit
from enginediag.pipeline.trained import Mounting, Trained
from enginediag.signals.sources import measured_speed, read_sources, sensor_sources, speed_sources
from enginediag.signals.speed import Speed
from enginediag.signals.take import ONLY_SENSOR, Signal, Take, same_rate


@dataclass(frozen=True)
class NewTake(Take):
    clipped: dict[str, float] = field(default_factory=dict)  # each sensor's share, before any resampling


def read_entry(trained: Trained, entry: Entry) -> tuple[dict[str, Recording], Speed | None]:
    """Each sensor's recording, from the channel that the model remembers unless the entry names another."""
    channels = {name: sensor.mounting.channel or "" for name, sensor in trained.sensors.items()}
    if len(channels) > 1:
        if entry.channel and not entry.columns:
            raise InputError(
                f"{entry.path}: the model has several sensors, so one channel will not do. Name no channel, "
                f"or list the file in a manifest with columns such as `channel[{next(iter(channels))}]`."
            )
        return _read(trained, entry, channels)
    ((name, remembered),) = channels.items()
    if name != ONLY_SENSOR and entry.columns:  # a manifest's row means what it meant in training
        return _read(trained, entry, channels)
    attempts = [entry.channel] if entry.channel or not remembered else [remembered, None]
    for channel in attempts:
        try:
            recordings, speed = _read(trained, replace(entry, channel=channel), None)
            break
        except InputError:
            if channel is attempts[-1]:  # a file with one signal needs no channel, whatever it is called
                raise
    return {name: recordings[ONLY_SENSOR]}, speed


def _read(
    trained: Trained, entry: Entry, channels: dict[str, str] | None
) -> tuple[dict[str, Recording], Speed | None]:
    config = trained.config
    sensors, of_speed = sensor_sources(entry, channels), speed_sources(entry, config.speed)
    read = dict(read_sources([*sensors.values(), *of_speed]))
    speed = measured_speed([Signal.of(read[source]) for source in of_speed], config)
    return {name: read[source] for name, source in sensors.items()}, speed


def given_recordings(trained: Trained, given: Recording | Mapping[str, Recording]) -> dict[str, Recording]:
    names = list(trained.sensors)
    recordings = dict(given) if isinstance(given, Mapping) else {names[0]: given}
    if set(recordings) != set(names) or not all(isinstance(one, Recording) for one in recordings.values()):
        raise InputError(f"Pass a dict with a Recording for each of the model's sensors: {', '.join(names)}.")
    for name, recording in recordings.items():
        samples = as_signal(recording.samples)
        if samples.ndim != 1 or not 0 < recording.sample_rate < np.inf:
            raise InputError(
                "A Recording holds one channel as a 1-D array, and a positive sample rate in Hz."
            )
        recordings[name] = replace(recording, samples=samples)
    return recordings


def as_take(
    trained: Trained,
    name: str,
    recordings: Mapping[str, Recording],
    speed: Speed | None,
    rpm: float | None,
    start_s: float | None,
) -> NewTake:
    signals = {}
    for sensor, own in trained.sensors.items():
        _require_comparable(
            f"{name}, sensor '{sensor}'" if sensor else name, recordings[sensor], own.mounting
        )
        signals[sensor] = Signal.of(recordings[sensor], own.mounting.sample_rate, start_s or 0.0)
    clipped = {sensor: clipped_share(recordings[sensor].samples) for sensor in signals}
    return NewTake(signals, speed, rpm, clipped)


def _require_comparable(name: str, recording: Recording, mounting: Mounting) -> None:
    needed, unit = mounting.lowest_rate, mounting.unit
    if recording.sample_rate < needed and not same_rate(recording.sample_rate, needed):
        raise InputError(
            f"{name}: its sample rate of {recording.sample_rate:g} Hz is below the model's "
            f"{needed:g} Hz, so it lacks frequencies that the model relies on. Record faster, or train "
            "with a lower sample_rate."
        )
    if not same_unit(recording.unit, unit):
        raise InputError(
            f"{name}: its unit is {recording.unit} but the model was trained on {unit}. "
            f"Export it in {unit}, or check the channel."
        )
