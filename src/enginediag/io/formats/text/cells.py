"""Lines of a text table as cells, and which separator makes them so."""

import csv
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from enginediag.errors import InputError

NUMBER, STAMP, MISSING, TEXT = "number", "stamp", "missing", "text"
TIME_OF_DAY = r"(?P<h>[0-9]{1,2}):(?P<m>[0-9]{2}):(?P<s>[0-9]{2}(?:[.,][0-9]+)?)"
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = rf"[0-9][-\w/.]+|[0-9]+ {_MONTH} [0-9]+|{_MONTH} [0-9]+,? [0-9]+"
_KINDS = re.compile(
    r"(?P<number>[-+\N{MINUS SIGN}]?(?:[0-9]+(?:\.[0-9]*|,[0-9]+)?|[.,][0-9]+)(?:[ed][+-]?[0-9]+)?)"
    rf"|(?P<stamp>(?:(?:{_DATE})[ T_]+)?{TIME_OF_DAY}(?: ?[AP]M| ?Z| ?UTC| ?[+-][0-9:]+)?)"
    r"|(?P<missing>[+-]?(?:nan|inf(?:inity)?|∞|1[.,]#\w+|over(?:flow|load|range)?|ovr|ovl)"
    r"|n/?a|null|err(?:or)?|#(?:n/?[av]|\w+(?:/0)?[!?])|#{3,}|-|\?+|\*+)"
    r"|(?P<empty>)",
    re.I,
)
_DELIMITERS = "\t;|, "
_LONG_LINE = 50_000


class NoTableError(InputError):
    def __init__(self) -> None:
        super().__init__(
            "It holds no table of numbers. Export one row a sample, with no units or thousands separators "
            "in the cells, or correct `encoding`."
        )


@dataclass(frozen=True)
class Shape:
    """What most rows of a table look like."""

    delimiter: str
    numbers: tuple[int, ...]
    stamps: tuple[int, ...]
    has_margin: bool = False  # an empty column just left of the values, where only settings have text

    @property
    def anchor(self) -> int:
        """The column in which a word marks a row as something other than data."""
        return min(self.numbers + self.stamps)


@lru_cache(maxsize=1024)  # planning a table asks about each cell several times
def kind(cell: str) -> str:
    match = _KINDS.fullmatch(cell)
    return str(match.lastgroup) if match else TEXT


def to_float(cell: str) -> float:
    return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-").lower().replace("d", "e"))


def is_garbled_number(cell: str) -> bool:
    """Whether a text cell starts as a decimal number does, without being a date."""
    is_date = re.match(r"\d{1,4}\.\d{1,2}\.\d{2,4}\b", cell)
    text = unicodedata.normalize("NFKC", cell)
    return not is_date and bool(re.match(r"[(+-]?\d*[.,]\d|[(+-]?[\d.,]+[eE]?[)+-]?$", text))


def split(line: str, delimiter: str) -> list[str]:
    if delimiter == " ":
        return [cell.strip('"') for cell in re.findall(r'"[^"]*"|\S+', line)] if '"' in line else line.split()
    if '"' in line:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]
    return [cell.strip() for cell in line.split(delimiter)]


def holds_data(cells: Sequence[str], shape: Shape) -> bool:
    """Whether a row belongs to the table, even if damaged. Its first value decides."""
    if shape.has_margin and any(cells[shape.anchor - 1 : shape.anchor]):
        return False
    columns = sorted(shape.numbers + shape.stamps)
    first = next((cells[i] for i in columns if i < len(cells) and cells[i]), None)
    return first is not None and (kind(first) != TEXT or is_garbled_number(first))


def find_shape(lines: Sequence[str]) -> Shape:
    """The separator and the columns that explain most of the digits in the later lines."""
    later = [*lines[len(lines) // 2 :: max(1, len(lines) // 40)], *lines[-60::5]]
    picked = later if len(lines) > 80 else lines
    sample = [line[:2000].rstrip("+-eE") if len(line) > _LONG_LINE else line for line in picked]
    text = "".join(sample)
    scored = [_commonest_shape(sample, d) for d in _DELIMITERS if d in text or d == "\t"]
    best = max(score for score, _ in scored)
    if not best:
        raise NoTableError
    # Spaces also split words and dates, so an earlier separator wins unless it is clearly worse.
    return next(shape for score, shape in scored if score >= 0.75 * best)


def _commonest_shape(lines: Sequence[str], delimiter: str) -> tuple[float, Shape]:
    weights: dict[Shape, list[float]] = defaultdict(list)
    for line in lines:
        cells = split(line, delimiter)
        kinds = [kind(cell) for cell in cells]
        if NUMBER not in kinds or (delimiter == " " and TEXT in kinds and re.search(r"\D[,;|]-?\d", line)):
            continue
        numbers, stamps = (tuple(i for i, k in enumerate(kinds) if k == wanted) for wanted in (NUMBER, STAMP))
        explained = sum(len(cells[i]) + 1 for i in numbers + stamps)
        anchor = min(numbers + stamps)
        shape = Shape(delimiter, numbers, stamps, has_margin=anchor > 0 and not any(cells[:anchor]))
        # Rows that start with a word are more often settings than samples.
        weights[shape].append(explained * (0.01 if kinds[0] == TEXT else 1))
    scores = {shape: sum(rows) * len(rows) for shape, rows in weights.items()}
    if not scores:
        return 0, Shape(delimiter, (), ())
    shape = max(reversed(scores), key=scores.__getitem__)
    return sum(weights[shape]), shape


def commas_separate(rows: Sequence[str], header: str) -> bool:
    """Whether rows such as `12,5` are two whole numbers, as opposed to one with a decimal comma."""
    text = "\n".join(rows)
    if re.search(r",\s*[-+ ]|\.|,.*,", text):
        return True
    if re.search(r"^-0,|,0[0-9]|[eE]|^[^,\n]+$", text, re.M):
        return False
    firsts = [int(row.split(",")[0]) for row in rows if re.match(r"[0-9]+,", row)]
    if len(firsts) == len(rows) > 4 and firsts == list(range(firsts[0], firsts[0] + len(rows))):
        return True
    if header:
        return "," in header
    raise InputError(
        f"Rows such as '{rows[0]}' could be two columns or one with a decimal comma. Add a header line."
    )


def decimal_marks(rows: Sequence[Sequence[str]], columns: Sequence[int], delimiter: str) -> dict[int, str]:
    """Each column's decimal mark: empty where none has shown yet, `?` where it may separate thousands."""
    cells = {i: [row[i] for row in rows if i < len(row) and kind(row[i]) == NUMBER] for i in columns}
    marks = {i: next((m for cell in cells[i] for m in ".," if m in cell), "") for i in columns}
    grouped = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")
    proven = {m for i, m in marks.items() if m and any(m in c and not grouped.fullmatch(c) for c in cells[i])}
    for i, mark in marks.items():
        usual = "," if "," in proven or (delimiter == ";" and not proven) else "."
        has_whole_numbers = any(mark not in cell for cell in cells[i])
        is_doubtful = (mark != usual or has_whole_numbers) if mark == "," else "," in proven
        if mark and mark not in proven and is_doubtful:
            marks[i] = "?"
    return marks
