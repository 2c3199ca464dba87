"""A text table inside a gzip or zip file."""

import gzip
from functools import partial
from pathlib import Path
from typing import IO, cast
from zipfile import ZipFile

from enginediag.errors import InputError
from enginediag.io.channel import Channel
from enginediag.io.formats import signed_reader, text

_USUAL_COMPRESSION = 3


def channels(path: Path, encoding: str | None) -> list[Channel]:
    with _unpacked(path) as file:
        head = file.read(512)
    if signed_reader(head) or head[257:262] == b"ustar":
        raise InputError("It is an archive of something other than a text table. Unpack it.")
    size = _USUAL_COMPRESSION * path.stat().st_size
    return text.channels_of_stream(partial(_unpacked, path), size, encoding)


def _unpacked(path: Path) -> IO[bytes]:
    with path.open("rb") as file:
        if file.read(2) != b"PK":
            return cast(IO[bytes], gzip.open(path))
    with ZipFile(path) as archive:
        # macOS adds a hidden twin of each file.
        members = [m for m in archive.infolist() if not m.is_dir() and Path(m.filename).name[:1] != "."]
        if len(members) != 1:
            raise InputError(f"It is an archive of {len(members)} files. Unpack it, and name one of them.")
        if members[0].flag_bits & 1:
            raise InputError("It is protected by a password. Unpack it.")
        return archive.open(members[0])
