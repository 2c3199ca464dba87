"""Dewesoft data files, through the maker's own library."""

import locale
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Any

from enginediag.errors import InputError
from enginediag.io.channel import Channel, Loaded, check_length, truncated
from enginediag.io.clock import Clock, Stated

# The index at the head of a file names each stream, with the offsets of its first and last page.
_INDEX_BYTES, _PAGE_BYTES = 4096, 512
_LAST_PAGE = re.compile(rb"[A-Z]{3}[\w\0]{5}\0.{4}\0{3}(\0.{4}\0{3})", re.S)
_ONE_READER = Lock()


@contextmanager
def _locale_kept() -> Iterator[None]:
    """The library sets the whole process's locale to C, after which text files would be read as ASCII."""
    with _ONE_READER:
        before = locale.setlocale(locale.LC_ALL)
        try:
            yield
        finally:
            locale.setlocale(locale.LC_ALL, before)


@contextmanager
def _open(path: Path) -> Iterator[Any]:
    try:
        from dwdatareader import DWFile
    except ImportError as error:
        raise InputError(
            "Dewesoft's reader is not open source, so it is installed apart. Run: pip install dwdatareader"
        ) from error
    except (NotImplementedError, OSError) as error:
        raise InputError(
            "Dewesoft's reader does not run on this computer. Export the file as MDF."
        ) from error
    with TemporaryDirectory() as folder:
        if not str(path).isprintable():  # the library takes only UTF-8 names
            Path(folder, "take.dxd").symlink_to(path.resolve())
            path = Path(folder, "take.dxd")
        with DWFile(str(path)) as file:
            yield file


def channels(path: Path, encoding: str | None) -> list[Channel]:
    with path.open("rb") as raw:
        pages = [int.from_bytes(offset, "little") for offset in _LAST_PAGE.findall(raw.read(_INDEX_BYTES))]
    # The library crashes the whole process on a cut file.
    if max([_INDEX_BYTES, *pages]) + _PAGE_BYTES > path.stat().st_size:
        raise truncated("its index points past its end")
    with _locale_kept(), _open(path) as file:
        return [
            Channel(
                key,
                partial(_load, path, key),
                "" if channel.unit == "-" else channel.unit,
                number,
                (channel.name,),
                aside="" if _is_waveform(channel) else "a spectrum, a single value or no plain number",
            )
            for number, (key, channel) in enumerate(file.items(), start=1)
        ]


def _is_waveform(channel: Any) -> bool:
    is_real = not channel.data_type.name.startswith(("dtComplex", "dtText", "dtBinary", "dtCAN", "dtBytes"))
    return is_real and channel.array_size == 1 and channel.number_of_samples > 1


def _load(path: Path, key: str) -> Loaded:
    with _locale_kept(), _open(path) as file:
        channel = file[key]
        if not _is_waveform(channel):
            raise InputError(f"The channel '{key}' is no waveform. Set `channel` to another.")
        check_length(channel.number_of_samples)
        # The times show the gaps that storing on a trigger leaves.
        times, samples = channel.scaled()
        return samples, Clock((Stated(channel.sample_rate),), times, 1.0)
