"""The sequence networks as Keras models."""

from collections.abc import Callable
from functools import partial
from typing import Any

import keras
from keras import layers

from enginediag.arrays import Singles
from enginediag.models.arrays import mean_and_scale


def _two_recurrent_layers(kind: Any, name: str, settings: Any) -> list[Any]:
    return [
        kind(settings.units, return_sequences=True, name=f"{name}_1"),
        layers.Dropout(settings.dropout),
        kind(settings.units, name=f"{name}_2"),
    ]


def _cnn1d(settings: Any) -> list[Any]:
    blocks = []
    for block in (1, 2):
        filters = block * settings.filters
        blocks += [
            layers.Conv1D(filters, 3, padding="same", activation="relu", name=f"conv_{block}"),
            layers.MaxPooling1D(padding="same", name=f"pool_{block}"),
        ]
    return [
        *blocks,
        layers.Flatten(),
        layers.Dense(settings.units, activation="relu", name="dense"),
        layers.Dropout(settings.dropout),
    ]


def _lstm_head(settings: Any) -> list[Any]:
    return [
        layers.Reshape((settings.steps, -1)),
        layers.LSTM(settings.units, name="lstm"),
        layers.Dropout(settings.dropout),
    ]


_HIDDEN_LAYERS: dict[str, Callable[[Any], list[Any]]] = {
    "lstm": partial(_two_recurrent_layers, layers.LSTM, "lstm"),
    "rnn": partial(_two_recurrent_layers, layers.SimpleRNN, "rnn"),
    "cnn1d": _cnn1d,
    "lstm_head": _lstm_head,
}


def untrained(architecture: str, x: Singles, n_states: int, settings: Any) -> Any:
    """Standardisation by the statistics of `x`, the hidden layers and a softmax."""
    mean, scale = mean_and_scale(x.reshape(-1, x.shape[-1]))
    return keras.Sequential(
        [
            keras.Input(x.shape[1:], name="features"),
            layers.Normalization(mean=mean.tolist(), variance=(scale**2).tolist(), name="input"),
            *_HIDDEN_LAYERS[architecture](settings),
            layers.Dense(n_states, activation="softmax", name="softmax"),
        ]
    )
