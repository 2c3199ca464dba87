"""Where a text table starts under its preamble, and what its columns are."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from enginediag.errors import InputError
from enginediag.io.arrays import is_ramp
from enginediag.io.cells import (
    NUMBER,
    STAMP,
    TEXT,
    NoTableError,
    Shape,
    commas_separate,
    decimal_marks,
    find_shape,
    holds_data,
    kind,
    split,
    to_float,
)
from enginediag.io.labels import is_frequency, is_index, is_time, time_unit
from enginediag.io.preamble import Heading, read_heading

_ENOUGH_ROWS = 64
_NUMERIC_SETTINGS_ROWS = 3
_SHORTEST_LABELLED_TABLE = 16  # fewer rows of a word and a number are settings


@dataclass(frozen=True)
class Layout:
    shape: Shape
    preamble: list[str]
    width: int  # cells in a usual row, empty ones included
    is_quoted: bool
    heading: Heading
    marks: dict[int, str]  # the decimal mark of each numeric column
    clocks: dict[int, float | None]  # columns that tell time, with the seconds in their unit
    axes: frozenset[int]  # columns that are no signals

    def clock_of(self, column: int) -> int | None:
        """The time column of a channel: one with a known unit, in numbers, and nearest on its left."""
        return min(
            self.clocks,
            key=lambda i: (self.clocks[i] is None, i in self.shape.stamps, i > column, abs(column - i)),
            default=None,
        )


def find_layout(lines: Sequence[str], shape: Shape | None = None) -> Layout:
    shape = shape or find_shape(lines)
    start = _table_start(lines, shape)
    body = [
        line
        for line in lines[start : start + 3 * _ENOUGH_ROWS]
        if holds_data(split(line, shape.delimiter), shape)
    ]
    body = body[:_ENOUGH_ROWS]
    above = next((line for line in reversed(lines[:start]) if line.strip()), "")
    is_unsplit = not any(shape.delimiter in line for line in body) and shape.delimiter == "\t"
    if is_unsplit and any("," in line for line in body) and not any('"' in line for line in body):
        if commas_separate([line.strip() for line in body], above):
            return find_layout(lines, Shape(",", (0, 1), ()))
    rows = [split(line, shape.delimiter) for line in body]
    _refuse_split_decimals(rows, split(above, shape.delimiter), shape)
    if not above and _numbers_the_columns(rows, shape):
        start, rows = lines.index(body[0]) + 1, rows[1:]
    width = Counter(map(len, rows)).most_common(1)[0][0]
    # A channel shorter than the others may have ended before the lines that gave the shape.
    columns = [i for i in range(width) if i in shape.numbers or all(_is_number(row, i) for row in rows[:20])]
    heading = read_heading(lines[:start], shape, columns)
    clocks, axes = _find_axes(rows, columns, heading)
    return Layout(
        shape,
        list(lines[:start]),
        width,
        any('"' in line for line in body),
        heading,
        decimal_marks(rows, columns, shape.delimiter),
        clocks | dict.fromkeys(shape.stamps, 1.0),
        frozenset({*axes, *shape.stamps}),
    )


def _is_number(row: Sequence[str], column: int) -> bool:
    return column < len(row) and kind(row[column]) == NUMBER


def _table_start(lines: Sequence[str], shape: Shape) -> int:
    """The first line of the first run of rows that is more than a few numeric settings above a header."""
    runs: list[list[int]] = [[]]
    gaps: list[list[list[str]]] = [[]]  # the other rows above each run
    for index, line in enumerate(lines):
        cells = split(line, shape.delimiter)
        if holds_data(cells, shape) and not (not runs[-1] and _is_caption(cells, shape)):
            runs[-1].append(index)
            if len(runs[-1]) == _ENOUGH_ROWS:
                break
        elif any(cells):
            if runs[-1]:
                runs.append([])
                gaps.append([])
            gaps[-1].append(cells)
    main = max(range(len(runs)), key=lambda run: (len(runs[run]), run))
    while main and _is_part_of_table(lines, runs[main - 1], gaps[main - 1], gaps[main], shape):
        main -= 1
    starts_with_words = runs[main] and kind(split(lines[runs[main][0]], shape.delimiter)[0]) == TEXT
    if len(runs[main]) < (_SHORTEST_LABELLED_TABLE if starts_with_words else 1):
        raise NoTableError
    return runs[main][0]


def _is_caption(cells: Sequence[str], shape: Shape) -> bool:
    """Whether a row that starts like data holds no sample: a date, a rule, or units such as `-`."""
    kinds = [kind(cell) for cell in cells if cell]
    if len(cells) > max(shape.numbers) and kinds[0] != STAMP:
        return all(re.fullmatch(r"[*#]{3,}", cell) for cell in cells if cell) or (
            cells[shape.anchor] == "-" and NUMBER not in kinds and len(kinds) > 1
        )
    return NUMBER not in kinds or TEXT in kinds[1:] and kinds[0] != STAMP


def _is_part_of_table(
    lines: Sequence[str], run: list[int], above: list[list[str]], below: list[list[str]], shape: Shape
) -> bool:
    rows = [split(lines[index], shape.delimiter) for index in run]
    whole_rows = sum(all(_is_number(row, i) for i in shape.numbers) for row in rows)
    if whole_rows > _NUMERIC_SETTINGS_ROWS or (whole_rows and above and above[-1] == below[-1]):
        return True
    has_header = any(sum(kind(cell) == TEXT for cell in row) > 1 for row in below)
    return bool(whole_rows) and not has_header and len(below) < 2


def _numbers_the_columns(rows: list[list[str]], shape: Shape) -> bool:
    """Whether the first row is a header such as `0,1,2`, which pandas writes for an array."""
    header = [cell for cell in rows[0] if cell]
    if len(rows) < 3 or header not in ([str(i + first) for i in range(len(header))] for first in (0, 1)):
        return False
    if not rows[0][0] and rows[1][0] == "0":
        return True
    has_decimals = all(re.search("[.,]", cell) for row in rows[1:3] for cell in row if cell)
    return (
        len(header) > 1 and has_decimals and (len(header) > 2 or not is_ramp(_values(rows[:5], shape.anchor)))
    )


def _refuse_split_decimals(rows: list[list[str]], header: list[str], shape: Shape) -> None:
    names = [cell for cell in header if cell]
    are_whole = all(re.fullmatch(r"[+-]?[0-9]*(?:[eE][+-]?[0-9]+)?", cell) for row in rows for cell in row)
    are_names = 1 < len(names) == len(header) < len(shape.numbers) and all(
        kind(name) == TEXT for name in names
    )
    if shape.delimiter == "," and are_whole and are_names:
        raise InputError(
            f"Its header has {len(names)} columns and its rows {len(shape.numbers)}: commas seem to be both "
            "separator and decimal mark. Export it with semicolons or tabs."
        )


def _values(rows: list[list[str]], column: int) -> np.ndarray:
    return np.array([to_float(row[column]) for row in rows if _is_number(row, column)])


def _find_axes(
    rows: list[list[str]], columns: list[int], heading: Heading
) -> tuple[dict[int, float | None], set[int]]:
    times: dict[int, float | None] = {}
    counters: list[int] = []
    for i in columns:
        name, unit = heading.names.get(i, ""), heading.units.get(i, "")
        values = _values(rows, i)
        steps = np.diff(values)
        # `T` may be a temperature, and a column in ms a duration.
        rises = np.count_nonzero(steps < 0) <= 0.1 * len(steps) and values[-1:] > values[:1]
        leads = len(columns) > 1 and i == columns[len(counters)] and not times and is_ramp(values)
        if is_time(name, unit) and (rises or (len(name) > 1 and is_time(name, ""))):
            times[i] = time_unit(name, unit)
        elif leads and is_frequency(name, unit):
            raise InputError(f"It holds a spectrum over '{name}'. Export the time waveform.")
        elif is_index(name) or (leads and i != columns[-1]):
            counters.append(i)
    unnamed = {i: time_unit(heading.names.get(i, ""), "") for i in counters[-1:] if not heading.units.get(i)}
    return times or unnamed, {*times, *counters}
