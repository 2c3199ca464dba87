"""Trains a sequence network with Keras's own `fit`. It seeds the whole process, so `backend` runs it."""

from types import SimpleNamespace
from typing import Any

import keras

from enginediag.arrays import Indices, Singles
from enginediag.models.keras_fit import fit
from enginediag.models.sequence.architectures import untrained


def trained(architecture: str, x: Singles, states: Indices, settings: dict[str, Any], seed: int) -> Any:
    options = SimpleNamespace(**settings)

    def rate_in(epoch: int) -> float:
        return options.learning_rate * (options.decay if epoch >= options.decay_after else 1)

    keras.utils.set_random_seed(seed)
    model = untrained(architecture, x, int(states.max()) + 1, options)
    fit(model, x, states, options.epochs, options.batch_size, rate_in)
    return model
