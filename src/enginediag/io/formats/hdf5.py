"""HDF5 files of any layout: every data set is an array, and every attribute a setting."""

from pathlib import Path
from typing import Any

import h5py

from enginediag.io.channel import Channel
from enginediag.io.variables import Unread, Variable, channels_of_variables


class _StoredArray:
    """A data set that opens its file only while it is sliced, since HDF5 bars writers from an open file."""

    def __init__(self, path: Path, dataset: h5py.Dataset) -> None:
        self.path, self.name = path, dataset.name
        self.shape, self.dtype, self.size, self.ndim = (
            dataset.shape,
            dataset.dtype,
            dataset.size,
            dataset.ndim,
        )

    def __getitem__(self, index: Any) -> Any:
        with h5py.File(self.path, "r") as file:
            return file[self.name][index]


def channels(path: Path, encoding: str | None) -> list[Channel]:
    variables: list[Variable] = []

    def visit(name: str, node: Any) -> None:
        if isinstance(node, h5py.Dataset):
            variables.append(Variable(name, readable(path, node), _attributes(node)))
        else:
            variables.extend(Variable(f"{name}/{key}".lstrip("/"), v) for key, v in _attributes(node).items())

    with h5py.File(path, "r") as file:
        visit("", file)
        file.visititems(visit)
    return channels_of_variables(variables, "/")


def readable(path: Path, dataset: h5py.Dataset) -> Any:
    """The values of a data set, unless HDF5 would fail on them or fill in zeros."""
    if dataset.shape is None:
        return ""
    if dataset.is_virtual or dataset.external:
        return Unread("stored in other files")
    storage = dataset.id.get_create_plist()
    if not all(h5py.h5z.filter_avail(storage.get_filter(i)[0]) for i in range(storage.get_nfilters())):
        return Unread("compressed with a plug-in filter")
    return dataset[()] if dataset.size == 1 else _StoredArray(path, dataset)


def _attributes(node: Any) -> dict[str, Any]:
    """Those that hold one value."""
    return {key: node.attrs[key] for key in node.attrs if node.attrs.get_id(key).shape in ((), (1,), (1, 1))}
