"""Trains a sequence network. It seeds the whole process, so it runs through `backend.build_keras_file`."""

import logging
from types import SimpleNamespace
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from enginediag.arrays import Indices, Singles
from enginediag.errors import InputError
from enginediag.models.sequence.architectures import untrained

logger = logging.getLogger(__name__)


def trained(architecture: str, x: Singles, states: Indices, settings: dict[str, Any], seed: int) -> Any:
    options = SimpleNamespace(**settings)
    keras.utils.set_random_seed(seed)
    model = untrained(architecture, x, int(states.max()) + 1, options)
    _train(model, x, states, options, seed)
    return model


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


def _forward(model: Any, x: Any) -> Any:
    for layer in model.layers:
        x = _fused_lstm(layer, x) if isinstance(layer, keras.layers.LSTM) else layer(x, training=True)
    return x


def _train(model: Any, x: Singles, states: Indices, settings: Any, seed: int) -> None:
    """Adam on cross-entropy, as `model.fit` does it, but traced once and without its data pipeline."""
    optimizer = keras.optimizers.Adam(settings.learning_rate)
    optimizer.build(model.trainable_weights)

    @tf.function(autograph=False)
    def step(batch: Any, targets: Any) -> Any:
        with tf.GradientTape() as tape:
            probabilities = _forward(model, batch)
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
