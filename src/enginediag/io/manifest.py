"""The table that lists a project's recordings, as people and spreadsheets save it."""

import csv
import io
import math
import os
import re
import unicodedata
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from enginediag.errors import InputError, refuse_all
from enginediag.io.decoding import detect_encoding
from enginediag.io.tables import restore

KNOWN = (
    "path",
    "label",
    "group",
    "condition",
    "channel",
    "sample_rate",
    "scale",
    "encoding",
    "start_s",
    "end_s",
)
_FOR_A_SENSOR = re.compile(r"(path|channel|scale|sample_rate)\s*\[\s*(.+?)\s*\]")
MAX_BYTES = 100_000_000
_TITLE_ROWS = 50
_OTHER_NAMES = {
    **dict.fromkeys(["file", "filename", "file_name", "file_path"], "path"),
    **dict.fromkeys(["fs", "sr", "rate", "rate_hz", "sampling_frequency", "sample_frequency"], "sample_rate"),
    **dict.fromkeys(["start", "start_sec", "start_seconds"], "start_s"),
    **dict.fromkeys(["end", "stop", "stop_s", "end_sec", "end_seconds"], "end_s"),
    **dict.fromkeys(["ch", "chan", "channel_name", "channel_number"], "channel"),
    "group_id": "group",
    "scale_factor": "scale",
}


@dataclass(frozen=True)
class Entry:
    """One row. An empty label means that the recording is diagnosed and never trained on."""

    name: str
    path: Path
    label: str
    channel: str | None = None
    sample_rate: float | None = None
    scale: float | None = None
    encoding: str | None = None
    start_s: float | None = None
    end_s: float | None = None
    columns: dict[str, str] = field(default_factory=dict, hash=False)
    rpm: float | None = None  # nominal
    # By a sensor's name in lower case: the fields above that differ for it.
    overrides: dict[str, dict[str, Any]] = field(default_factory=dict, hash=False)


def read_manifest(manifest: Any) -> list[Entry]:
    """The rows of a manifest, sorted by name. Whether their files exist is not checked.

    `manifest` is a path, or a DataFrame whose paths start from the working directory.
    """
    is_file = isinstance(manifest, str | os.PathLike)
    if not is_file and not hasattr(manifest, "to_csv"):
        raise InputError("Pass the manifest as a path, or as a DataFrame with the columns path and label.")
    name = manifest if is_file else "The manifest"
    try:
        if is_file:
            path = Path(manifest).expanduser().absolute()
            if path.stat().st_size > MAX_BYTES:
                raise InputError(
                    f"It is over {MAX_BYTES // 10**6} MB. Is it a recording, not a list of them?"
                )
            entries = _entries(path.read_bytes(), path.parent)
        else:
            entries = _entries(manifest.to_csv(index=False).encode("utf-8-sig"), Path.cwd())
        for column in ("label", "group", "condition"):
            _refuse_near_twins(entries, column)
        _refuse_overlaps(entries)
    except OSError as error:
        raise InputError(
            f"{name}: The manifest cannot be opened ({error.strerror}). Correct its path, "
            "or write one with `enginediag init PROJECT --from FOLDER`."
        ) from error
    except csv.Error as error:
        raise InputError(f"{name}: It is not valid CSV ({error}). Look for an unpaired quote.") from error
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
    uses = Counter(entry.name for entry in entries.values())
    named = [replace(e, name=_long_name(e)) if uses[e.name] > 1 else e for e in entries.values()]
    return sorted(named, key=lambda entry: entry.name)


def _entries(data: bytes, folder: Path) -> dict[int, Entry]:
    """Entries by their row number in a spreadsheet."""
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError("It is a workbook. Save it as CSV.")
    text = data.decode(detect_encoding(data)).lstrip("\ufeff").rstrip("\x1a")
    skipped, delimiter = _find_header(text)
    lines = io.StringIO(text, newline="").readlines()[skipped:]
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    headers = _headers(next(rows, []))
    entries, problems = {}, []
    for number, row in enumerate(rows, start=skipped + 2):
        cells = [restore(cell.strip()) for cell in row]
        is_comment = bool(cells) and cells[0].startswith("# ") and not any(cells[1:])
        if any(cells) and not is_comment:
            try:
                entries[number] = _entry(_by_header(headers, cells), folder, delimiter)
            except InputError as error:
                problems.append(f"Row {number}: {error}")
    refuse_all(problems)
    if not entries:
        raise InputError("It lists no recordings. Add a row with a path and a label for each.")
    return entries


