"""National Instruments TDMS files."""

import logging
import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from io import BufferedReader
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from nptdms import TdmsFile
from nptdms.log import log_manager
from numpy.typing import NDArray

from enginediag.errors import InputError
from enginediag.io.arrays import Column, as_channels, keeps_time, looks_numeric, unread_column
from enginediag.io.channel import Channel, Loaded, gather, truncated
from enginediag.io.clock import AGREEMENT, Clock
from enginediag.io.formats.tdms_segments import Segment, stating_segments
from enginediag.io.labels import (
    axis_clock,
    is_frequency,
    is_time,
    seconds_in,
    settings_clock,
    split_unit,
    stated_axis,
)
from enginediag.io.window import Window

# npTDMS returns the raw values under any other kind of scale.
_APPLIED_SCALES = "Linear Polynomial Table RTD Strain Thermistor Thermocouple Add Subtract AdvancedAPI"
_MOST_LOOKS = 16  # each look at an earlier state of the file reads its metadata again
_STAMP_SLACK_S = 0.05  # start times come from the computer's clock


@contextmanager
def _open(path: Path, end: int | None = None) -> Iterator[Any]:
    """The file, or its first `end` bytes. Given a path, npTDMS would believe any index file beside it."""
    level = log_manager.log_level
    log_manager.set_level(logging.ERROR)  # what it warns of is refused here, in one message
    try:
        with path.open("rb") if end is None else BufferedReader(Window(path, 0, end)) as raw:
            yield TdmsFile.open(raw)
    finally:
        log_manager.set_level(level)


def channels(path: Path, encoding: str | None) -> list[Channel]:
    segments = stating_segments(path)
    found = []
    with _open(path) as file:
        status = file.file_status
        lengths = (status.channel_statuses or {}).values() if status.incomplete_final_segment else ()
        if any(length.read_length < length.expected_length for length in lengths):
            raise truncated("its last segment is incomplete")
        for group in file.groups():
            members = [
                (n, c, _column(path, file, c)) for n, c in enumerate(group.channels(), start=1) if len(c)
            ]
            kept = [
                (channel, replace(column, number=number)) for number, channel, column in members if column
            ]
            for (channel, _), made in zip(kept, as_channels([column for _, column in kept]), strict=True):
                found.append(replace(made, load=partial(_load, path, segments, file, channel, made)))
    return found


def _column(path: Path, file: Any, channel: Any) -> Column | None:
    name, properties = f"{channel.group_name}/{channel.name}", channel.properties
    label, unit = split_unit(channel.name)
    unit = _unit(channel) or unit
    try:
        kind = channel.dtype.kind
    except (KeyError, TypeError):
        return unread_column(name, channel.name, "under a scale whose numbers are missing")
    if kind == "O" and not looks_numeric(channel[0]):
        return None
    if kind not in "fiubM":
        return unread_column(name, channel.name, "complex, text or of an unknown type")
    waveform = axis_clock(*stated_axis(properties), step=float(properties.get("wf_increment", 0)))
    named = map(settings_clock, (properties, file[channel.group_name].properties, file.properties))
    column = Column(
        name,
        label,
        len(channel),
        partial(_fetch, path, channel.group_name, channel.name),
        unit,
        aliases=(channel.name, f"{channel.name} [{unit}]", f"{channel.group_name}/{label}"),
        clock=next((clock for clock in (waveform, *named) if not clock.is_silent), Clock()),
        is_spectrum=is_frequency(*stated_axis(properties)),
        is_mask=kind == "b",
        needs_scale=_why_unscaled(file, channel),
    )
    if kind == "M":
        return replace(column, label="time", unit="s", is_time=True)
    # A waveform has an axis of its own, so a unit of time only says what it measures.
    is_measured = bool(waveform.stated) and (not is_time(label, "") or label.rstrip("0123456789") == "T")
    return replace(column, is_time=not is_measured and keeps_time(column))


def _unit(channel: Any) -> str:
    return str(
        channel.properties.get("unit_string") or channel.properties.get("NI_UnitDescription", "")
    ).strip()


