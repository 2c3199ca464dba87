"""The Keras layers that the sequence networks use, in numpy and for prediction only.

Every matrix product is over one window, since a product over many rounds differently for each batch.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from enginediag.arrays import Singles
from enginediag.models.arrays import softmax

Config = dict[str, Any]

_ACTIVATIONS: dict[str, Callable[[Any], Any]] = {"relu": lambda x: np.maximum(x, 0), "softmax": softmax}
_EPSILON = 1e-7  # Keras's floor under a standard deviation


def flattened(x: Singles) -> Singles:
    return x.reshape(len(x), math.prod(x.shape[1:]))


def _normalization(x: Singles, config: Config) -> Singles:
    mean, variance = (np.array(config[name], np.float32) for name in ("mean", "variance"))
    return (x - mean) / np.maximum(np.sqrt(variance), _EPSILON)


def _dense(x: Singles, config: Config, kernel: Singles, bias: Singles) -> Singles:
    return _ACTIVATIONS[config["activation"]]((x[:, None] @ kernel)[:, 0] + bias)


def _simple_rnn(x: Singles, config: Config, kernel: Singles, recurrent: Singles, bias: Singles) -> Singles:
    outputs = x @ kernel + bias
    state = np.zeros_like(outputs[:, :1])
    for step in range(x.shape[1]):
        outputs[:, step : step + 1] = state = np.tanh(outputs[:, step : step + 1] + state @ recurrent)
    return outputs if config["return_sequences"] else state[:, 0]


def _lstm(x: Singles, config: Config, kernel: Singles, recurrent: Singles, bias: Singles) -> Singles:
    units = len(recurrent)
    # sigmoid(z) is (1 + tanh(z / 2)) / 2, so one tanh serves the three gates and the candidate.
    scale = np.repeat(np.array([0.5, 0.5, 1, 0.5], np.float32), units)
    shift = 1 - scale
    inputs = x @ kernel
    outputs = np.empty((*x.shape[:2], units), np.float32)
    state, cell = np.zeros((2, len(x), units), np.float32)
    for step in range(x.shape[1]):
        gates = (state[:, None] @ recurrent)[:, 0]
        gates += inputs[:, step]
        gates += bias
        gates *= scale
        np.tanh(gates, out=gates)
        gates *= scale
        gates += shift
        entry, forget, candidate, output = gates.reshape(len(x), 4, units).swapaxes(0, 1)
        cell = forget * cell + entry * candidate
        outputs[:, step] = state = output * np.tanh(cell)
    return outputs if config["return_sequences"] else state


def _conv1d(x: Singles, config: Config, kernel: Singles, bias: Singles) -> Singles:
    padded = np.pad(x, ((0, 0), (1, 1), (0, 0)))
    neighbours = np.concatenate([padded[:, :-2], x, padded[:, 2:]], axis=2)
    return _ACTIVATIONS[config["activation"]](neighbours @ kernel.reshape(-1, len(bias)) + bias)


def _max_pooling(x: Singles, config: Config) -> Singles:
    pooled, pairs = x[:, ::2].copy(), x.shape[1] // 2
    np.maximum(pooled[:, :pairs], x[:, 1::2], out=pooled[:, :pairs])
    return pooled


def _reshape(x: Singles, config: Config) -> Singles:
    return x.reshape(len(x), *np.empty(x.shape[1:]).reshape(config["target_shape"]).shape)


_RECURRENT = {"activation": "tanh", "go_backwards": False, "stateful": False}
# Each kind's function, and the options that the function takes for granted.
_KINDS: dict[str, tuple[Callable[..., Singles], Config]] = {
    "Normalization": (_normalization, {"axis": [-1], "invert": False}),
    "Dense": (_dense, {}),
    "SimpleRNN": (_simple_rnn, _RECURRENT),
    "LSTM": (_lstm, _RECURRENT | {"recurrent_activation": "sigmoid"}),
    "Conv1D": (_conv1d, {"kernel_size": [3], "strides": [1], "dilation_rate": [1], "padding": "same"}),
    "MaxPooling1D": (_max_pooling, {"pool_size": [2], "strides": [2], "padding": "same"}),
    "Flatten": (lambda x, config: flattened(x), {}),
    "Reshape": (_reshape, {}),
    "Dropout": (lambda x, config: x, {}),
}


@dataclass(frozen=True, eq=False)
class Layer:
    kind: str  # its class in Keras
    config: Config
    weights: list[Singles]

    def __post_init__(self) -> None:
        if self.kind not in _KINDS:
            raise ValueError(f"enginediag runs no {self.kind} layer")
        for option, value in _KINDS[self.kind][1].items():
            if self.config[option] != value:
                raise ValueError(f"enginediag runs no {self.kind} layer with {option} {self.config[option]}")

    @property
    def name(self) -> str:
        return self.config["name"]

    def __call__(self, x: Singles) -> Singles:
        function = _KINDS[self.kind][0]
        if self.config.get("data_format") != "channels_first":
            return function(x, self.config, *self.weights)
        # A version 1 model took this layout from the keras.json of whoever trained it.
        output = function(x.swapaxes(1, -1), self.config, *self.weights)
        return output.swapaxes(1, -1)
