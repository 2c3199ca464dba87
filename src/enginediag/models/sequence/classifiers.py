"""The networks that read a sequence: cepstral frames, or a CNN's embedding cut into steps."""

import math

from enginediag.errors import InputError
from enginediag.models.sequence.network import Network
from enginediag.settings.models import LstmHeadSettings


class Lstm(Network):
    """The acoustic paper's classifier, on (windows, frames, coefficients)."""

    architecture = "lstm"


class Rnn(Network):
    """The same layout with plain tanh cells."""

    architecture = "rnn"


class Cnn1d(Network):
    """Two convolutions along the frames, each pooled, then a dense layer."""

    architecture = "cnn1d"


class LstmHead(Network):
    """One LSTM layer on (windows, values), read as `steps` equal pieces."""

    architecture = "lstm_head"

    @classmethod
    def check_window(cls, shape: tuple[int, ...], settings: LstmHeadSettings) -> None:
        if not shape or math.prod(shape) % settings.steps:
            raise InputError(
                f"A window of shape {shape} cannot be cut into {settings.steps} equal steps. "
                "Set lstm_head's steps to a number that divides it."
            )
