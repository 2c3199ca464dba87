"""Keras's own `fit`, as every network uses it on a GPU. It runs on any back end, and through `backend`."""

import logging
from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np
from numpy.typing import NDArray

from enginediag.arrays import Indices, Singles
from enginediag.errors import InputError

logger = logging.getLogger(__name__)


class _Progress(keras.callbacks.Callback):
    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        logger.info("Keras epoch %d of %d: loss %.4f", epoch + 1, self.params["epochs"], logs["loss"])
        if not all(np.isfinite(values).all() for values in (logs["loss"], *self.model.get_weights())):
            raise InputError(f"Training diverged in epoch {epoch + 1}. Lower learning_rate.")


def fit(
    model: Any,
    x: NDArray[Any],
    states: Indices,
    epochs: int,
    batch_size: int,
    rate_in: Callable[[int], float],
    before: Sequence[Any] = (),
) -> None:
    """Adam on cross-entropy, for a model that ends in a softmax. `before` are layers that feed it.

    Only a wrapper is compiled, so the model's file holds no optimizer.
    """
    # Some back ends clip probabilities, which leaves no gradient for a confident mistake.
    last = model.layers[-1]
    softmax, last.activation = last.activation, keras.activations.linear
    wrapper = keras.Sequential([keras.Input(x.shape[1:], dtype=x.dtype.name), *before, model])
    wrapper.compile(keras.optimizers.Adam(), keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    schedule = keras.callbacks.LearningRateScheduler(lambda epoch, _: float(rate_in(epoch)))
    wrapper.fit(x, states, batch_size=batch_size, epochs=epochs, callbacks=[schedule, _Progress()], verbose=0)
    last.activation = softmax


def trial_fit() -> list[Singles]:
    """One step of a tiny convolutional network, which needs the libraries that the real ones need."""
    x, layers = np.ones((2, 8, 8, 3), np.float32), keras.layers
    model = keras.Sequential(
        [keras.Input(x.shape[1:]), layers.Conv2D(4, 3), layers.Flatten(), layers.Dense(2, "softmax")]
    )
    fit(model, x, np.arange(2), epochs=1, batch_size=2, rate_in=lambda epoch: 1e-3)
    return model.get_weights()