def _find_header(text: str) -> tuple[int, str]:
    """How many lines lie above the header, and the separator."""
    lines = io.StringIO(text, newline="").readlines()[:_TITLE_ROWS]
    best = (0, 0, ",")
    for index, line in enumerate(lines):
        for delimiter in ",;\t|":
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            names = {_plain(cell) for cell in cells}
            if {"path", "label"} <= names:
                return index, delimiter
            if (found := len(names.intersection(KNOWN))) > best[0]:
                best = (found, index, delimiter)
    return best[1:]


def _plain(header: str) -> str:
    return re.sub(r"[\W_]+", "_", header.lower()).strip("_")


def _headers(row: list[str]) -> list[str]:
    headers = [_plain(cell) if _plain(cell) in KNOWN else restore(cell.strip()).lower() for cell in row]
    absent = [name for name in KNOWN if name not in headers]
    for header, count in Counter(filter(None, headers)).items():
        if count > 1:
            raise InputError(f"The column '{header}' appears {count} times. Keep one.")
        near = get_close_matches(_plain(header), absent, n=1, cutoff=0.75 if len(header) < 5 else 0.8)
        meant = _OTHER_NAMES.get(_plain(header), near[0] if near else None)
        if header not in (*KNOWN, "recording") and meant in absent and not _FOR_A_SENSOR.fullmatch(header):
            raise InputError(
                f"The column '{header}' would be ignored. Did you mean '{meant}'? "
                "If it is a column of your own, give it a name further from that."
            )
    for required in ("path", "label"):
        if required in absent:
            raise InputError(f"It has no column '{required}'. Start it with the header `path,label`.")
    return headers


def _by_header(headers: list[str], cells: list[str]) -> dict[str, str]:
    if any(cells[len(headers) :]):
        raise InputError(
            "It has more cells than the header. Put quotes around text that holds the separator."
        )
    cells += [""] * (len(headers) - len(cells))
    row = {header: cell for header, cell in zip(headers, cells, strict=False) if header}
    for column, cell in row.items():
        if "\n" in cell and (column in KNOWN or re.search(r"\n.*\.\w{3,4}[,;\t]", cell)):
            raise InputError(f"Its {column} runs over several lines. Look for an unpaired quote.")
        if column in ("label", "group", "condition"):
            row[column] = unicodedata.normalize("NFC", cell)
    return row


def _entry(row: dict[str, str], folder: Path, delimiter: str) -> Entry:
    name = _path_text(row["path"])
    start, end = (_number(row, column, delimiter) for column in ("start_s", "end_s"))
    if (start or 0) < 0 or (end is not None and end <= (start or 0)):
        raise InputError("start_s must be 0 or more, and below end_s.")
    of_sensors: dict[str, dict[str, str]] = defaultdict(dict)
    for header, cell in row.items():
        if cell and (match := _FOR_A_SENSOR.fullmatch(header)):
            of_sensors[match[2]][match[1]] = cell
    # A speed in words, such as `idle`, is a condition and no more.
    speed = re.fullmatch(r"(\d\d?\s\d{3}|[\d.,]*\d(?:e\+?\d\d?)?)\s*(?:rpm)?", row.get("rpm", ""), re.I)
    return Entry(
        name,
        label=row["label"],
        encoding=row.get("encoding") or None,
        start_s=start,
        end_s=end,
        columns=row,
        rpm=(_number({"rpm": _squeezed(speed[1])}, "rpm", delimiter) or None) if speed else None,
        overrides={sensor: _sensor_fields(cells, folder, delimiter) for sensor, cells in of_sensors.items()},
        **_sensor_fields(row, folder, delimiter),
    )


