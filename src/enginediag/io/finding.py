"""Which files of a folder are recordings."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from enginediag.errors import InputError
from enginediag.io.formats import READERS

VERDICTS_HEADER = b"recording,pipeline,"
LOG_HEADER = b"time," + VERDICTS_HEADER
_HEAD_BYTES = 4096
_TABLES = (".csv", ".tsv", ".txt")
_NOT_A_RECORDING = re.compile(
    r"[.~]|__MACOSX$|(?:read_?me|licen[cs]e)\b|(?:index|recordings|manifest|notes)\.(?:txt|csv)$", re.I
)


def head(path: Path) -> bytes:
    """A file's first bytes, less a byte-order mark. There are none if it cannot be read."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(_HEAD_BYTES).lstrip(b"\xef\xbb\xbf\xff\xfe")
    return b""


def is_manifest(path: Path) -> bool:
    if path.suffix.lower() not in _TABLES:
        return False
    lines = head(path).replace(b"\0", b"").lower().splitlines()  # UTF-16 pads each letter with a zero
    cells = ({cell.strip(b'" ') for cell in re.split(rb"[,;\t|]", line)} for line in lines)
    return any({b"path", b"label"} <= own for own in cells)


def lists_recordings(path: Path) -> bool:
    """Whether it is a manifest, a table of verdicts or a log, which all have the suffix of a recording."""
    return is_manifest(path) or head(path).startswith((VERDICTS_HEADER, LOG_HEADER))


def candidates(folder: str | Path) -> list[os.DirEntry[str]]:
    """The subfolders and files that may be recordings by their names. A project's results are none."""
    with os.scandir(folder) as listing:
        entries = {entry.name: entry for entry in listing if not _NOT_A_RECORDING.match(entry.name)}
    if "config.yaml" in entries:
        entries.pop("results", None)
    return [
        entry
        for name, entry in sorted(entries.items())
        if f".{name.rpartition('.')[2].lower()}" in READERS or os.path.isdir(entry)  # noqa: PTH112
    ]


def find_recordings(folder: Path) -> list[Path]:
    """In the folder and all below it, by name."""
    if not folder.is_dir():
        raise InputError(f"{folder}: It is not a folder. Name the folder that holds the recordings.")
    if not (files := list(_walk(folder, set()))):
        raise InputError(f"{folder}: It holds no recordings. These formats are read: {' '.join(READERS)}.")
    return files


def _walk(folder: Path, visited: set[Path]) -> Iterator[Path]:
    if folder.resolve() not in visited:  # a link may lead back
        visited.add(folder.resolve())
        for path in map(Path, candidates(folder)):
            if not path.is_dir():
                yield from [] if lists_recordings(path) else [path]
            elif os.access(path, os.R_OK):  # lost+found is not
                yield from _walk(path, visited)
