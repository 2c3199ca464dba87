"""MATLAB files, version 7.3 (HDF5) and the earlier ones."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from enginediag.errors import InputError
from enginediag.io.arrays import Column, as_channels, matrix_columns
from enginediag.io.channel import Channel
from enginediag.io.clock import Stated
from enginediag.io.labels import stated_rates

# A name that ends in one of these states the rate, as in `Time_Sample_Rate`.
_RATE_NAME = re.compile(r"(?:.*_)?(sampl(?:e|ing)_?(?:rate|freq(?:uency)?).*)|(sr|srate)", re.I)


def channels(path: Path, encoding: str | None) -> list[Channel]:
    with path.open("rb") as file:
        is_hdf5 = file.read(520)[512:] == b"\x89HDF\r\n\x1a\n"
    structs: dict[str, dict[str, Any]] = defaultdict(dict)
    for name, value in _hdf5_variables(path) if is_hdf5 else _classic_variables(path):
        parent, _, label = name.rpartition(".")
        structs[parent][label] = value
    rates = {parent: _rates(fields) for parent, fields in structs.items()}
    tables: dict[str, list[Column]] = {parent: [] for parent in structs}
    for parent, fields in structs.items():
        for label, value in fields.items():
            if not isinstance(value, str):
                tables[parent] += matrix_columns(f"{parent}.{label}".lstrip("."), label, value)
    found = [
        channel
        for parent, columns in tables.items()
        for channel in as_channels([replace(c, stated=_rates_for(parent, rates, tables)) for c in columns])
    ]
    if not found:
        raise InputError("It holds no numeric array. Save tables and time series as plain arrays.")
    return [replace(found[0], number=1)] if len(found) == 1 else found


def _rates_for(
    parent: str, rates: dict[str, tuple[Stated, ...]], tables: dict[str, list[Column]]
) -> tuple[Stated, ...]:
    """The rates beside a variable or in the nearest struct around it, counting those in settings structs."""
    inside = [key for key in rates if not tables[key] and (not parent or key.startswith(f"{parent}."))]
    stated = rates.get(parent) or tuple(rate for key in inside for rate in rates[key])
    return stated if stated or not parent else _rates_for(parent.rpartition(".")[0], rates, tables)


def _rates(fields: dict[str, Any]) -> tuple[Stated, ...]:
    found: list[Stated] = []
    for label, value in fields.items():
        if not isinstance(value, str):
            if value.size != 1 or value.dtype.kind not in "fiu":
                continue
            value = f"{float(np.asarray(value).item()):.16e}"
        rate_name = _RATE_NAME.fullmatch(label)
        found += stated_rates(f"{(rate_name[1] or 'fs') if rate_name else label} = {value}")
    return tuple(found)


def _classic_variables(path: Path) -> Iterator[tuple[str, Any]]:
    from scipy.io import loadmat

    for name, value in loadmat(path).items():
        if not name.startswith("__"):
            yield from _unpack(name, value)


def _unpack(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Arrays and strings under their MATLAB names. Objects, such as tables, are opaque and left out."""
    if type(value) is not np.ndarray:
        return
    if value.dtype.names or value.dtype.kind == "O":
        for index, item in enumerate(value.ravel(order="F"), start=1):
            if not value.dtype.names:
                yield from _unpack(f"{name}{{{index}}}", item)
            for field in value.dtype.names or ():
                yield from _unpack(
                    f"{name}({index}).{field}" if value.size > 1 else f"{name}.{field}", item[field]
                )
    elif value.dtype.kind != "U":
        yield name, value
    elif value.size == 1:
        yield name, str(value.item())


def _hdf5_variables(path: Path) -> Iterator[tuple[str, Any]]:
    import h5py

    # The file closes when the last of its datasets is dropped.
    file = h5py.File(path, "r")

    def unpack(name: str, node: Any) -> Iterator[tuple[str, Any]]:
        kind = node.attrs.get("MATLAB_class", b"")
        if isinstance(node, h5py.Group):
            for field in () if "MATLAB_sparse" in node.attrs else node:
                if not field.startswith("#"):
                    yield from unpack(f"{name}.{field}".lstrip("."), node[field])
        elif "MATLAB_empty" in node.attrs or "MATLAB_object_decode" in node.attrs:
            return
        elif node.dtype == h5py.ref_dtype:
            parent, _, field = name.rpartition(".")
            for index, reference in enumerate(node[()].ravel(), start=1):
                is_cell = kind in (b"cell", "cell")
                yield from unpack(
                    f"{name}{{{index}}}" if is_cell else f"{parent}({index}).{field}", file[reference]
                )
        elif kind in (b"char", "char"):
            yield name, "".join(map(chr, node[()].ravel()))
        else:
            yield name, node

    yield from unpack("", file)
