"""CSV tables that are safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

# Text that already starts with apostrophes gains one more, so that `restore` is an exact inverse.
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@])")
_NUMBER = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?")


def write_csv(path: Path, rows: Sequence[Mapping[str, object]], columns: Sequence[str] | None = None) -> None:
    """Write UTF-8 CSV, with None as an empty cell and an apostrophe before text that looks like a formula.

    The columns default to every key of the rows, in order of first appearance.
    """
    if columns is None:
        columns = list(dict.fromkeys(key for row in rows for key in row))
    text = csv_line(columns) + "".join(csv_line(map(row.get, columns)) for row in rows)
    # Without a byte-order mark, Excel garbles text that is not ASCII.
    Path(path).write_bytes(text.encode("ascii" if text.isascii() else "utf-8-sig", "backslashreplace"))


def csv_line(cells: Iterable[object]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(map(_defuse, cells))
    return line.getvalue()


def read_csv(path: Path) -> list[dict[str, str]]:
    """The rows that `write_csv` wrote, as text."""
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        rows = [[restore(cell) for cell in row] for row in csv.reader(file)]
    return [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]


def restore(cell: str) -> str:
    """A cell without the apostrophe that kept it from being a formula.

    >>> restore("'=1+1"), restore("'tis")
    ('=1+1', "'tis")
    """
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _defuse(cell: object) -> object:
    if isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell):
        return "'" + cell
    return cell
