"""Where a text table starts under its preamble, and what its columns are."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np

from enginediag.errors import InputError
from enginediag.io.arrays import is_ramp, tells_time
from enginediag.io.channel import MAX_CHANNELS
from enginediag.io.formats.text.cells import (
    MISSING,
    NUMBER,
    STAMP,
    TEXT,
    NoTableError,
    Shape,
    commas_separate,
    decimal_marks,
    holds_data,
    is_garbled_number,
    kind,
    split,
    to_float,
)
from enginediag.io.formats.text.preamble import Heading, read_heading
from enginediag.io.labels import is_frequency, is_index, is_time, split_unit, stated_rates, time_unit

_SAYS_NOTHING = re.compile(r"|x|m?s|sec|samples?|points?|count|.*[^\x00-\x7f]{2}.*", re.I)
_FAILED_NUMBER = re.compile(r"nan|inf|#|ov|∞", re.I)
_ENOUGH_ROWS = 64
_NUMERIC_SETTINGS_ROWS = 3
_SHORTEST_LABELLED_TABLE = 16  # fewer rows of a word and a number are settings


@dataclass(frozen=True)
class TablePlan:
    """How to read the rows of one table, as worked out from the head of its file."""

    shape: Shape
    preamble: list[str]
    width: int  # cells in a usual row, empty ones included
    is_quoted: bool
    has_lone_values: bool  # one value a line, where an empty line may be a missing one
    heading: Heading
    marks: dict[int, str]  # the decimal mark of each numeric column
    clocks: dict[int, float | None]  # columns that tell time, with the seconds in their unit
    last_digits: dict[int, float]  # the place to which each of those is printed
    axes: frozenset[int]  # columns that are no signals

    def clock_of(self, column: int) -> int | None:
        """The time column of a channel: one with a known unit, in numbers, and nearest on its left."""
        return min(
            self.clocks,
            key=lambda i: (self.clocks[i] is None, i in self.shape.stamps, i > column, abs(column - i)),
            default=None,
        )


def plan_table(lines: Sequence[str], shape: Shape) -> TablePlan:
    start = _table_start(lines, shape)
    data = (line for line in lines[start:] if holds_data(split(line, shape.delimiter), shape))
    body = list(islice(data, _ENOUGH_ROWS))
    above = next((line for line in reversed(lines[:start]) if line.strip()), "")
    characters = set("".join(body))
    could_be_pairs = shape.delimiter == "\t" and "," in characters and not characters & {"\t", '"'}
    if could_be_pairs and commas_separate([line.strip() for line in body], above):
        return plan_table(lines, Shape(",", (0, 1), ()))
    rows = [split(line, shape.delimiter) for line in body]
    _refuse_split_decimals(rows, split(above, shape.delimiter), shape)
    if _is_damaged_row(split(above, shape.delimiter), rows[0], shape):
        raise InputError(f"Its first row, '{above[:60]}', holds a word among the numbers. Repair the row.")
    if not above and _numbers_the_columns(rows, shape):
        start, rows = start + 1, rows[1:]
    width = Counter(map(len, rows)).most_common(1)[0][0]
    if width > MAX_CHANNELS + 2:  # time and a trailing separator are not counted
        raise InputError(f"It has over {MAX_CHANNELS:,} columns. Export one row a sample.")
    numbers = set(shape.numbers)
    columns = [i for i in range(width) if i in numbers or _is_meant_as_numbers(rows[:40], i)]
    spread = [split(line, shape.delimiter) for line in lines[start :: 1 + (len(lines) - start) // 40]]
    heading = read_heading(lines[:start], shape, columns)
    clocks, axes = _find_axes(rows, spread, columns, heading)
    return TablePlan(
        shape,
        list(lines[:start]),
        width,
        '"' in characters,
        len(columns) + len(shape.stamps) == 1 and not _is_double_spaced(lines[start : start + 8]),
        heading,
        decimal_marks(rows, columns, shape.delimiter),
        clocks | dict.fromkeys(shape.stamps, 1.0),
        {i: _last_digit(rows, i) for i in (*clocks, *shape.stamps)},
        frozenset({*axes, *shape.stamps}),
    )


def _last_digit(rows: list[list[str]], column: int) -> float:
    """The finest decimal place in a column of times."""
    ends = (
        re.search(r"\d(?:[.,](\d+))?(?:[eE]([+-]?\d+))?\D*$", row[column])
        for row in rows
        if column < len(row)
    )
    return 10.0 ** min((int(end[2] or 0) - len(end[1] or "") for end in ends if end), default=0)


def _is_double_spaced(lines: Sequence[str]) -> bool:
    return not any(line.strip() for line in lines[1::2])


def _is_meant_as_numbers(rows: list[list[str]], column: int) -> bool:
    """A short or damaged channel stays a choice, so that another one is never taken in its place."""
    cells = [row[column] for row in rows if column < len(row)]
    count = sum(
        kind(c) == NUMBER
        or (kind(c) == MISSING and bool(_FAILED_NUMBER.search(c)))
        or (kind(c) == TEXT and is_garbled_number(c))
        for c in cells
    )
    return 2 * count > len(rows)


def _is_damaged_row(cells: list[str], first_row: list[str], shape: Shape) -> bool:
    """Whether the line above the table is like the first row, but for a word before its first number."""
    if len(cells) != len(first_row) or len(cells) <= shape.anchor or stated_rates("\t".join(cells)):
        return False
    decimals = len(re.sub(r"^[^.,]*.?", "", first_row[shape.anchor]))
    has_like_number = decimals > 2 and re.fullmatch(rf"[^:=]*[.,]\d{{{decimals}}}", cells[shape.anchor])
    return bool(has_like_number) and all(_is_number(cells, i) for i in shape.numbers[1:])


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
    kinds = [kind(cell) for cell in cells if cell and not re.fullmatch(r"-|[*#]{3,}", cell)]
    if NUMBER not in kinds:
        return MISSING not in kinds and not all(map(is_garbled_number, filter(None, cells)))
    return len(cells) <= max(shape.numbers) and TEXT in kinds[1:] and kinds[0] != STAMP


def _is_part_of_table(
    lines: Sequence[str], run: list[int], above: list[list[str]], below: list[list[str]], shape: Shape
) -> bool:
    rows = [split(lines[index], shape.delimiter) for index in run]
    whole_rows = sum(all(_is_number(row, i) for i in shape.numbers) for row in rows)
    if whole_rows > _NUMERIC_SETTINGS_ROWS or (whole_rows and above and above[-1] == below[-1]):
        return True
    words = [[cell for cell in row if cell] for row in below if NUMBER not in map(kind, row)]
    has_header = sum(map(len, words)) > 1 or any(row[0].endswith(":") for row in words)
    return bool(whole_rows) and not has_header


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
    if shape.delimiter == "," and are_names and (are_whole or is_time(*split_unit(names[0]))):
        raise InputError(
            f"Its header has {len(names)} columns and its rows {len(shape.numbers)}: commas seem to be both "
            "separator and decimal or thousands mark. Export it with semicolons or tabs."
        )


def _values(rows: list[list[str]], column: int) -> np.ndarray:
    return np.array([to_float(row[column]) for row in rows if _is_number(row, column)])


def _find_axes(
    rows: list[list[str]], spread: list[list[str]], columns: list[int], heading: Heading
) -> tuple[dict[int, float | None], set[int]]:
    times: dict[int, float | None] = {}
    counters: list[int] = []
    for i in columns:
        name, unit = heading.names.get(i, ""), heading.units.get(i, "")
        values = partial(_values, rows, i)
        leads = not times and i == columns[len(counters)] != columns[-1]
        # A slow wave also starts as a straight line, so a ramp must go on as one.
        is_straight = leads and is_ramp(values()) and is_ramp(_values(spread, i))
        if tells_time(name, unit, values):
            times[i] = time_unit(name, unit)
        elif is_straight and is_frequency(name, unit):
            raise InputError(f"It holds a spectrum over '{name}'. Export the time waveform.")
        elif is_index(name) or (is_straight and _SAYS_NOTHING.fullmatch(name)):
            counters.append(i)
    unnamed = {i: time_unit(heading.names.get(i, ""), "") for i in counters[-1:] if not heading.units.get(i)}
    return times or unnamed, {*times, *counters}
