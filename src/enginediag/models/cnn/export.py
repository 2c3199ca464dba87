"""The CNN as a stock Keras model."""

from typing import Any

import keras
import numpy as np

from enginediag.arrays import Singles
from enginediag.models.cnn.weights import DENSE_WIDTHS, EPSILON, KERNEL_SHAPES, Weights
from enginediag.models.cnn_pictures import SIDE


def twin_of_arrays(dropout: float, **arrays: Singles) -> Any:
    """`keras_twin` as `backend.build_keras_file` calls it, with `Weights.arrays` named in their order."""
    return keras_twin(Weights.from_arrays(list(arrays.values())), dropout)


def keras_twin(weights: Weights, dropout: float) -> Any:
    """The same network and weights. It takes `JET[pictures]` and gives probabilities."""
    layers = keras.layers
    stack = [keras.Input((SIDE, SIDE, 3))]
    arrays: list[Singles] = []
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


def arrays_of_twin(twin: Any) -> list[Singles]:
    """The reverse of `keras_twin`, as `Weights.arrays`."""
    arrays, per_block = twin.get_weights(), 6
    trainable, statistics = [], []
    for _ in KERNEL_SHAPES:
        (kernel, bias, gamma, beta, mean, variance), arrays = arrays[:per_block], arrays[per_block:]
        trainable += [kernel, gamma, beta]
        statistics.append(np.array([mean - bias, variance]))
    return trainable + arrays + statistics
