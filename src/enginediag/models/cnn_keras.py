"""The CNN as a stock Keras model, and its weights read back from a .keras file without Keras."""

import io
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from enginediag.errors import InputError
from enginediag.models.cnn_blocks import EPSILON
from enginediag.models.cnn_kernels import Floats
from enginediag.models.cnn_network import DENSE_WIDTHS, KERNEL_SHAPES, Weights
from enginediag.models.cnn_pictures import SIDE


def keras_twin(weights: Weights, dropout: float) -> Any:
    """The same network and weights. It takes `JET[pictures]` and gives probabilities."""
    from enginediag.models.backend import keras

    layers = keras.layers
    stack = [keras.Input((SIDE, SIDE, 3))]
    arrays: list[Floats] = []
    for (kernel, gamma, beta), statistics in zip(weights.blocks, weights.statistics, strict=True):
        stack += [
            layers.Conv2D(len(gamma), kernel.shape[:2], padding="same"),
            layers.BatchNormalization(epsilon=EPSILON),
            layers.ReLU(),
            layers.MaxPooling2D(),
        ]
        arrays += [kernel, np.zeros_like(beta), gamma, beta, *statistics]
    stack.append(layers.Flatten())
    for width in DENSE_WIDTHS:
        stack += [layers.Dense(width), layers.Dropout(dropout)]
    model = keras.Sequential([*stack, layers.Dense(weights.n_states, activation="softmax")])
    model.set_weights(arrays + [array for layer in weights.dense for array in layer])
    return model


def read_weights(path: Path) -> Weights:
    import h5py

    try:
        with zipfile.ZipFile(path) as archive:
            stored = io.BytesIO(archive.read("model.weights.h5"))
        with h5py.File(stored) as file:
            return _weights_in(file["layers"])
    except (OSError, KeyError, ValueError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} is not a readable CNN ({error}). Train the model again.") from error


def _weights_in(layers: Any) -> Weights:
    def arrays(kind: str, index: int) -> list[Floats]:
        # Keras files each layer under its class and its rank in that class, whatever its name.
        variables = layers[f"{kind}_{index}" if index else kind]["vars"]
        return [np.asarray(variables[str(i)], np.float32) for i in range(len(variables))]

    weights = Weights([], [arrays("dense", index) for index in range(len(DENSE_WIDTHS) + 1)], [])
    for index in range(len(KERNEL_SHAPES)):
        kernel, bias = arrays("conv2d", index)
        gamma, beta, mean, variance = arrays("batch_normalization", index)
        weights.blocks.append([kernel, gamma, beta])
        weights.statistics.append(np.array([mean - bias, variance]))

    # The kernels check no bounds, so no other shape may reach them.
    expected = Weights.initial(weights.n_states, np.random.default_rng(0))
    if [array.shape for array in weights.arrays] != [array.shape for array in expected.arrays]:
        raise ValueError("its layers have other shapes")
    if not weights.finite:
        raise ValueError("some weights are NaN or infinite")
    return weights
