"""Parquet tables, read a column at a time."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow.parquet import ParquetFile

from enginediag.io.arrays import Column, as_channels
from enginediag.io.channel import Channel, gather
from enginediag.io.labels import split_unit, stated_rates


def channels(path: Path, encoding: str | None) -> list[Channel]:
    with ParquetFile(path) as file:
        schema, length = file.schema_arrow, file.metadata.num_rows
    settings = (
        b" = ".join(pair).decode("latin-1") for pair in (schema.metadata or {}).items() if len(pair[1]) < 50
    )
    stated = tuple(rate for line in settings for rate in stated_rates(line))
    columns = []
    for number, field in enumerate(schema, start=1):
        name, unit = split_unit(field.name)
        is_stamp = pa.types.is_timestamp(field.type) or pa.types.is_duration(field.type)
        if is_stamp or pa.types.is_floating(field.type) or pa.types.is_integer(field.type):
            fetch = partial(_fetch, path, field.name, length)
            label, unit = ("time", "s") if is_stamp else (name, unit)
            columns.append(Column(name, label, length, fetch, unit, number, (field.name,), stated))
    return as_channels(columns)


def _fetch(path: Path, name: str, length: int) -> NDArray[np.float64]:
    def blocks() -> Iterator[np.ndarray]:
        with ParquetFile(path) as file:
            for batch in file.iter_batches(columns=[name]):
                yield batch[name].to_numpy(zero_copy_only=False)

    return gather(blocks(), length)
