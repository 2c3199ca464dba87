"""National Instruments TDMS files."""

import logging
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from nptdms import TdmsFile
from nptdms.log import log_manager
from numpy.typing import NDArray

from enginediag.io.arrays import Column, as_channels
from enginediag.io.channel import Channel, gather, truncated
from enginediag.io.clock import Stated, from_interval
from enginediag.io.labels import is_frequency, seconds_in, split_unit, stated_rates

# What npTDMS would warn of is refused here, in one message.
log_manager.set_level(logging.ERROR)


def channels(path: Path, encoding: str | None) -> list[Channel]:
    file = TdmsFile.read_metadata(path)
    if file.file_status.incomplete_final_segment or not _ends_with_a_segment(path):
        raise truncated("its last segment is incomplete")
    found = []
    for group in file.groups():
        shared = _named_rates(group.properties) or _named_rates(file.properties)
        columns = [
            _column(path, channel, number, shared)
            for number, channel in enumerate(group.channels(), start=1)
            if len(channel) and channel.dtype.kind in "fiuM" and not _is_spectrum(channel.properties)
        ]
        found += as_channels(columns)
    return found


def _ends_with_a_segment(path: Path) -> bool:
    """npTDMS ignores a file that was cut inside a segment's lead-in or metadata."""
    size, position = path.stat().st_size, 0
    with path.open("rb", buffering=0) as file:
        while position < size:
            file.seek(position)
            lead_in = file.read(28)
            is_big_endian = len(lead_in) > 4 and lead_in[4] & 0x40
            position += 28 + int.from_bytes(lead_in[12:20], "big" if is_big_endian else "little")
    return position == size


def _column(path: Path, channel: Any, number: int, shared: tuple[Stated, ...]) -> Column:
    properties = channel.properties
    label, unit = split_unit(channel.name)
    unit = str(properties.get("unit_string") or properties.get("NI_UnitDescription") or unit).strip()
    label, unit = ("time", "s") if channel.dtype.kind == "M" else (label, unit)
    unit_s = seconds_in(str(properties.get("wf_xunit_string") or "s")) or 0
    increment = float(properties.get("wf_increment", 0))
    stated = from_interval(increment * unit_s) if increment != 1 else ()
    return Column(
        f"{channel.group_name}/{channel.name}",
        label,
        len(channel),
        partial(_fetch, path, channel.group_name, channel.name),
        unit,
        number,
        (channel.name, f"{channel.name} [{unit}]", f"{channel.group_name}/{label}"),
        stated or _named_rates(properties) or shared,
        # npTDMS gives floats wherever it can apply a scale.
        needs_scale=channel.dtype.kind in "iu",
    )


def _named_rates(properties: Mapping[str, object]) -> tuple[Stated, ...]:
    lines = (
        f"{key} = {value:.16e}" if isinstance(value, float) else f"{key} = {value}"
        for key, value in properties.items()
        if key != "wf_increment"
    )
    return tuple(rate for line in lines for rate in stated_rates(line))


def _is_spectrum(properties: Mapping[str, object]) -> bool:
    return is_frequency(str(properties.get("wf_xname", "")), str(properties.get("wf_xunit_string", "")))


def _fetch(path: Path, group: str, name: str) -> NDArray[np.float64]:
    with TdmsFile.open(path) as file:
        channel = file[group][name]
        # An interleaved segment is read with all its channels, and may be the whole file.
        step = max((1 << 23) // len(file[group]), -(-len(channel) // 16))
        return gather((channel.read_data(at, step) for at in range(0, len(channel), step)), len(channel))
