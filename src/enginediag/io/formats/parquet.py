"""Parquet tables, read a column at a time."""

import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import types
from pyarrow.parquet import ParquetFile

from enginediag.io.arrays import PEEK, Column, as_channels, keeps_time, looks_numeric, unread_column
from enginediag.io.channel import Channel, gather
from enginediag.io.labels import settings_clock, split_unit


def channels(path: Path, encoding: str | None) -> list[Channel]:
    with pa.OSFile(os.fsencode(path)) as source:
        file = ParquetFile(source)
        schema, length = file.schema_arrow, file.metadata.num_rows
    metadata = (schema.metadata or {}).items()
    clock = settings_clock({k.decode("latin-1"): v.decode("latin-1") for k, v in metadata if len(v) < 50})
    columns = []
    for number, field in enumerate(schema, start=1):
        name, unit = split_unit(field.name)
        kind = field.type.value_type if types.is_dictionary(field.type) else field.type
        column = Column(name, name, length, partial(_fetch, path, field.name, length), unit, clock=clock)
        if types.is_timestamp(kind) or types.is_duration(kind):
            column = replace(column, label="time", unit="s", is_time=True)
        elif (
            types.is_floating(kind) or types.is_integer(kind) or types.is_decimal(kind) or kind == pa.bool_()
        ):
            column = replace(column, is_time=keeps_time(column), is_mask=kind == pa.bool_())
        elif kind in (pa.string(), pa.large_string(), pa.string_view()):
            start = next(_batches(path, field.name, PEEK), pa.array([])).to_pylist()
            if not any(looks_numeric(cell) for cell in start if cell):
                continue
            column = unread_column(name, name, "numbers stored as text")
        elif types.is_temporal(kind) or types.is_null(kind):
            continue
        else:
            column = unread_column(name, name, f"of type {kind}")
        columns.append(replace(column, number=number, aliases=(field.name,)))
    return as_channels(columns)


def _batches(path: Path, name: str, size: int) -> Iterator[pa.Array]:
    with pa.OSFile(os.fsencode(path)) as source:
        for batch in ParquetFile(source).iter_batches(size, columns=[name]):
            yield batch[name]


def _fetch(path: Path, name: str, length: int, rows: slice) -> NDArray[np.float64]:
    count = min(rows.stop or length, length)
    blocks = (
        (part if types.is_temporal(part.type) else part.cast(pa.float64(), safe=False)).to_numpy(
            zero_copy_only=False
        )
        for part in _batches(path, name, min(count, 1 << 16) or 1)
    )
    return gather(blocks, count)[:: rows.step]
