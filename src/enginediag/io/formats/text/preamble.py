"""Column names, units and stated rates from the lines above a table."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from enginediag.io.clock import Stated
from enginediag.io.formats.text.cells import NUMBER, STAMP, TEXT, Shape, kind, split
from enginediag.io.labels import is_index, is_time, is_unit, seconds_in, split_unit, stated_rates

_UNITS_LABEL = re.compile(r"(?:y[_ ]?|vertical )?units?(?:[_ ]label)?:?|einheit(?:en)?:?|单位", re.I)
_TIME_UNIT_LABEL = re.compile(r"(?:x[_ ]?|horizontal |time )(?:units?(?:[_ ]label)?|dimension):?", re.I)


@dataclass(frozen=True)
class Heading:
    """By column index. `written` holds the header cells as they are in the file."""

    written: dict[int, str]
    names: dict[int, str]
    units: dict[int, str]
    line: str


def read_heading(lines: Sequence[str], shape: Shape, columns: Sequence[int]) -> Heading:
    everything = [(line, _cells(line, shape, max(columns) + 1)) for line in lines]
    rows = [(line, cells) for line, cells in everything if _spans(cells, columns)]
    unit_rows = [
        i for i, (_, cells) in enumerate(rows) if _holds_units(cells, columns, has_names=len(rows) > 1)
    ]
    names_row = _names_row([cells for _, cells in rows], unit_rows, columns)
    line, header = rows[names_row] if names_row is not None else ("", [])
    unit_row = next((rows[i][1] for i in unit_rows if i != names_row), [])
    time_unit = _time_unit([cells for _, cells in everything])
    written, names, units = {}, {}, {}
    for i in (*shape.stamps, *columns):
        written[i] = header[i] if header else ""
        names[i], unit = split_unit(written[i])
        if not unit and unit_row and not _UNITS_LABEL.fullmatch(unit_row[i]):
            unit = split_unit(unit_row[i])[1] or unit_row[i].strip("[]() ")
        units[i] = ("" if unit == "-" else unit) or (time_unit if is_time(names[i], "") else "")
    return Heading(written, names, units, line)


def rates_for(column: int, lines: Sequence[str], delimiter: str, is_aligned: bool) -> tuple[Stated, ...]:
    """The rates stated for one column. Rows of settings line up with the table if it starts with an axis."""
    rows = [[line] if delimiter == " " else split(line, delimiter) for line in lines]
    found: list[Stated] = []
    for line, cells in zip(lines, rows, strict=True):
        if not stated_rates("\t".join(cells)):
            continue
        own = cells[column] if column < len(cells) else ""
        values = [cell for cell in cells[1:] if cell]
        if sum(bool(stated_rates(cell)) for cell in cells) > 1 and stated_rates(own):
            found += stated_rates(own)
        elif stated_rates(cells[0]) or any(re.match(r"0[0-9]", value) for value in values):
            found += stated_rates(line)  # the separator may have cut the number in two
        elif all(kind(value) == NUMBER for value in values):
            for value in [own] if is_aligned and column and own else values:
                found += stated_rates(f"{cells[0]}\t{value}")
        else:
            found += stated_rates("\t".join(cells))
    for labels, values in pairwise(rows):
        if not any(kind(cell) == NUMBER for cell in labels):
            pairs = (pair for pair in zip(labels, values, strict=False) if not re.search("[0-9]", pair[0]))
            found += [rate for label, value in pairs for rate in stated_rates(f"{label}\t{value}")]
    return tuple(found)


def _cells(line: str, shape: Shape, count: int) -> list[str]:
    text = re.sub(r"^(?:#|%|//) *(?=[^\s,;|])", "", line)
    if shape.delimiter != " ":
        return split(text, shape.delimiter)
    words = re.findall(r"\S+(?: ?[\[(][^\])]*[\])])?", text)
    ways = (re.split(r"\s{2,}|\t", text.strip()), split(text, " "), words, split(text, ","))
    return next((cells for cells in ways if len(cells) == count), [])


def _spans(cells: Sequence[str], columns: Sequence[int]) -> bool:
    """Whether a row could hold a name or a unit for each column."""
    if len(cells) <= max(columns) or not any(cells[i] for i in columns):
        return False
    kinds = {kind(cells[i]) for i in columns}
    numbers_name_channels = _is_axis_name(cells[0]) and all(re.fullmatch("[0-9]{0,2}", c) for c in cells[1:])
    return numbers_name_channels or (TEXT in kinds and not kinds & {NUMBER, STAMP})


def _is_axis_name(cell: str) -> bool:
    return is_time(*split_unit(cell)) or is_index(cell)


def _holds_units(cells: Sequence[str], columns: Sequence[int], has_names: bool) -> bool:
    filled = [cells[i] for i in columns if cells[i] and cells[i] != "-"]
    units = [cell for cell in filled if is_unit(cell) or re.fullmatch(r"\[(?!\d+\]).*\]|\(.*\)", cell)]
    are_units = 2 * len(units) > len(filled) or (
        bool(units) and seconds_in(filled[0].strip("[]()")) is not None
    )
    return bool(_UNITS_LABEL.fullmatch(cells[0])) or (has_names and are_units)


def _names_row(rows: list[list[str]], unit_rows: list[int], columns: Sequence[int]) -> int | None:
    """The nearest row with a name for time, else the one above the units, else the nearest."""
    usable = [
        i
        for i, cells in enumerate(rows)
        if i not in unit_rows and not (stated_rates("\t".join(cells)) or _TIME_UNIT_LABEL.fullmatch(cells[0]))
    ]

    def rank(i: int) -> tuple[bool, bool, bool, int]:
        names = [rows[i][column] for column in columns]
        are_distinct = len(set(names)) == len(names) and all(names[1:])
        return (
            any(map(_is_axis_name, rows[i])),
            i + 1 in unit_rows,
            are_distinct,
            i,
        )

    # Channels called `A` and `V` look like units, but a table has names before it has units.
    unlabelled = [i for i in unit_rows if not _UNITS_LABEL.fullmatch(rows[i][0])]
    return max(usable, key=rank, default=unlabelled[0] if unlabelled else None)


def _time_unit(rows: list[list[str]]) -> str:
    for cells in rows:
        if len(cells) > 1 and _TIME_UNIT_LABEL.fullmatch(cells[0]) and cells[1]:
            # LabVIEW's dimension `Time` is in seconds.
            is_labview = cells[:2] == ["X_Dimension", "Time"]
            return "s" if is_labview else split_unit(cells[1])[1] or cells[1]
    return ""
