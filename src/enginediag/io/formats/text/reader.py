"""The channels of a text file, read in blocks of whole lines."""

import codecs
import io
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import islice, zip_longest
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import NDArray

from enginediag.errors import InputError
from enginediag.io.channel import Channel, Loaded, truncated
from enginediag.io.clock import Clock
from enginediag.io.decoding import detect_encoding
from enginediag.io.formats.text.cells import NUMBER, NoTableError, Shape, find_shape, holds_data, kind, split
from enginediag.io.formats.text.preamble import axis_of, rates_for, stated_count
from enginediag.io.formats.text.rows import LINE_END, LineError, Rows
from enginediag.io.formats.text.table import TablePlan, plan_table
from enginediag.io.formats.text.tektronix import has_settings_beside, with_settings_above
from enginediag.io.labels import axis_clock, is_frequency, is_other_axis

HEAD_BYTES = 1 << 18
BLOCK_BYTES = 1 << 21
MAX_LINE_BYTES = 1 << 28
_DETECTED_BYTES = 1 << 14
_TAIL_BYTES = 1 << 13
_HEAD_LINES = 100
_ROWS_ON_THEIR_SIDE = 32

Blocks = Callable[[], Iterator[bytes]]


def channels(path: Path, encoding: str | None) -> list[Channel]:
    return channels_of_stream(lambda: path.open("rb"), path.stat().st_size, encoding)


