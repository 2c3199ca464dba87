"""ASAM MDF 3 and 4, from engine test benches and control units."""

import gc
import sys
import weakref
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from asammdf import MDF

from enginediag.errors import InputError
from enginediag.io.channel import Channel, Loaded, check_length, truncated
from enginediag.io.clock import Clock
from enginediag.io.labels import axis_clock, is_frequency

# The kinds of master channel other than time, by `sync_type`.
_OTHER_AXES = {2: "angle", 3: "distance", 4: "index", 5: "frequency"}


def _open(path: Path) -> Any:
    """On a damaged file, asammdf's half-built reader prints a traceback when it is freed. This mutes it."""
    hook, sys.unraisablehook = sys.unraisablehook, lambda _: None
    try:
        try:
            return MDF(path)
        except Exception as error:
            cause = str(error)
        gc.collect()
    finally:
        sys.unraisablehook = hook
    raise ValueError(cause)


def channels(path: Path, encoding: str | None) -> list[Channel]:
    file = _open(path)

    def load(group: int, index: int) -> Loaded:
        return _load(file, group, index)

    weakref.finalize(load, file.close)
    entries = [
        (g, i, channel)
        for g, group in enumerate(file.groups)
        for i, channel in enumerate(group.channels)
        if i != file.masters_db.get(g) and group.channel_group.cycles_nr
    ]
    uses = Counter(channel.name for _, _, channel in entries)
    found = []
    for number, (g, i, channel) in enumerate(entries, start=1):
        full_name = f"{getattr(file.groups[g].channel_group, 'acq_name', '') or g + 1}/{channel.name}"
        found.append(
            Channel(
                channel.name if uses[channel.name] == 1 else full_name,
                partial(load, g, i),
                file.get_channel_unit(group=g, index=i),
                number,
                (channel.name, full_name),
                aside="a flag" if channel.bit_count == 1 else "",
            )
        )
    return found


def _load(file: MDF, group: int, index: int) -> Loaded:
    count = file.groups[group].channel_group.cycles_nr
    check_length(count)
    signal = file.get(group=group, index=index, ignore_invalidation_bits=True)
    if signal.samples.dtype.kind not in "fiub" or signal.samples.ndim != 1:
        raise InputError(f"The channel '{signal.name}' holds no plain numbers. Set `channel` to another.")
    if len(signal.samples) < count:
        raise truncated(f"{len(signal.samples):,} of {count:,} samples are there")
    samples = np.array(signal.samples, dtype=np.float64)
    if signal.invalidation_bits is not None:
        samples[np.asarray(signal.invalidation_bits)] = np.nan
    if signal.master_metadata is None or group not in file.masters_db:
        return samples, Clock(times=signal.timestamps, unit_s=1.0)
    name = _OTHER_AXES.get(signal.master_metadata[1], "time")
    unit = file.get_channel_unit(group=group, index=file.masters_db[group])
    if is_frequency(name, unit):
        raise InputError(f"The channel '{signal.name}' is a spectrum. Export the time waveform.")
    return samples, axis_clock(name, unit, times=signal.timestamps)
