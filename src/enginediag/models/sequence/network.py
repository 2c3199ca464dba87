"""Training, prediction and storage for the Keras networks on sequences."""

import logging
from abc import ABC, abstractmethod
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from enginediag.errors import InputError
from enginediag.models.arrays import as_features, mean_and_scale
from enginediag.models.backend import keras, tf
from enginediag.models.base import TrainingSet
from enginediag.settings.models import NetworkSettings

logger = logging.getLogger(__name__)

# Prediction always runs this many rows, padded if need be, so that rounding never depends on the batch.
# It is a multiple of the matrix kernels' tile heights, or the last rows would round differently.
_BLOCK = 48
_UNCHANGING = (keras.layers.Dropout, keras.layers.Flatten, keras.layers.Reshape)


def _fused_lstm(layer: Any, x: Any) -> Any:
    """A default Keras LSTM layer as one TensorFlow op on the same weights, which trains twice as fast."""

    # BlockLSTMV2 has Keras's gate order, but TensorFlow computes its gradient in BlockLSTM's order, wrongly.
    def reorder_gates(weights: Any) -> Any:
        entry, forget, cell, output = tf.split(weights, 4, axis=-1)
        return tf.concat([entry, cell, forget, output], axis=-1)

    kernel, recurrent_kernel, bias = (weight.value for weight in layer.cell.weights)
    start, no_peephole = tf.zeros((tf.shape(x)[0], layer.units)), tf.zeros(layer.units)
    outputs = tf.raw_ops.BlockLSTM(
        seq_len_max=x.shape[1],
        x=tf.transpose(x, (1, 0, 2)),
        cs_prev=start,
        h_prev=start,
        w=reorder_gates(tf.concat([kernel, recurrent_kernel], axis=0)),
        wci=no_peephole,
        wcf=no_peephole,
        wco=no_peephole,
        b=reorder_gates(bias),
        forget_bias=0.0,
        cell_clip=-1.0,
    ).h
    return tf.transpose(outputs, (1, 0, 2)) if layer.return_sequences else outputs[-1]


def _layer_outputs(model: Any, x: Any, *, training: bool) -> list[Any]:
    outputs = []
    for layer in model.layers:
        x = _fused_lstm(layer, x) if isinstance(layer, keras.layers.LSTM) else layer(x, training=training)
        outputs.append(x)
    return outputs


def _train(
    model: Any, x: NDArray[Any], states: NDArray[np.int64], settings: NetworkSettings, seed: int
) -> None:
    """Adam on cross-entropy, as `model.fit` does it, but traced once and without its data pipeline."""
    optimizer = keras.optimizers.Adam(settings.learning_rate)
    optimizer.build(model.trainable_weights)

    @tf.function(autograph=False)
    def step(batch: Any, targets: Any) -> Any:
        with tf.GradientTape() as tape:
            probabilities = _layer_outputs(model, batch, training=True)[-1]
            loss = tf.reduce_mean(keras.losses.sparse_categorical_crossentropy(targets, probabilities))
        optimizer.apply(tape.gradient(loss, model.trainable_weights))
        return loss

    traced = step.get_concrete_function(tf.TensorSpec(model.input_shape), tf.TensorSpec([None], tf.int64))
    rng = np.random.default_rng(seed)
    for epoch in range(settings.epochs):
        if epoch == settings.decay_after:
            optimizer.learning_rate = settings.learning_rate * settings.decay
        batches = np.split(rng.permutation(len(x)), range(settings.batch_size, len(x), settings.batch_size))
        loss = sum(len(rows) * float(traced(x[rows], states[rows])) for rows in batches) / len(x)
        logger.info("epoch %d of %d: loss %.4f", epoch + 1, settings.epochs, loss)
        if not np.isfinite(loss):
            raise InputError(f"Training diverged in epoch {epoch + 1}. Lower learning_rate.")


class Network(ABC):
    """Standardisation, a subclass's hidden layers and a softmax, stored as one ordinary Keras file."""

    file_name: ClassVar[str]

    def __init__(self, model: Any) -> None:
        self.model = model

    @staticmethod
    @abstractmethod
    def hidden_layers(settings: Any) -> list[Any]: ...

    @classmethod
    def untrained(cls, training: TrainingSet, settings: NetworkSettings, seed: int) -> Self:
        x = as_features(training.x)
        mean, scale = mean_and_scale(x.reshape(-1, x.shape[-1]))
        keras.utils.set_random_seed(seed)
        layers = [
            keras.Input(x.shape[1:], name="features"),
            keras.layers.Normalization(mean=mean.tolist(), variance=(scale**2).tolist(), name="input"),
            *cls.hidden_layers(settings),
            keras.layers.Dense(training.n_states, activation="softmax", name="softmax"),
        ]
        return cls(keras.Sequential(layers))

    @classmethod
    def fit(cls, training: TrainingSet, settings: NetworkSettings, seed: int) -> Self:
        network = cls.untrained(training, settings, seed)
        _train(network.model, as_features(training.x), training.states.astype(np.int64), settings, seed)
        return network

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(keras.models.load_model(folder / cls.file_name, compile=False))

    def save(self, folder: Path) -> None:
        self.model.save(folder / self.file_name)

    def probabilities(self, x: NDArray[Any]) -> NDArray[np.float64]:
        probabilities = self._run(x, ["softmax"])["softmax"].astype(np.float64)
        return probabilities / probabilities.sum(axis=1, keepdims=True)

    def activations(self, x: NDArray[Any]) -> dict[str, NDArray[np.float32]]:
        """Each layer's output as (windows, values), from the standardised input to the softmax."""
        return self._run(x, [layer.name for layer in self.model.layers if not isinstance(layer, _UNCHANGING)])

    @property
    def parameter_count(self) -> int:
        return sum(int(np.prod(weight.shape)) for weight in self.model.trainable_weights)

    @cached_property
    def _predict_block(self) -> Any:
        def predict(block: Any) -> dict[str, Any]:
            outputs = zip(self.model.layers, _layer_outputs(self.model, block, training=False), strict=True)
            return {layer.name: tf.reshape(output, (_BLOCK, -1)) for layer, output in outputs}

        block = tf.TensorSpec((_BLOCK, *self.model.input_shape[1:]))
        return tf.function(predict, autograph=False).get_concrete_function(block)

    def _run(self, x: NDArray[Any], names: list[str]) -> dict[str, NDArray[np.float32]]:
        x = as_features(x, self.model.input_shape[1:])
        blocks: dict[str, list[NDArray[np.float32]]] = {name: [] for name in names}
        for start in range(0, max(len(x), 1), _BLOCK):
            rows = x[start : start + _BLOCK]
            padding = np.zeros((_BLOCK - len(rows), *x.shape[1:]), np.float32)
            outputs = self._predict_block(np.concatenate([rows, padding]))
            for name in names:
                blocks[name].append(outputs[name].numpy()[: len(rows)])
        return {name: np.concatenate(parts) for name, parts in blocks.items()}
