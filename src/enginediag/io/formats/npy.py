"""NumPy arrays: a vector, a matrix or a table of named fields."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from enginediag.errors import InputError
from enginediag.io.arrays import array_columns, as_channels
from enginediag.io.channel import Channel


def channels(path: Path, encoding: str | None) -> list[Channel]:
    try:
        array = np.lib.format.open_memmap(path, mode="r")
    except ValueError as error:
        if "Python objects" not in str(error):
            raise
        raise InputError("It holds pickled Python objects. Save an array of numbers.") from error
    return as_channels([replace(c, number=c.number or 1) for c in array_columns("", "", array)])
