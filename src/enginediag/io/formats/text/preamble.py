"""Column names, units and stated rates from the lines above a table."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

from enginediag.io.clock import Stated
from enginediag.io.formats.text.cells import NUMBER, STAMP, TEXT, Shape, kind, split
from enginediag.io.labels import (
    AXIS_NAME,
    AXIS_UNIT,
    is_index,
    is_time,
    is_unit,
    seconds_in,
    split_unit,
    stated_axis,
    stated_rates,
)

_UNITS_LABEL = re.compile(r"(?:y[_ ]?|vertical )?units?(?:[_ ]label)?:?|einheit(?:en)?:?|单位", re.I)


@dataclass(frozen=True)
class Heading:
    """By column index. `written` holds the header cells as they are in the file."""

    written: dict[int, str]
    names: dict[int, str]
    units: dict[int, str]
    line: str


def read_heading(lines: Sequence[str], shape: Shape, columns: Sequence[int]) -> Heading:
    rows = [
        (line, cells) for line in lines if _spans(cells := _cells(line, shape, max(columns) + 1), columns)
    ]
    unit_rows = [
        i for i, (_, cells) in enumerate(rows) if _holds_units(cells, columns, has_names=len(rows) > 1)
    ]
    names_row = _names_row([cells for _, cells in rows], unit_rows, columns)
    line, header = rows[names_row] if names_row is not None else ("", [])
    unit_row = next((rows[i][1] for i in unit_rows if i != names_row), [])
    axis, axis_unit = axis_of(1, lines, shape.delimiter)
    # LabVIEW's dimension `Time` is in seconds.
    time_unit = (
        axis_unit if seconds_in(axis_unit) else "s" if axis == "Time" else axis if seconds_in(axis) else ""
    )
    written, names, units = {}, {}, {}
    for i in (*shape.stamps, *columns):
        written[i] = header[i] if header else ""
        names[i], unit = split_unit(written[i])
        if not unit and unit_row and not _UNITS_LABEL.fullmatch(unit_row[i]):
            unit = split_unit(unit_row[i])[1] or unit_row[i].strip("[]() ")
        units[i] = ("" if unit == "-" else unit) or (time_unit if is_time(names[i], "") else "")
    return Heading(written, names, units, line)


def _settings(column: int, lines: Sequence[str], delimiter: str) -> dict[str, str]:
    """Each line's first cell, with the value above a column or else the first one."""
    # Above a lone column, settings have a separator of their own.
    rows = (split(line, next((d for d in (delimiter, ",", ";") if d in line), "\t")) for line in lines)
    return {cells[0]: "".join(cells[column : column + 1]) or cells[1] for cells in rows if len(cells) > 1}


def axis_of(column: int, lines: Sequence[str], delimiter: str) -> tuple[str, str]:
    """The name and the unit that a preamble gives the X axis of a column."""
    return stated_axis(_settings(max(column, 1), lines, delimiter))


def stated_count(column: int, lines: Sequence[str], delimiter: str) -> int:
    """The samples that LabVIEW says follow a header. More blocks of them may come after."""
    settings = _settings(max(column, 1), lines, delimiter)
    return (
        int(settings["Samples"]) if "Delta_X" in settings and settings.get("Samples", "").isdecimal() else 0
    )


def rates_for(
    column: int, lines: Sequence[str], delimiter: str, is_aligned: bool, axis_unit: str
) -> tuple[Stated, ...]:
    """The rates stated for one column. Rows of settings line up with the table if it starts with an axis."""
    rows = [[line] if delimiter == " " else split(line, delimiter) for line in lines]
    rates_in = partial(stated_rates, axis_unit=axis_unit)
    found: list[Stated] = []
    for line, cells in zip(lines, rows, strict=True):
        if not rates_in("\t".join(cells)):
            continue
        own = cells[column] if column < len(cells) else ""
        values = [cell for cell in cells[1:] if cell]
        if sum(bool(rates_in(cell)) for cell in cells) > 1 and rates_in(own):
            found += rates_in(own)
        elif rates_in(cells[0]) or any(re.match(r"0[0-9]", value) for value in values):
            found += rates_in(line)  # the separator may have cut the number in two
        elif all(kind(value) == NUMBER for value in values):
            for value in [own] if is_aligned and column and own else values:
                found += rates_in(f"{cells[0]}\t{value}")
        else:
            found += rates_in("\t".join(cells))
    for labels, values in pairwise(rows):
        if not any(kind(cell) == NUMBER for cell in labels):
            pairs = (pair for pair in zip(labels, values, strict=False) if not re.search("[0-9]", pair[0]))
            found += [rate for label, value in pairs for rate in rates_in(f"{label}\t{value}")]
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
        if i not in unit_rows and not (stated_rates("\t".join(cells)) or _is_axis_setting(cells[0]))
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


def _is_axis_setting(key: str) -> bool:
    return bool(AXIS_NAME.fullmatch(key) or AXIS_UNIT.fullmatch(key))