def channels_of_stream(opened: Callable[[], IO[bytes]], size: int, encoding: str | None) -> list[Channel]:
    if encoding is None:
        with opened() as file:
            # The cut must not fall inside a character.
            encoding = detect_encoding(file.read(_DETECTED_BYTES).rstrip(bytes(range(128, 256))))
    try:
        keeps_ascii = "0,\n".encode(encoding).endswith(b"0,\n")
    except LookupError as error:
        raise InputError(
            f"The encoding '{encoding}' is unknown. Use one such as utf-8, gbk or cp1252."
        ) from error
    if keeps_ascii:
        return table_channels(lambda: _blocks(opened()), size, encoding)
    recoded = partial(codecs.EncodedFile, data_encoding="utf-8", file_encoding=encoding, errors="replace")
    return table_channels(lambda: _blocks(recoded(opened())), size // 2, "utf-8")


def channels_of_text(text: str) -> list[Channel]:
    data = text.encode()
    return table_channels(lambda: _blocks(io.BytesIO(data)), len(data), "utf-8")


def table_channels(blocks: Blocks, size: int, encoding: str) -> list[Channel]:
    """`size` is roughly the bytes in all the blocks."""
    head = _head(blocks)
    if has_settings_beside(head):
        return table_channels(lambda: with_settings_above(blocks()), size, encoding)
    lines = _lines(head, encoding)
    if "\0" in "".join(lines[:20]):
        raise NoTableError
    shape = find_shape(lines)
    if _lies_on_its_side(lines, shape):
        lines = _lines(b"".join(blocks()), encoding)
        _refuse_cut_number(
            "\n".join(lines[-2:])[-_TAIL_BYTES:].replace(shape.delimiter, "\n"), shape.delimiter
        )
        return channels_of_text(_upright(lines, shape))
    plan = plan_table(lines, shape)
    line_ends = islice(LINE_END.finditer(head), len(plan.preamble))
    start = max(
        (found.end() for found in line_ends), default=len(codecs.BOM_UTF8) * head.startswith(codecs.BOM_UTF8)
    )
    expected_rows = round(1.05 * size * len(lines) / len(head))
    heading = plan.heading
    load_several = partial(_load, blocks, encoding, plan, start, expected_rows)
    return [
        Channel(
            heading.names[i] or str(i + 1),
            partial(lambda number: load_several([number])[0], i + 1),
            heading.units[i],
            i + 1,
            (heading.written[i], re.sub(r"\s*\(.*\)$", "", heading.names[i])),
            is_axis=i in plan.axes,
            load_several=load_several,
        )
        for i in sorted(heading.names)
    ]


def _head(blocks: Blocks) -> bytes:
    """Enough lines to tell a wide table from one that lies on its side."""
    head = b""
    for block in blocks():
        head += block
        if max(head.count(b"\n"), head.count(b"\r")) > _HEAD_LINES or len(head) > MAX_LINE_BYTES >> 3:
            break
    return head


def _blocks(file: IO[bytes]) -> Iterator[bytes]:
    """Whole lines: the head of the file, then larger blocks."""
    with closing(file):
        rest, size = b"", HEAD_BYTES
        while len(more := file.read(size)) >= size:
            # A final \r may be half of a line end.
            end = more.rfind(b"\n") + 1 or more.rfind(b"\r", 0, -1) + 1
            if 2 * end > size:
                yield b"".join([rest, memoryview(more)[:end]])
                rest = more[end:]
            else:
                rest += more
            size = BLOCK_BYTES
            if len(rest) > MAX_LINE_BYTES:
                raise InputError(f"It has a line of over {MAX_LINE_BYTES >> 20} MB. Export one row a sample.")
        yield rest + more + file.read()


def _lines(block: bytes, encoding: str) -> list[str]:
    text = block.removeprefix(codecs.BOM_UTF8).decode(encoding, "replace").rstrip("\x1a")
    return (text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text).split("\n")


def _lies_on_its_side(lines: list[str], shape: Shape) -> bool:
    """Whether each channel is a row: the table is one line, or a few very long ones."""
    filled = [line for line in lines if line.strip()] if len(lines) < 1000 else []
    rows = sum(holds_data(split(line[:200], shape.delimiter), shape) for line in filled)
    is_bare_line = len(filled) == 1 and len(shape.numbers) > 1
    is_wide = len(shape.numbers) > 2 * _ROWS_ON_THEIR_SIDE and 0 < rows <= _ROWS_ON_THEIR_SIDE
    return is_bare_line or is_wide


def _upright(lines: list[str], shape: Shape) -> str:
    preamble, rows = [], []
    for line in filter(str.strip, lines):
        cells = split(line, shape.delimiter)
        if len(cells) >= len(shape.numbers):
            rows.append(cells)
        elif not rows:
            preamble.append(line)
        elif kind(cells[-1]) == NUMBER:
            raise truncated("its last row is shorter than the others")
    if len(rows) > _ROWS_ON_THEIR_SIDE:
        raise InputError("It has many very long rows. Export one row a sample and one column a channel.")
    return "\n".join([*preamble, *(";".join(row) + ";" for row in zip_longest(*rows, fillvalue="")), ""])


def _load(
    blocks: Blocks, encoding: str, plan: TablePlan, start: int, expected_rows: int, numbers: Sequence[int]
) -> list[Loaded]:
    columns = [number - 1 for number in numbers]
    rows = Rows(plan, columns, encoding, expected_rows)
    try:
        values = rows.read(_body(blocks, start, plan.shape.delimiter))
    except LineError as error:
        raise InputError(f"Line {_line_at(blocks, error.offset)}: {error}") from error
    return [(values[column], _clock(plan, rows, values, column)) for column in columns]


def _clock(plan: TablePlan, rows: Rows, values: dict[int, NDArray[np.float64]], column: int) -> Clock:
    delimiter, count = plan.shape.delimiter, len(values[column])
    header, earlier = rows.last_header or plan.preamble, rows.before_last_header.get(column, 0)
    if count - earlier < (promised := stated_count(column, header, delimiter)):
        raise truncated(f"{count - earlier:,} of {promised:,} samples are there")
    name, unit = axis_of(column, plan.preamble, delimiter)
    if is_frequency(name, unit):
        raise InputError(f"It holds a spectrum over '{name or unit}'. Export the time waveform.")
    is_aligned = 0 not in plan.marks or 0 in plan.axes
    stated = rates_for(column, [*plan.preamble, *rows.between], delimiter, is_aligned, unit)
    doubt, time = axis_clock(name, unit).doubt, plan.clock_of(column)
    if time is not None:
        doubt = "" if plan.clocks[time] and not is_other_axis(name) else doubt
        digit = plan.last_digits.get(time, 0.0)
        return Clock(stated, values[time][:count], plan.clocks[time], doubt, digit)
    segments = "Its table comes in segments, with no time column to show that they join."
    return Clock(stated, doubt=doubt or (segments if rows.between else ""))


def _body(blocks: Blocks, start: int, delimiter: str) -> Iterator[tuple[int, bytes]]:
    offset, tail = 0, b""
    for block in blocks():
        yield max(offset, start), block[max(start - offset, 0) :]
        offset += len(block)
        tail = (tail + block[-_TAIL_BYTES:])[-_TAIL_BYTES:]
    _refuse_cut_number(tail.decode("latin-1"), delimiter)


def _refuse_cut_number(tail: str, delimiter: str) -> None:
    """A number that ends the file with no line end was cut, if those above it are never so short."""
    lines = tail.replace("\r\n", "\n").replace("\r", "\n").split("\n")[1:]
    cells = [line.strip().rstrip(delimiter).rpartition(delimiter)[2].strip('" ') for line in lines]
    if len(cells) < 20 or kind(cells[-1]) != NUMBER:
        return
    above = [cell for cell in cells[:-1] if kind(cell) == NUMBER] or cells
    *decimals, last = (len(re.sub(r"^[^.,]*", "", cell)) for cell in (*above, cells[-1]))
    # Decimals that end in 0 show a fixed format. In any other, the last digit or two may be zeros.
    is_fixed = len(set(decimals[-19:])) == 1 and any(
        cell.endswith("0") or "e" in cell.lower()
        for cell, count in zip(above, decimals, strict=True)
        if count == decimals[-1]
    )
    is_unheard_of = last < max(decimals) and not {last - 1, last, last + 1} & set(decimals)
    if last < decimals[-1] if is_fixed else is_unheard_of or re.search("[eE]-0$", cells[-1]):
        raise truncated(f"its last number, {cells[-1]}, has fewer digits than those above")


def _line_at(blocks: Blocks, offset: int) -> int:
    line = 1
    for block in blocks():
        line += len(block[:offset].splitlines())
        offset -= len(block)
        if offset <= 0:
            break
    return line
