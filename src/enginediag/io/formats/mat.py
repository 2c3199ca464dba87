"""MATLAB files, version 7.3 (HDF5) and the earlier ones."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from enginediag.io.channel import Channel
from enginediag.io.variables import Unread, Variable, channels_of_variables

_OBJECT = Unread("a MATLAB object, such as a table, or a sparse matrix")
_NEVER_A_SIGNAL = re.compile(r"\b(string|datetime|duration|categorical|function_handle)\b")
# Simcenter Testlab describes the axis of `Signal.y_values` in `Signal.x_values`.
_TESTLAB = {".x_values.increment": ".y_values.x_increment", ".x_values.quantity.label": ".y_values.x_unit"}


def channels(path: Path, encoding: str | None) -> list[Channel]:
    with path.open("rb") as file:
        is_hdf5 = file.read(520)[512:] == b"\x89HDF\r\n\x1a\n"
    variables = _hdf5_variables(path) if is_hdf5 else _classic_variables(path)
    return channels_of_variables((Variable(_usual_name(name), value) for name, value in variables), ".")


def _usual_name(name: str) -> str:
    return next((name.removesuffix(old) + new for old, new in _TESTLAB.items() if name.endswith(old)), name)


def _classic_variables(path: Path) -> Iterator[tuple[str, Any]]:
    from scipy.io import loadmat

    with path.open("rb") as file:
        stored = {name: value for name, value in loadmat(file).items() if not name.startswith("__")}
    for name, value in stored.items():
        yield from _unpack(name, value)


def _unpack(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Arrays and strings under their MATLAB names."""
    if type(value) is not np.ndarray:
        yield name, "" if _NEVER_A_SIGNAL.search(f"{value} {value.dtype}") else _OBJECT
        return
    if value.dtype.names or value.dtype.kind == "O":
        for index, item in enumerate(value.ravel(order="F"), start=1):
            if not value.dtype.names:
                yield from _unpack(f"{name}{{{index}}}", item)
            for field in value.dtype.names or ():
                yield from _unpack(
                    f"{name}({index}).{field}" if value.size > 1 else f"{name}.{field}", item[field]
                )
    else:
        # SciPy gives logical arrays as bytes.
        yield (
            name,
            value.view(bool) if value.dtype == np.uint8 and value.size > 1 and value.max() == 1 else value,
        )


def _hdf5_variables(path: Path) -> Iterator[tuple[str, Any]]:
    import h5py

    from enginediag.io.formats.hdf5 import readable

    def unpack(name: str, node: Any) -> Iterator[tuple[str, Any]]:
        kind = node.attrs.get("MATLAB_class", b"")
        if "MATLAB_sparse" in node.attrs or "MATLAB_object_decode" in node.attrs:
            yield name, "" if _NEVER_A_SIGNAL.search(str(kind)) else _OBJECT
        elif isinstance(node, h5py.Group):
            for field in node:
                if not field.startswith("#"):
                    yield from unpack(f"{name}.{field}".lstrip("."), node[field])
        elif "MATLAB_empty" in node.attrs:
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
        elif node.dtype.names == ("real", "imag"):
            yield name, Unread("complex") if node.size > 1 else ""
        else:
            yield name, node[()].astype(bool) if kind in (b"logical", "logical") else readable(path, node)

    with h5py.File(path, "r") as file:
        yield from unpack("", file)
