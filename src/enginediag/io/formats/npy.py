"""NumPy arrays: a vector, a matrix or a table of named fields."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from enginediag.errors import InputError
from enginediag.io.arrays import as_channels, matrix_columns
from enginediag.io.channel import Channel
from enginediag.io.labels import split_unit


def channels(path: Path, encoding: str | None) -> list[Channel]:
    array = np.lib.format.open_memmap(path, mode="r")
    if array.dtype.kind == "c":
        raise InputError("It holds complex numbers. Save the time waveform.")
    if not array.dtype.names:
        return as_channels([replace(c, number=c.number or 1) for c in matrix_columns("", "", array)])
    columns = []
    for number, field in enumerate(array.dtype.names, start=1):
        name, unit = split_unit(field)
        found = matrix_columns(name, name, array[field])
        columns += [replace(c, unit=unit, number=number, aliases=(field,)) for c in found]
    return as_channels(columns)
