"""Read one channel of a recording, whatever its format."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from numbers import Real
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from enginediag.errors import InputError
from enginediag.io.channel import Channel, pick
from enginediag.io.clock import Clock
from enginediag.io.recording import BLOCK, Recording

# Each module of enginediag.io.formats named here has `channels(path, encoding) -> list[Channel]`.
READERS = {
    **dict.fromkeys([".wav", ".wave", ".flac", ".w64", ".rf64", ".aif", ".aiff"], "audio"),
    **dict.fromkeys([".txt", ".csv", ".tsv", ".tab", ".dat", ".asc", ".lvm", ".prn"], "text"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], "workbook"),
    **dict.fromkeys([".uff", ".unv", ".uff58"], "uff"),
    ".tdms": "tdms",
    ".mat": "mat",
    ".npy": "npy",
    ".parquet": "parquet",
}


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
        recordings = []
        for channel, one in zip(chosen, wanted, strict=True):
            samples, clock, unit = load(channel, one.scale)
            rate = float(one.sample_rate or clock.rate())
            recordings.append(Recording(samples, rate, unit, channel.name, channel.encoding_format))
        return recordings


@contextmanager
def blaming(path: str | Path) -> Iterator[None]:
    """Turn any failure to read a file into one InputError that names it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except (FileNotFoundError, NotADirectoryError) as error:
        raise InputError(f"{path}: The file does not exist. Correct the path.") from error
    except PermissionError as error:
        raise InputError(f"{path}: Permission to read it was denied. Change its permissions.") from error
    except MemoryError as error:
        raise InputError(f"{path}: It does not fit in memory. Export it in shorter parts.") from error
    except ImportError:
        raise
    except Exception as error:  # the formats' libraries raise all manner of errors on damaged files
        raise InputError(
            f"{path}: It is truncated, damaged or not a {Path(path).suffix} file "
            f"({str(error).strip() or type(error).__name__}). Copy or export it again."
        ) from error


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
    path.open("rb").close()  # some libraries report a denied permission as damage
    reader = READERS.get(path.suffix.lower())
    try:
        # Recorders give their text files all manner of suffixes, or none.
        return import_module(f"enginediag.io.formats.{reader or 'text'}").channels(path, encoding)
    except InputError as error:
        if reader:
            raise
        raise InputError(f"Its format is unknown. Export it as one of: {' '.join(READERS)}.") from error


def load(channel: Channel, scale: float | None) -> tuple[NDArray[np.float64], Clock, str]:
    """The checked and scaled samples of a channel, their clock and their unit."""
    if channel.needs_scale and scale is None:
        raise InputError(
            f"The channel '{channel.name}' holds unscaled counts. Give `scale`, the value of one count."
        )
    samples, clock = channel.load()
    if not len(samples):
        raise InputError(f"The channel '{channel.name}' is empty. Copy or export the file again.")
    is_scaled = scale is not None and scale != 1
    if scale is not None and is_scaled:
        with np.errstate(over="ignore"):
            samples *= scale
    for start in range(0, len(samples), BLOCK):
        finite = np.isfinite(samples[start : start + BLOCK])
        if not finite.all():
            raise InputError(
                f"Sample {start + finite.argmin() + 1} of the channel '{channel.name}' is NaN, infinite "
                "or missing. Repair it, or export the part without it."
            )
    return samples, clock, "" if is_scaled else channel.unit
