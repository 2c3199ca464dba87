"""Digests of values and of files."""

import hashlib
import json
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from enginediag.io.json_files import read_json, write_json
from enginediag.workflow.folders import CACHE, drafting

LENGTH = 20
PATTERN = f"[0-9a-f]{{{LENGTH}}}"
_REMEMBERED = CACHE / "file_digests.json"
_CLOCK_TICK_S = 2  # the coarsest in use: a file younger than this may change again and keep its times


def digest(*facts: Any) -> str:
    def plain(value: Any) -> Any:
        return hashlib.sha256(value.tobytes()).hexdigest() if hasattr(value, "tobytes") else vars(value)

    return hashlib.sha256(json.dumps(facts, sort_keys=True, default=plain).encode()).hexdigest()[:LENGTH]


def content_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:LENGTH]


def stamp(path: Path) -> list[int]:
    """A file's size and times. They change with any write, since no program can set the ctime back."""
    status = path.stat()
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]


class FileDigests:
    """Each file is read whole once, and again only when its stamp changes."""

    def __init__(self) -> None:
        self.stamps: dict[Path, list[int]] = {}  # as each file was when last asked for
        self._known: dict[str, Any] = {}
        with suppress(OSError, ValueError):
            self._known = read_json(_REMEMBERED)

    def of(self, paths: Iterable[Path]) -> dict[Path, str]:
        """Files that are missing or unreadable are left out."""
        found, unknown = {}, []
        for path in dict.fromkeys(paths):
            with suppress(OSError):
                self.stamps[path] = stamp(path)
                if (known := self._known.get(str(path))) and known[0] == self.stamps[path]:
                    found[path] = known[1]
                elif path.is_file():
                    unknown.append(path)
        return found | self._read(unknown) if unknown else found

    def _read(self, paths: list[Path]) -> dict[Path, str]:
        def attempt(path: Path) -> str | None:
            with suppress(OSError):
                return content_digest(path)
            return None

        settled_ns = time.time_ns() - _CLOCK_TICK_S * 10**9
        with ThreadPoolExecutor() as pool:
            found = {path: own for path, own in zip(paths, pool.map(attempt, paths), strict=True) if own}
        if settled := [path for path in found if self.stamps[path][2] < settled_ns]:
            self._known |= {str(path): [self.stamps[path], found[path]] for path in settled}
            with suppress(OSError), drafting(_REMEMBERED) as draft:
                write_json(draft, self._known)
        return found
