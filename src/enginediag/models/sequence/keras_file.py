"""Reads a .keras file, which is a zip of a JSON config and HDF5 weights, without Keras."""

import io
import json
import zipfile
import zlib
from typing import Any

import numpy as np

from enginediag.arrays import Singles
from enginediag.models.sequence.layers import Layer

# zipfile raises RuntimeError for a header that asks for a password or an unknown compression.
_UNREADABLE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError)
_MISSHAPEN = (LookupError, TypeError, AttributeError)


def read_layers(keras_file: bytes) -> tuple[tuple[int, ...], list[Layer]]:
    """The shape of one input, and the layers of a Sequential model. Any other file raises ValueError."""
    try:
        with zipfile.ZipFile(io.BytesIO(keras_file)) as archive:
            model = json.loads(archive.read("config.json"))
            weights = _weights_by_layer(archive.read("model.weights.h5"))
        if model["class_name"] != "Sequential":
            raise ValueError("it is not a Sequential model")
        first, *others = model["config"]["layers"]
        shape = tuple(first["config"]["batch_shape"][1:])
        layers = [Layer(one["class_name"], one["config"], weights[one["config"]["name"]]) for one in others]
        _try_out(shape, layers)
    except (*_UNREADABLE, *_MISSHAPEN) as error:
        raise ValueError(f"{type(error).__name__}: {error}") from error
    return shape, layers


def _weights_by_layer(hdf5: bytes) -> dict[str, list[Singles]]:
    import h5py

    def arrays(layer: Any) -> list[Singles]:
        numbered = layer.get("cell", layer)["vars"]  # a recurrent layer keeps its weights in its cell
        return [np.asarray(numbered[str(place)], np.float32) for place in range(len(numbered))]

    with h5py.File(io.BytesIO(hdf5)) as file:
        return {layer["vars"].attrs["name"]: arrays(layer) for layer in file["layers"].values()}


def _try_out(shape: tuple[int, ...], layers: list[Layer]) -> None:
    """Weights that do not fit together then fail on loading, and not in the middle of a verdict."""
    if not all(np.isfinite(array).all() for layer in layers for array in layer.weights):
        raise ValueError("some weights are NaN or infinite")
    values = np.zeros((1, *shape), np.float32)
    for layer in layers:
        values = layer(values)
    if values.ndim != 2 or layers[-1].config.get("activation") != "softmax" or not np.isfinite(values).all():
        raise ValueError("it does not end in probabilities")
