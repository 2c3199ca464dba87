"""The rows of a text table as numbers: pyarrow takes the regular stretches, and Python the rest."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import csv

from enginediag.errors import InputError
from enginediag.io.channel import check_length, truncated
from enginediag.io.formats.text.cells import (
    MISSING,
    NUMBER,
    STAMP,
    TIME_OF_DAY,
    holds_data,
    kind,
    split,
    to_float,
)
from enginediag.io.formats.text.table import TablePlan

LINE_END = re.compile(rb"\r\n?|\n")
_BY_HAND_BYTES = 1 << 13
_HALF_DAY_S = 43_200
_MOST_RESERVED = 1 << 27


class LineError(InputError):
    """A fault at a byte offset. Lines are counted only once one is found."""

    def __init__(self, offset: int, message: str) -> None:
        super().__init__(message)
        self.offset = offset


class _Column:
    """Values in one array that is sized ahead and grows in place, so the peak stays near the result."""

    def __init__(self, expected: int) -> None:
        self.count, self.array = 0, np.empty(min(expected, _MOST_RESERVED))

    def extend(self, values: NDArray[np.float64]) -> None:
        start, self.count = self.count, self.count + len(values)
        if self.count > len(self.array):
            self.array.resize(self.count + self.count // 8, refcheck=False)
        self.array[start : self.count] = values

    def finished(self) -> NDArray[np.float64]:
        self.array.resize(self.count, refcheck=False)
        return self.array


class Rows:
    """Collects some channels and their time columns from blocks of whole lines."""

    def __init__(self, plan: TablePlan, columns: Sequence[int], encoding: str, expected_rows: int) -> None:
        self.plan, self.encoding = plan, encoding
        self.clocks = {column: plan.clock_of(column) for column in columns}
        self.marks = dict(plan.marks)
        self.values = {i: _Column(expected_rows) for i in {*columns, *self.clocks.values()} if i is not None}
        self.between: dict[str, None] = {}  # the distinct lines between segments
        self.last_header: list[str] = []
        self.before_last_header: dict[int, int] = {}  # how many values each column had by then
        self._aside: list[tuple[int, str]] = []  # lines that are a footer, unless more rows follow
        self._blanks: dict[int, list[int]] = {}  # empty cells, which end a short channel unless values follow
        self._gap: int | None = None  # an empty line after a lone value

    def read(self, blocks: Iterable[tuple[int, bytes]]) -> dict[int, NDArray[np.float64]]:
        for offset, block in blocks:
            self._take(offset, block)
            check_length(max(column.count for column in self.values.values()))
        for first, *others in self._blanks.values():
            if not others:
                raise LineError(first, "The last row lacks this channel's value: the file seems truncated.")
        if any(line.startswith("Delta_X") for _, line in self._aside):
            raise truncated("its last segment has a header and no samples")
        return {i: column.finished() for i, column in self.values.items()}

    def _take(self, offset: int, block: bytes) -> None:
        if self._take_regular(block):
            return
        middle = len(block) > _BY_HAND_BYTES and LINE_END.search(block, len(block) // 2)
        if middle and middle.end() < len(block):
            self._take(offset, block[: middle.end()])
            self._take(offset + middle.end(), block[middle.end() :])
        else:
            self._take_by_hand(offset, block)

    def _take_regular(self, block: bytes) -> bool:
        shape = self.plan.shape
        own_marks = {self.marks[column] for column in self.clocks} - {""}
        mark = max(own_marks, default="," if "," in self.marks.values() else ".")
        if self._aside or self._blanks or self._gap or "?" in (self.marks.get(i) for i in self.values):
            return False
        wanted = {*self.values, shape.anchor}
        types = {str(i): pa.string() if i in shape.stamps else pa.float64() for i in wanted}
        types |= {str(shape.anchor - 1): pa.binary(0)} if shape.has_margin else {}
        try:
            table = csv.read_csv(
                _arrow_copy(_single_spaced(block) if shape.delimiter == " " else block),
                csv.ReadOptions(
                    column_names=[str(i) for i in range(self.plan.width)],
                    block_size=max(1 << 18, 512 * self.plan.width),
                ),
                csv.ParseOptions(
                    delimiter=shape.delimiter,
                    quote_char=self.plan.is_quoted and '"',
                    ignore_empty_lines=not self.plan.has_lone_values,
                ),
                csv.ConvertOptions(
                    column_types=types,
                    include_columns=list(types),
                    null_values=[],
                    decimal_point=mark,
                ),
            )
            # An unpaired quote would swallow the lines after it.
            if self.plan.is_quoted and table.num_rows != len(block.splitlines()):
                return False
            parts = {i: _seconds(table[str(i)]) if i in shape.stamps else table[str(i)] for i in wanted}
        except pa.ArrowInvalid:
            return False
        for i in self.values:
            for chunk in filter(len, parts[i].chunks):
                values = np.frombuffer(chunk.buffers()[1], count=len(chunk), offset=8 * chunk.offset)
                if self.marks.get(i) == "" and (values != np.trunc(values)).any():
                    self.marks[i] = mark
                self._append(i, values)
        return True

    def _take_by_hand(self, offset: int, block: bytes) -> None:
        shape = self.plan.shape
        found: dict[int, list[float]] = {i: [] for i in self.values}
        for raw in block.splitlines(keepends=True):
            line = raw.decode(self.encoding, "replace").rstrip("\r\n\x1a")
            cells = split(line, shape.delimiter)
            if holds_data(cells, shape):
                if self._aside:
                    self.before_last_header = {i: self.values[i].count + len(found[i]) for i in found}
                self._check_row(offset, cells)
                for i in {
                    i for c, clock in self.clocks.items() if cells[c] for i in (c, clock) if i is not None
                }:
                    found[i].append(self._value(offset, cells[i], i))
            elif any(cells):
                self._aside.append((offset, line))
            elif self.plan.has_lone_values:
                self._gap = self._gap or offset
            offset += len(raw)
        for i, values in found.items():
            self._append(i, np.array(values, dtype=np.float64))

    def _check_row(self, offset: int, cells: Sequence[str]) -> None:
        if self._aside:
            lines = [line for _, line in self._aside]
            if self.plan.heading.line not in lines and not all(line.startswith("#") for line in lines):
                raise LineError(
                    self._aside[0][0], f"'{lines[0][:60]}' interrupts the table. Keep one table a file."
                )
            self.between.update(dict.fromkeys(lines))
            self.last_header, self._aside, self._gap = lines, [], None
        if self._gap:
            raise LineError(
                self._gap,
                "The line is empty, which in a lone column may be a missing value. Fill it or delete it.",
            )
        needed = max(*self.plan.shape.numbers, *self.values) + 1
        if len(cells) < needed or any(kind(cell) == NUMBER for cell in cells[self.plan.width :]):
            raise LineError(
                offset,
                f"The row has {len(cells)} cells where others have {self.plan.width}: "
                "the file is truncated or damaged there. Repair the row, or export it again.",
            )
        for column in self.clocks:
            if not cells[column]:
                self._blanks.setdefault(column, []).append(offset)
            elif column in self._blanks:
                raise LineError(
                    self._blanks[column][0],
                    "This channel's cell is empty. Fill it, or export the file again.",
                )

    def _value(self, offset: int, cell: str, column: int) -> float:
        if column in self.plan.shape.stamps and kind(cell) == STAMP:
            hours, minutes, seconds = re.findall(TIME_OF_DAY, cell)[0]
            return 3600 * int(hours) + 60 * int(minutes) + to_float(seconds)
        if kind(cell) != NUMBER or column in self.plan.shape.stamps:
            if column not in self.clocks:
                return np.nan  # matters only if the rate is to come from it
            if kind(cell) == MISSING:
                raise LineError(
                    offset, f"'{cell[:40]}' is NaN or missing. Repair it, or export the part without it."
                )
            raise LineError(
                offset,
                f"'{cell[:40]}' is not a plain number. Export it with no units or digit groups.",
            )
        mark = next((mark for mark in ".," if mark in cell), "")
        self.marks[column] = self.marks[column] or mark
        if mark and mark != self.marks[column]:
            raise LineError(
                offset,
                f"The '{mark}' in '{cell}' could mark decimals or thousands. "
                "Export it with one decimal mark and no thousands separators.",
            )
        return to_float(cell)

    def _append(self, column: int, values: NDArray[np.float64]) -> None:
        stored = self.values[column]
        if column in self.plan.shape.stamps and len(values):
            # Clocks start again at midnight, and some at noon.
            previous = stored.array[stored.count - 1] if stored.count else values[0]
            values = np.unwrap(np.r_[previous, values], period=_HALF_DAY_S)[1:]
        stored.extend(values)


def _seconds(stamps: pa.ChunkedArray) -> pa.ChunkedArray:
    from pyarrow import compute

    parts = compute.extract_regex(stamps, TIME_OF_DAY)
    if parts.null_count:
        raise pa.ArrowInvalid("not a time of day")
    hours, minutes, seconds = (
        compute.replace_substring(p, ",", ".").cast(pa.float64()) for p in parts.flatten()
    )
    return compute.add(compute.add(compute.multiply(hours, 3600), compute.multiply(minutes, 60)), seconds)


def _arrow_copy(block: bytes) -> pa.BufferReader:
    """Arrow's threads may outlive the read, and one that frees Python's memory at exit aborts the process."""
    buffer = pa.allocate_buffer(len(block))
    memoryview(buffer).cast("B")[:] = block
    return pa.BufferReader(buffer)


def _single_spaced(block: bytes) -> bytes:
    """The block with one space between cells and none at either end of a line."""
    text = np.frombuffer(b"\n" + block.replace(b"\t", b" ") + b"\n", np.uint8)
    text = text[:-1][(text[:-1] != 32) | (text[1:] > 32)]
    return text[1:][(text[1:] != 32) | (text[:-1] > 32)].tobytes()
