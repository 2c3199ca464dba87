"""Diagnoses each file of a folder once, when it is completely written.

The folder is polled, since a network share tells nobody what another machine writes to it.
"""

import os
import stat
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import psutil
from watchdog.utils.dirsnapshot import DirectorySnapshot

from enginediag.io.finding import candidates, lists_recordings
from enginediag.io.manifest import Entry
from enginediag.io.read import printable
from enginediag.monitor.bulk import Verdict, Workers, file_entry
from enginediag.monitor.log import Log, Version

PATIENCE = 4  # times the settling time, for a file that cannot be read: its writer may only be pausing


def _listing(folder: str | None) -> Iterator[os.DirEntry[str]]:
    """Links to folders are left out, as one may lead back."""
    return (entry for entry in candidates(folder or ".") if not (entry.is_symlink() and entry.is_dir()))


def _open_for_writing() -> set[str]:
    """The files that this user's processes have open for writing. Only Linux gives a file's mode."""
    return {
        file.path
        for process in psutil.process_iter(["open_files"])
        for file in process.info["open_files"] or ()
        if getattr(file, "mode", "r") != "r"
    }


class Watch:
    def __init__(
        self, folder: Path, log: Log, workers: Workers, options: Entry, settle_s: float, rpm_from_name: bool
    ) -> None:
        self._folder, self._log, self._workers = folder, log, workers
        self._options, self._settle_s, self._rpm_from_name = options, settle_s, rpm_from_name
        self._due: dict[Version, float] = {}  # when each will have stayed unchanged for long enough
        self._failed_once: set[Version] = set()
        self._tables: set[Version] = set()
        self.held_open = 0
        self.look_s = 0.0

    @property
    def waiting(self) -> int:
        """How many files are in the folder and not yet in the log."""
        return len(self._due)

    def _version(self, path: Path, status: os.stat_result) -> Version:
        name = printable(path.relative_to(self._folder))
        return Version(datetime.fromtimestamp(status.st_mtime, UTC), name, status.st_size)

    def ready(self) -> dict[Version, Path]:
        """Looks at the folder once. An OSError means that it is out of reach."""
        start = time.monotonic()
        snapshot = DirectorySnapshot(str(self._folder), listdir=_listing)
        found = ((Path(os.fsdecode(path)), snapshot.stat_info(path)) for path in snapshot.paths)
        present = {self._version(path, own): path for path, own in found if stat.S_ISREG(own.st_mode)}
        self._tables &= present.keys()
        self._failed_once &= present.keys()
        new = present.keys() - self._log.readings.keys() - self._tables
        self._tables |= {own for own in new - self._due.keys() if lists_recordings(present[own])}
        # Settling is timed by this machine's clock, as that of a network share may be far off.
        settled_at = time.monotonic() + self._settle_s
        self._due = {own: self._due.get(own, settled_at) for own in new - self._tables}
        settled = sorted(own for own, due in self._due.items() if due <= start)
        busy = _open_for_writing() if settled else set()
        ready = {own: present[own] for own in settled if os.path.realpath(present[own]) not in busy}
        self.held_open, self.look_s = len(settled) - len(ready), time.monotonic() - start
        return ready

    def diagnose(self, files: dict[Version, Path]) -> Iterator[Verdict]:
        """Yields each verdict once it is in the log."""
        entries = [
            file_entry(self._options, own.recording, path, self._rpm_from_name) for own, path in files.items()
        ]
        for (version, path), verdict in zip(files.items(), self._workers.verdicts(entries), strict=True):
            if not self._is_unchanged(version, path):
                continue
            if "error" in verdict and version not in self._failed_once:
                self._failed_once.add(version)
                self._due[version] += (PATIENCE - 1) * self._settle_s
                continue
            self._log.append(version, verdict)
            del self._due[version]
            yield verdict

    def _is_unchanged(self, version: Version, path: Path) -> bool:
        with suppress(OSError):
            return self._version(path, path.stat()) == version
        return False
