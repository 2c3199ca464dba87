"""Read one channel of a recording, whatever its format."""

import math
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from numbers import Real
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from enginediag.errors import InputError
from enginediag.io.channel import Channel, Loaded, pick
from enginediag.io.clock import Clock
from enginediag.io.formats import READERS, reader_of
from enginediag.io.labels import mend_unit
from enginediag.io.recording import BLOCK, Recording

# No sensor measures this much. Instruments write 9.9e37 for an overload, and netCDF 9.97e36 for a gap.
_LARGEST_SAMPLE = 1e30


class Wanted(NamedTuple):
    """One channel to read. The fields mean what they do in `read`."""

    channel: str | int | None = None
    sample_rate: float | None = None
    scale: float | None = None


def read(
    path: str | Path,
    channel: str | int | None = None,
    sample_rate: float | None = None,
    *,
    scale: float | None = None,
    encoding: str | None = None,
) -> Recording:
    """One channel of a file, as float64.

    `channel` is a name or a column number from 1, and may be left out where the file holds one signal.
    `sample_rate` overrides the file's. `scale` multiplies the samples, which leaves their unit unstated.
    `encoding` overrides the one detected in a text file.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = Path(folder, "take.csv")
    ...     _ = path.write_text("Time [ms];Mic [Pa]\\n0;0,5\\n0,05;-1\\n0,1;2\\n")
    ...     read(path)
    Recording(samples=array([ 0.5, -1. ,  2. ]), sample_rate=20000.0, unit='Pa', channel='Mic')
    """
    return read_channels(path, [Wanted(channel, sample_rate, scale)], encoding=encoding)[0]


def read_channels(
    path: str | Path, wanted: Sequence[Wanted], *, encoding: str | None = None
) -> list[Recording]:
    """Several channels of one file, in the order of `wanted`. The file is parsed once."""
    with blaming(path):
        for one in wanted:
            check_options(one.sample_rate, one.scale)
        channels = list_channels(Path(path), encoding)
        chosen = [pick(channels, one.channel) for one in wanted]
        ready = _load_together(chosen)
        recordings = []
        for channel, one in zip(chosen, wanted, strict=True):
            samples, clock, unit = load(channel, one.scale, ready.pop(id(channel), None))
            rate = float(one.sample_rate or clock.rate())
            recordings.append(Recording(samples, rate, unit, channel.name, channel.encoding_format))
        return recordings


def _load_together(chosen: Sequence[Channel]) -> dict[int, Loaded]:
    """The channels that can share a pass over their table, by their `id`."""
    ready: dict[int, Loaded] = {}
    for load_several in dict.fromkeys(c.load_several for c in chosen if c.load_several):
        members = {id(c): c.number or 0 for c in chosen if c.load_several is load_several}
        ready.update(zip(members, load_several(list(members.values())), strict=True))
    return ready


def printable(path: str | Path) -> str:
    """A path with any bytes that are not UTF-8 written as escapes."""
    return os.fsencode(path).decode(errors="backslashreplace")


@contextmanager
def blaming(path: str | Path) -> Iterator[None]:
    """Turn any failure to read a file into one InputError that names it."""
    try:
        yield
    except ImportError:
        raise
    except Exception as error:
        raise InputError(f"{printable(path)}: {_cause(error, Path(path).suffix)}") from error


def _cause(error: Exception, suffix: str) -> str:
    detail = printable(str(error).strip()) or type(error).__name__
    match error:
        case InputError():
            return detail
        case FileNotFoundError() | NotADirectoryError():
            return "The file does not exist. Correct the path."
        case PermissionError():
            return "Permission to read it was denied. Change its permissions."
        case MemoryError():
            return "It does not fit in memory. Export it in shorter parts."
        case NotImplementedError():
            return f"It uses a feature that cannot be read ({detail}). Export it in a plainer form."
    # The formats' libraries raise all manner of errors on damaged files.
    return f"It is truncated, damaged or not a {suffix} file ({detail}). Copy or export it again."


def check_options(sample_rate: object, scale: object) -> None:
    if sample_rate is not None and not (isinstance(sample_rate, Real) and 0 < float(sample_rate) < math.inf):
        raise InputError(f"sample_rate is {sample_rate!r}. Give a positive number, in Hz.")
    if scale is not None and not (isinstance(scale, Real) and 0 < abs(float(scale)) < math.inf):
        raise InputError(f"scale is {scale!r}. Give a finite number other than 0.")


def list_channels(path: Path, encoding: str | None = None) -> list[Channel]:
    size = path.stat().st_size
    if not path.is_file():
        raise InputError("It is a folder or a device. Give the path of one recording.")
    if size == 0:
        raise InputError("The file is empty. Copy or export it again.")
    reader = reader_of(path)
    try:
        # Recorders give their text files all manner of suffixes, or none.
        found = import_module(f"enginediag.io.formats.{reader or 'text'}").channels(path, encoding)
    except InputError as error:
        if reader:
            raise
        raise InputError(f"Its format is unknown. Export it as one of: {' '.join(READERS)}.") from error
    return [
        replace(channel, unit=mend_unit(channel.unit)) if "\ufffd" in channel.unit else channel
        for channel in found
    ]


def load(
    channel: Channel, scale: float | None, ready: Loaded | None = None
) -> tuple[NDArray[np.float64], Clock, str]:
    """The checked and scaled samples of a channel, their clock and their unit."""
    if channel.needs_scale and scale is None:
        raise InputError(
            f"The channel '{channel.name}' {channel.needs_scale}. Give `scale`, the value of one count."
        )
    samples, clock = ready or channel.load()
    if not len(samples):
        raise InputError(f"The channel '{channel.name}' is empty. Copy or export the file again.")
    _check_values(samples, channel.name)
    if scale is None or scale == 1:
        return samples, clock, channel.unit
    with np.errstate(over="ignore"):
        samples *= scale
    _check_values(samples, channel.name)
    return samples, clock, ""


def _check_values(samples: NDArray[np.float64], name: str) -> None:
    for start in range(0, len(samples), BLOCK):
        block = samples[start : start + BLOCK]
        if not -_LARGEST_SAMPLE < block.min() <= block.max() < _LARGEST_SAMPLE:
            at = int(np.argmin(np.abs(block) < _LARGEST_SAMPLE))
            fault = (
                f"{block[at]:.3g}, the code for an overload"
                if np.isfinite(block[at])
                else "NaN, infinite or missing"
            )
            raise InputError(
                f"Sample {start + at + 1} of the channel '{name}' is {fault}. "
                "Repair it, or export the part without it."
            )
