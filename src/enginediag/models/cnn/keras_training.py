"""Trains the CNN's Keras twin with Keras's own `fit`. It seeds the whole process, so `backend` runs it."""

from typing import Any

import keras
import numpy as np

from enginediag.arrays import Indices, Singles
from enginediag.models.cnn.export import arrays_of_twin, keras_twin
from enginediag.models.cnn.weights import Weights
from enginediag.models.cnn_pictures import JET, Pictures
from enginediag.models.keras_fit import fit
from enginediag.settings.models import CnnSettings


def trained_arrays(pictures: Pictures, states: Indices, settings: dict[str, Any], seed: int) -> list[Singles]:
    """`Weights.arrays`, trained from the weights that our own kernels start from."""
    options = CnnSettings(**settings)
    keras.utils.set_random_seed(seed)
    twin = keras_twin(Weights.initial(int(states.max()) + 1, np.random.default_rng(seed)), options.dropout)
    # Colouring on the device sends it a twelfth of the bytes, which halves the time.
    colours = keras.layers.Embedding(*JET.shape, weights=[JET], trainable=False)
    fit(
        twin, pictures, states, options.epochs, options.batch_size, lambda _: options.learning_rate, [colours]
    )
    return arrays_of_twin(twin)