def _scale(file: Any, channel: Any) -> Mapping[str, object]:
    """The properties of the scale that is still to be applied to a channel."""
    for owner in (channel, file[channel.group_name], file):
        scale = {key: value for key, value in owner.properties.items() if key.startswith("NI_Scale[")}
        if scale and owner.properties.get("NI_Scaling_Status") != "scaled":
            return scale
    return {}


def _why_unscaled(file: Any, channel: Any) -> str:
    for key, value in _scale(file, channel).items():
        if key.endswith("_Scale_Type") and value not in _APPLIED_SCALES.split():
            return f"has a scale of the kind '{value}', which cannot be applied"
    # npTDMS gives floats wherever it applies a scale.
    return "holds unscaled counts" if channel.dtype.kind in "iu" else ""


def _fetch(path: Path, group: str, name: str, rows: slice) -> NDArray[np.float64]:
    with _open(path) as file:
        channel = file[group][name]
        count = min(rows.stop or len(channel), len(channel))
        # An interleaved segment is read with all its channels, and may be the whole file.
        step = min(max((1 << 23) // len(file[group]), -(-count // 16)), count)
        return gather((channel.read_data(at, step) for at in range(0, count, step)), count)[:: rows.step]


def _load(path: Path, segments: list[Segment], file: Any, channel: Any, made: Channel) -> Loaded:
    """The channel, checked against what earlier segments said of it. npTDMS keeps only the last word."""
    samples, clock = made.load()
    own = [s for s in segments if channel.path.encode() in s.metadata]
    stating = [s for s in segments if channel.path.encode() in s.metadata or b"NI_Scal" in s.metadata]
    changes = [after.start for before, after in pairwise(stating) if before.settings != after.settings]
    for end in changes[:: 1 + len(changes) // _MOST_LOOKS]:
        earlier_file, earlier = _as_it_was(path, end, channel)
        if earlier is None or not 0 < len(earlier) < len(channel):
            continue
        scale, unit, step = _scale(earlier_file, earlier), _unit(earlier), _increment(earlier)
        if (scale and scale != _scale(file, channel)) or (unit and unit != _unit(channel)):
            raise InputError(
                f"The scale or unit of '{made.name}' changes between segments. Export each apart."
            )
        if step and not math.isclose(step, _increment(channel), rel_tol=AGREEMENT):
            return samples, Clock(doubt="Its sample rate changes between segments.")
    gap = _gap(path, [s for s in own if b"wf_start_" in s.metadata], channel)
    return samples, Clock(doubt=f"Its segments do not join: they are {gap:.6g} s apart.") if gap else clock


def _as_it_was(path: Path, end: int, channel: Any) -> tuple[Any, Any]:
    with _open(path, end) as file:
        is_there = channel.group_name in file and channel.name in file[channel.group_name]
        return file, file[channel.group_name][channel.name] if is_there else None


def _increment(channel: Any) -> float:
    return float(channel.properties.get("wf_increment", 0))


def _gap(path: Path, starts: list[Segment], channel: Any) -> float:
    """The seconds by which the last start time misses the end of the samples before it, or 0."""
    if len(starts) < 2:
        return 0
    first = _as_it_was(path, starts[0].end, channel)[1].properties
    last, unit_s = channel.properties, seconds_in(stated_axis(channel.properties)[1]) or 1
    elapsed = (last.get("wf_start_offset", 0) - first.get("wf_start_offset", 0)) * unit_s
    if isinstance(first.get("wf_start_time"), np.datetime64):
        elapsed += (last["wf_start_time"] - first["wf_start_time"]) / np.timedelta64(1, "s")
    if not elapsed or _increment(channel) in (0, 1):
        return 0
    filled = len(_as_it_was(path, starts[-1].start, channel)[1]) * _increment(channel) * unit_s
    return elapsed - filled if filled and abs(elapsed - filled) > _STAMP_SLACK_S + AGREEMENT * filled else 0
