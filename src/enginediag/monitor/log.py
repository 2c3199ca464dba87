"""The CSV log of a watched folder, which is also its only memory of what is done."""

import csv
import fcntl
import os
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from enginediag.diagnose.rows import VERDICT_COLUMNS, verdict_row
from enginediag.errors import InputError
from enginediag.io.tables import csv_line, restore
from enginediag.monitor.bulk import Verdict

COLUMNS = ["time", *VERDICT_COLUMNS, "modified", "bytes"]


@dataclass(frozen=True, order=True, slots=True)
class Version:
    """One state of one file. A recorder that writes the same name again makes a new one."""

    modified: datetime
    recording: str  # its path from the watched folder
    size: int


@dataclass(frozen=True, slots=True)
class Reading:
    """What the page shows of a row."""

    diagnosis: str  # empty for a bad file
    healthy: bool
    rms: float
    novelty: float
    remark: str


class Log:
    def __init__(self, path: Path) -> None:
        self.path, self._file = path, path.open("a+b", buffering=0)
        self.readings: dict[Version, Reading] = {}
        try:
            self._lock()
            self._columns = self._load()
        except BaseException:
            self.close()
            raise

    def _lock(self) -> None:
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(
                f"{self.path}: Another watch writes to it. Stop that, or name another log."
            ) from None
        except OSError:
            pass  # some network shares have no locks

    def _load(self) -> list[str]:
        """Remembers the rows, drops one that a kill or a full disk cut short, and returns the columns."""
        columns: list[str] = []
        whole, read, is_at_end = 0, 0, False

        def lines() -> Iterator[str]:
            nonlocal read, is_at_end
            with self.path.open("rb") as file:
                for line in file:
                    if line.endswith(b"\n"):
                        read += len(line)
                        yield line.decode("utf-8-sig")
            is_at_end = True

        rows = csv.reader(lines())
        try:
            for cells in rows:
                if is_at_end and len(cells) < len(columns):  # cut inside a cell of several lines
                    break
                if columns and cells:
                    self._remember(dict(zip(columns, map(restore, cells), strict=True)))
                columns, whole = columns or cells, read
        except (ValueError, KeyError, csv.Error) as error:
            raise InputError(
                f"{self.path}: Line {rows.line_num} is not as `enginediag watch` wrote it ({error}). "
                "Undo the edit, or name a new log."
            ) from error
        self._file.truncate(whole)
        if not columns:
            self._write(csv_line(COLUMNS))
        return columns or COLUMNS

    def _remember(self, row: dict[str, str]) -> None:
        modified = datetime.fromisoformat(row["modified"]).astimezone()
        rms, novelty = (float(row[name] or "nan") for name in ("rms", "novelty"))
        remark = row["error"] or f"{row['evidence']} {row['warnings']}".strip()
        self.readings[Version(modified, row["recording"], int(row["bytes"]))] = Reading(
            row["diagnosis"], row["healthy"].lower() == "true", rms, novelty, remark
        )

    def append(self, version: Version, verdict: Verdict) -> None:
        row = verdict_row(verdict) | {
            "time": datetime.now().astimezone().isoformat(timespec="seconds"),
            "modified": version.modified.astimezone().isoformat(timespec="microseconds"),
            "bytes": version.size,
        }
        self._write(csv_line(map(row.get, self._columns)))
        self._remember({name: "" if cell is None else str(cell) for name, cell in row.items()})

    def _write(self, line: str) -> None:
        data = line.encode(errors="backslashreplace")
        if self._file.write(data) != len(data):
            raise InputError(f"{self.path}: The disk is full. Make room, and start the watch again.")
        os.fsync(self._file.fileno())

    def close(self) -> None:
        self._file.close()
