"""The networks that read a sequence: cepstral frames, or a CNN's embedding cut into steps."""

from typing import Any

from enginediag.models.backend import keras
from enginediag.models.sequence.network import Network
from enginediag.settings.models import Cnn1dSettings, LstmHeadSettings, LstmSettings, RnnSettings


def _two_recurrent_layers(kind: Any, name: str, settings: LstmSettings | RnnSettings) -> list[Any]:
    return [
        kind(settings.units, return_sequences=True, name=f"{name}_1"),
        keras.layers.Dropout(settings.dropout),
        kind(settings.units, name=f"{name}_2"),
    ]


class Lstm(Network):
    """The acoustic paper's classifier, on (windows, frames, coefficients)."""

    file_name = "lstm.keras"

    @staticmethod
    def hidden_layers(settings: LstmSettings) -> list[Any]:
        return _two_recurrent_layers(keras.layers.LSTM, "lstm", settings)


class Rnn(Network):
    """The same layout with plain tanh cells."""

    file_name = "rnn.keras"

    @staticmethod
    def hidden_layers(settings: RnnSettings) -> list[Any]:
        return _two_recurrent_layers(keras.layers.SimpleRNN, "rnn", settings)


class Cnn1d(Network):
    """Two convolutions along the frames, each pooled, then a dense layer."""

    file_name = "cnn1d.keras"

    @staticmethod
    def hidden_layers(settings: Cnn1dSettings) -> list[Any]:
        layers = []
        for block in (1, 2):
            filters = block * settings.filters
            layers += [
                keras.layers.Conv1D(filters, 3, padding="same", activation="relu", name=f"conv_{block}"),
                keras.layers.MaxPooling1D(padding="same", name=f"pool_{block}"),
            ]
        return [
            *layers,
            keras.layers.Flatten(),
            keras.layers.Dense(settings.units, activation="relu", name="dense"),
            keras.layers.Dropout(settings.dropout),
        ]


class LstmHead(Network):
    """One LSTM layer on (windows, values), read as `steps` equal pieces."""

    file_name = "lstm_head.keras"

    @staticmethod
    def hidden_layers(settings: LstmHeadSettings) -> list[Any]:
        return [
            keras.layers.Reshape((settings.steps, -1)),
            keras.layers.LSTM(settings.units, name="lstm"),
            keras.layers.Dropout(settings.dropout),
        ]