def _path_text(cell: str) -> str:
    name = cell.strip('"').replace("\\", "/")
    if not name or "\0" in name:
        raise InputError("It has no usable path. Give one, or delete the row.")
    return name


def _sensor_fields(cells: dict[str, str], folder: Path, delimiter: str) -> dict[str, Any]:
    """Those of path, channel, sample_rate and scale that are filled."""
    rate, scale = (_number(cells, column, delimiter) for column in ("sample_rate", "scale"))
    if rate is not None and rate <= 0:
        raise InputError(f"sample_rate is {rate:g}. Give the rate in Hz, or leave it empty.")
    if scale == 0:
        raise InputError("A scale of 0 would erase the signal. Give the factor, or leave it empty.")
    # A column of whole numbers with gaps comes back from pandas as 1.0, 2.0.
    channel = re.sub(r"^(\d+)[.,]0+$", r"\1", cells.get("channel", ""))
    fields: dict[str, Any] = {"channel": channel, "sample_rate": rate, "scale": scale}
    if "path" in cells:
        # Path.expanduser raises on `~take.wav`.
        fields["path"] = folder / os.path.expanduser(_path_text(cells["path"]))  # noqa: PTH111
    return {name: value for name, value in fields.items() if value}


def _number(row: dict[str, str], column: str, delimiter: str) -> float | None:
    text = row.get(column, "")
    if not text:
        return None
    grouped = re.fullmatch(r"[+-]?[1-9]\d{0,2}([.,])\d{3}", text)
    decimal_mark = "," if delimiter == ";" else "."
    if grouped and (grouped[1] != decimal_mark or column in ("sample_rate", "rpm")):
        raise InputError(
            f"{column} '{text}' could be {float(text.replace(',', '.')):g} or "
            f"{text.replace(grouped[1], '')}. Write it with no thousands separator, or with more decimals."
        )
    try:
        value = float(text.replace(",", "."))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise InputError(f"{column} '{text}' is not a number. Write a plain one with no unit, or nothing.")
    return value


def _squeezed(text: str) -> str:
    return "".join(filter(str.isprintable, "".join(unicodedata.normalize("NFKC", text).casefold().split())))


def _refuse_near_twins(entries: dict[int, Entry], column: str) -> None:
    seen: dict[str, tuple[int, str]] = {}
    for number, entry in entries.items():
        value = entry.columns.get(column, "")
        first_number, first = seen.setdefault(_squeezed(value), (number, value))
        if first != value:
            raise InputError(
                f"Row {number}: The {column} '{value}' differs from '{first}' in row {first_number} "
                "only in case or spacing. Spell them alike, or tell them apart."
            )


def _refuse_overlaps(entries: dict[int, Entry]) -> None:
    by_file = defaultdict(list)
    for number, entry in entries.items():
        by_file[os.path.realpath(entry.path)].append((number, entry))
    for rows in by_file.values():
        unfinished: list[tuple[int, Entry]] = []
        for number, entry in sorted(rows, key=lambda row: row[1].start_s or 0):
            unfinished = [row for row in unfinished if (row[1].end_s or math.inf) > (entry.start_s or 0)]
            for other_number, other in unfinished:
                # A row may leave out its channel only where the file holds one signal.
                if not (entry.channel and other.channel) or entry.channel == other.channel:
                    raise InputError(
                        f"Row {number}: '{entry.name}' lists the same data as '{other.name}' in row "
                        f"{other_number}, which would leak between training and testing. Delete one row, or "
                        "give them different channels or separate start_s and end_s."
                    )
            unfinished.append((number, entry))


def _long_name(entry: Entry) -> str:
    parts = [entry.channel] if entry.channel else []
    if entry.start_s is not None or entry.end_s is not None:
        end = "end" if entry.end_s is None else f"{entry.end_s:.15g} s"
        parts.append(f"{entry.start_s or 0:.15g}-{end}")
    return f"{entry.name} [{', '.join(parts)}]"
