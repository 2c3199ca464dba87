"""Tektronix oscilloscopes write their settings beside the first rows of a table, not above it."""

import re
from collections.abc import Iterator

# Each channel takes three columns of settings, then time, the value and an empty one.
_COLUMNS, _SETTINGS = 6, 3
_SETTINGS_ROWS = 32


def has_settings_beside(head: bytes) -> bool:
    return bool(re.match(rb'"?Record Length"?,[^,\n]*,[^,\n]*, *-?\d[^,\n]*, *-?\d', head))


def with_settings_above(blocks: Iterator[bytes]) -> Iterator[bytes]:
    lines = next(blocks).splitlines(keepends=True)
    rows = [line.rstrip().split(b",") for line in lines[:_SETTINGS_ROWS]]
    # Only these are kept, since the others would be taken for the names of the columns.
    settings = [row[:_SETTINGS] for row in rows if re.search(b"Interval|Horizontal Units", row[0])]
    header = [b"Time" if i % _COLUMNS == _SETTINGS else b"" for i in range(len(rows[0]))]
    table = [[cell if i % _COLUMNS >= _SETTINGS else b"" for i, cell in enumerate(row)] for row in rows]
    yield b"".join(
        [*(b",".join(row) + b"\n" for row in (*settings, header, *table)), *lines[_SETTINGS_ROWS:]]
    )
    yield from blocks
