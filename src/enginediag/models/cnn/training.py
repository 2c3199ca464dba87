"""Trains the CNN, with the mathematics of Keras's layers, cross-entropy and Adam."""

import logging
import math

import numpy as np
from numpy.typing import NDArray

from enginediag.arrays import Singles
from enginediag.errors import InputError
from enginediag.jit import kernel
from enginediag.models.cnn.moments import PatchMoments
from enginediag.models.cnn.network import Stack
from enginediag.models.cnn.weights import Weights, log_softmax
from enginediag.models.cnn_pictures import Pictures
from enginediag.settings.models import CnnSettings

logger = logging.getLogger(__name__)

BETA_1, BETA_2, ADAM_EPSILON = 0.9, 0.999, 1e-7
# Smaller gradients move no weight, and would decay into denormals, which some processors handle slowly.
NEGLIGIBLE = 1e-15


@kernel()
def _adam(weights: Singles, gradient: Singles, mean: Singles, square: Singles, rate: float) -> None:
    zero = np.float32(0)
    for i in range(weights.size):
        m = mean[i] + (gradient[i] - mean[i]) * np.float32(1 - BETA_1)
        v = square[i] + (gradient[i] * gradient[i] - square[i]) * np.float32(1 - BETA_2)
        mean[i] = m if abs(m) > np.float32(NEGLIGIBLE) else zero
        square[i] = v if v > np.float32(NEGLIGIBLE**2) else zero
        weights[i] -= m * np.float32(rate) / (np.sqrt(v) + np.float32(ADAM_EPSILON))


class Trainer:
    """Changes `weights` in place. A batch is an array of indices into the pictures."""

    def __init__(
        self,
        weights: Weights,
        pictures: Pictures,
        states: NDArray[np.int64],
        settings: CnnSettings,
        rng: np.random.Generator,
    ) -> None:
        self._weights, self._pictures, self._states = weights, pictures, states
        self._settings, self._rng = settings, rng
        self._moments = PatchMoments(pictures)
        self._stack = Stack(min(settings.batch_size, len(pictures)))
        self._averages = [np.zeros((2, array.size), np.float32) for array in weights.trainable]
        self._steps = 0

    def run(self) -> None:
        count, size, epochs = len(self._pictures), self._settings.batch_size, self._settings.epochs
        for epoch in range(1, epochs + 1):
            batches = np.split(self._rng.permutation(count), range(size, count, size))
            with np.errstate(over="ignore", invalid="ignore"):
                loss = sum(self.step(batch) * len(batch) for batch in batches) / count
            if not (math.isfinite(loss) and self._weights.finite):
                raise InputError(f"The CNN's training diverged in epoch {epoch}. Lower its learning_rate.")
            logger.info("CNN epoch %d of %d: loss %.4f", epoch, epochs, loss)
        self.settle()

    def step(self, batch: NDArray[np.int64]) -> float:
        """One Adam update. Returns the loss before it."""
        loss, gradients = self.loss_and_gradients(batch)
        self._steps += 1
        rate = self._settings.learning_rate * math.sqrt(1 - BETA_2**self._steps) / (1 - BETA_1**self._steps)
        for array, gradient, averages in zip(self._weights.trainable, gradients, self._averages, strict=True):
            _adam(array.reshape(-1), gradient.ravel(), *averages, rate)
        return loss

    def loss_and_gradients(self, batch: NDArray[np.int64]) -> tuple[float, list[Singles]]:
        """Mean cross-entropy, and its gradients in the order of `Weights.trainable`."""
        maps = self._forward(batch)
        loss, of_flat, gradients = self._through_dense(maps.reshape(len(batch), -1), self._states[batch])
        last = self._stack.blocks[-1]
        planes = last.layout.zeros(last.channels)
        for slot, of_map in enumerate(of_flat.reshape(maps.shape)):
            last.layout.pixels(planes)[:] = of_map.transpose(2, 0, 1)
            last.output(slot)
            last.receive(slot, planes)
        for block in reversed(self._stack.blocks):
            gradients[:0] = [gradient.astype(np.float32) for gradient in block.backward(len(batch))]
        return loss, gradients

    def settle(self) -> None:
        """Store each block's statistics over all the pictures, with the blocks before it already settled."""
        for index, block in enumerate(self._stack.blocks):
            self._stack.begin(self._weights)
            if index == 0:
                self._stack.first.measure(*self._moments.of(slice(None)))
            else:
                for picture in self._pictures:
                    self._stack.forward_alone(picture, depth=index + 1)
            self._weights.statistics[index][:] = block.statistics(len(self._pictures))

    def _forward(self, batch: NDArray[np.int64]) -> Singles:
        stack, slots = self._stack, range(len(batch))
        stack.begin(self._weights)
        stack.first.measure(*self._moments.of(batch))
        stack.first.normalise_by(stack.first.statistics(len(batch)))
        for block in stack.inner:
            for slot in slots:
                if block is stack.inner[0]:  # just ahead of its use, so that it is still in the cache
                    stack.first.forward(slot, self._pictures[batch[slot]])
                block.forward(slot)
            block.normalise_by(block.statistics(len(batch)))
        return np.array([stack.blocks[-1].feature_map(slot).copy() for slot in slots])

    def _through_dense(self, x: Singles, states: NDArray[np.int64]) -> tuple[float, Singles, list[Singles]]:
        """The loss, the gradient of `x`, and those of the dense layers."""
        dropout, visited = self._settings.dropout, []
        for index, (matrix, bias) in enumerate(self._weights.dense):
            kept = (
                (self._rng.random(x.shape) >= dropout) / np.float32(1 - dropout) if index else np.float32(1)
            )
            x = x * kept
            visited.append((x, kept, matrix))
            x = x @ matrix + bias

        log_probabilities, truth = log_softmax(x), (np.arange(len(x)), states)
        errors = np.exp(log_probabilities)
        errors[truth] -= 1
        of_x = np.where(np.abs(errors) < NEGLIGIBLE, 0, errors / len(x)).astype(np.float32)
        gradients: list[Singles] = []
        for x, kept, matrix in reversed(visited):
            gradients[:0] = x.T @ of_x, of_x.sum(axis=0)
            of_x = of_x @ matrix.T * kept
        return -float(log_probabilities[truth].mean()), of_x, gradients
