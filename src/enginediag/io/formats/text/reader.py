"""The channels of a text file, read in blocks of whole lines."""

import codecs
import io
import re
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from itertools import islice, zip_longest
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import NDArray

from enginediag.errors import InputError
from enginediag.io.channel import MAX_CHANNELS, Channel, truncated
from enginediag.io.clock import Clock
from enginediag.io.decoding import detect_encoding
from enginediag.io.formats.text.cells import NUMBER, NoTableError, Shape, find_shape, holds_data, kind, split
from enginediag.io.formats.text.preamble import rates_for
from enginediag.io.formats.text.rows import LINE_END, LineError, Rows
from enginediag.io.formats.text.table import TablePlan, plan_table

HEAD_BYTES = 1 << 18
BLOCK_BYTES = 1 << 21
MAX_LINE_BYTES = 1 << 28
_DETECTED_BYTES = 1 << 14
_TAIL_BYTES = 1 << 13
_ROWS_ON_THEIR_SIDE = 32

Blocks = Callable[[], Iterator[bytes]]


def channels(path: Path, encoding: str | None) -> list[Channel]:
    if encoding is None:
        with path.open("rb") as file:
            # The cut must not fall inside a character.
            encoding = detect_encoding(file.read(_DETECTED_BYTES).rstrip(bytes(range(128, 256))))
    try:
        keeps_ascii = "0,\n".encode(encoding).endswith(b"0,\n")
    except LookupError as error:
        raise InputError(
            f"The encoding '{encoding}' is unknown. Use one such as utf-8, gbk or cp1252."
        ) from error
    if keeps_ascii:
        return table_channels(lambda: _blocks(path.open("rb")), path.stat().st_size, encoding)
    return table_channels(lambda: _blocks(_as_utf8(path, encoding)), path.stat().st_size // 2, "utf-8")


def channels_of_text(text: str) -> list[Channel]:
    data = text.encode()
    return table_channels(lambda: _blocks(io.BytesIO(data)), len(data), "utf-8")


def table_channels(blocks: Blocks, size: int, encoding: str) -> list[Channel]:
    """`size` is roughly the bytes in all the blocks."""
    head = next(blocks())
    lines = _lines(head, encoding)
    if "\0" in "".join(lines[:20]):
        raise NoTableError
    shape = find_shape(lines)
    if _lies_on_its_side(lines, shape):
        return channels_of_text(_upright(_lines(b"".join(blocks()), encoding), shape))
    plan = plan_table(lines, shape)
    line_ends = islice(LINE_END.finditer(head), len(plan.preamble))
    start = max(
        (found.end() for found in line_ends), default=len(codecs.BOM_UTF8) * head.startswith(codecs.BOM_UTF8)
    )
    expected_rows = round(1.05 * size * len(lines) / len(head))
    heading = plan.heading
    return [
        Channel(
            heading.names[i] or str(i + 1),
            partial(_load, blocks, encoding, plan, start, expected_rows, i),
            heading.units[i],
            i + 1,
            (heading.written[i], re.sub(r"\s*\(.*\)$", "", heading.names[i])),
            is_axis=i in plan.axes,
        )
        for i in sorted(heading.names)
    ]


def _as_utf8(path: Path, encoding: str) -> IO[bytes]:
    return codecs.EncodedFile(path.open("rb"), "utf-8", encoding, errors="replace")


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
    if not (is_bare_line or is_wide) and len(shape.numbers) > MAX_CHANNELS:
        raise InputError(f"It has over {MAX_CHANNELS:,} columns. Export one row a sample.")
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
    blocks: Blocks, encoding: str, plan: TablePlan, start: int, expected_rows: int, column: int
) -> tuple[NDArray[np.float64], Clock]:
    rows = Rows(plan, column, encoding, expected_rows)
    try:
        samples, times = rows.read(_body(blocks, start, plan.shape.delimiter))
    except LineError as error:
        raise InputError(f"Line {_line_at(blocks, error.offset)}: {error}") from error
    is_aligned = 0 not in plan.marks or 0 in plan.axes
    stated = rates_for(column, [*plan.preamble, *rows.between], plan.shape.delimiter, is_aligned)
    doubt = "Its table comes in segments, with no time column to show that they join."
    unit_s = None if rows.clock is None else plan.clocks[rows.clock]
    return samples, Clock(stated, times, unit_s, doubt if rows.between and times is None else "")


def _body(blocks: Blocks, start: int, delimiter: str) -> Iterator[tuple[int, bytes]]:
    offset, tail = 0, b""
    for block in blocks():
        yield max(offset, start), block[max(start - offset, 0) :]
        offset += len(block)
        tail = (tail + block[-_TAIL_BYTES:])[-_TAIL_BYTES:]
    _refuse_cut_number(tail.decode("latin-1"), delimiter)


def _refuse_cut_number(tail: str, delimiter: str) -> None:
    """Where rows end in numbers with equally many decimals, a shorter one that ends the file was cut."""
    cells = [
        line.strip().rpartition(delimiter)[2]
        for line in tail.replace("\r\n", "\n").replace("\r", "\n").split("\n")[-20:]
    ]
    *decimals, last = (len(re.sub(r"^[^.,]*", "", cell)) for cell in cells)
    # Decimals that end in 0 show a fixed format, and not chance.
    is_fixed = (
        len(decimals) == 19
        and len(set(decimals)) == 1
        and any(c.endswith("0") or "e" in c.lower() for c in cells[:-1])
    )
    if is_fixed and kind(cells[-1]) == NUMBER and last < decimals[0]:
        raise truncated(f"its last number, {cells[-1]}, has fewer digits than those above")


def _line_at(blocks: Blocks, offset: int) -> int:
    line = 1
    for block in blocks():
        line += len(block[:offset].splitlines())
        offset -= len(block)
        if offset <= 0:
            break
    return line
