"""The scalogram CNN: run by our own kernels, trained by them or by Keras, and exported as a Keras model."""

import math
import zipfile
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from enginediag.arrays import Floats, Singles
from enginediag.checks import as_count
from enginediag.errors import InputError
from enginediag.models.backend import build_keras_file, compute_arrays
from enginediag.models.base import TrainingSet
from enginediag.models.cnn.weights import DENSE_WIDTHS, Weights, log_softmax
from enginediag.models.cnn_pictures import SIDE, Pictures
from enginediag.settings.models import CnnSettings

if TYPE_CHECKING:  # the kernels bring numba, so they are imported where they are first used
    from enginediag.models.cnn.network import Stack

FILE_NAME, KERAS_FILE_NAME = "cnn.npz", "cnn.keras"
MAX_BATCH = 2048  # training holds 2 MB for each picture of a batch
MAX_ACTIVATIONS = 1000


@dataclass(frozen=True, eq=False)
class Cnn:
    """Four convolution blocks and three dense layers, on uint8 pictures of 227 x 227 intensities.

    >>> x = np.random.default_rng(0).integers(0, 128, (4, 227, 227), dtype=np.uint8)
    >>> x[2:] += 128
    >>> states = np.array([0, 0, 1, 1])
    >>> cnn = Cnn.fit(TrainingSet(x, states, states, states, states), CnnSettings(epochs=10), seed=0)
    >>> cnn.probabilities(x).argmax(axis=1).tolist(), cnn.embed(x).shape
    ([0, 0, 1, 1], (4, 64))
    """

    weights: Weights
    dropout: float = CnnSettings.dropout  # only for the exported model, should someone train it further

    @classmethod
    def fit(cls, training: TrainingSet, settings: CnnSettings, seed: int) -> Self:
        from enginediag.models.cnn.training import Trainer

        pictures, rng = _pictures_to_train_on(training, settings), np.random.default_rng(seed)
        weights = Weights.initial(training.n_states, rng)
        Trainer(weights, pictures, training.states, settings, rng).run()
        return cls(weights, settings.dropout)

    @classmethod
    def fit_with_keras(
        cls, training: TrainingSet, settings: CnnSettings, seed: int, on_gpu: bool = True
    ) -> Self:
        from enginediag.models.cnn.training import Trainer

        pictures, states = _pictures_to_train_on(training, settings), training.states.astype(np.int64)
        task = "enginediag.models.cnn.keras_training:trained_arrays"
        weights = Weights.from_arrays(
            compute_arrays(
                task, on_gpu, pictures=pictures, states=states, settings=asdict(settings), seed=seed
            )
        )
        # Keras's running averages lag far behind the weights after the few steps of a small set.
        Trainer(weights, pictures, states, settings, np.random.default_rng(seed)).settle()
        return cls(weights, settings.dropout)

    @classmethod
    def load(cls, folder: Path) -> Self:
        path = folder / FILE_NAME
        try:
            with np.load(path) as stored:
                dropout, count = float(stored["dropout"]), sum(name.startswith("arr_") for name in stored)
                return cls(Weights.from_arrays([stored[f"arr_{place}"] for place in range(count)]), dropout)
        except (OSError, LookupError, ValueError, EOFError, zipfile.BadZipFile) as error:
            raise InputError(f"{path} is not a readable CNN ({error}). Train the model again.") from error

    def save(self, folder: Path) -> None:
        np.savez(
            folder / FILE_NAME, *self.weights.arrays, n_states=self.weights.n_states, dropout=self.dropout
        )

    def export(self, folder: Path) -> None:
        """Write the Keras twin. Only final models pay the seconds that importing TensorFlow takes."""
        arrays = {f"arr_{place}": array for place, array in enumerate(self.weights.arrays)}
        task = "enginediag.models.cnn.export:twin_of_arrays"
        twin = build_keras_file(task, on_gpu=False, dropout=self.dropout, **arrays)
        (folder / KERAS_FILE_NAME).write_bytes(twin)

    @property
    def parameter_count(self) -> int:
        """As Keras counts them: with the convolutions' biases, which batch norm keeps at zero."""
        biases = sum(beta.size for _, _, beta in self.weights.blocks)
        return biases + sum(array.size for array in self.weights.trainable)

    def probabilities(self, x: NDArray[Any]) -> Floats:
        return self.probabilities_from(self.embed(x))

    def embed(self, x: NDArray[Any]) -> Singles:
        """The 64-wide dense layer, (pictures, 64)."""
        rows = [self._hidden(stack)[-1] for stack in self._each_through_blocks(x)]
        return np.array(rows, np.float32).reshape(-1, DENSE_WIDTHS[-1])

    def probabilities_from(self, embedding: NDArray[Any]) -> Floats:
        """The last dense layer and softmax, on what `embed` returned."""
        matrix, bias = self.weights.dense[-1]
        if np.shape(embedding)[1:] != (len(matrix),):
            raise InputError(f"The embedding has shape {np.shape(embedding)}. Pass what `embed` returns.")
        # Row by row, because a matrix product rounds differently for each batch size.
        logits = np.array([row @ matrix + bias for row in np.ascontiguousarray(embedding, np.float64)])
        return np.exp(log_softmax(logits.reshape(-1, len(bias))))

    def activations(self, x: NDArray[Any]) -> dict[str, Singles]:
        """Each layer's output as (pictures, values), with a block's maps averaged down to 1000 or fewer."""
        layers: dict[str, list[Singles]] = {}
        for stack in self._each_through_blocks(x):
            hidden = self._hidden(stack)
            matrix, bias = self.weights.dense[-1]
            for number, block in enumerate(stack.blocks, 1):
                layers.setdefault(f"block {number}", []).append(_averaged_down(block.feature_map(0)))
            for number, values in enumerate([*hidden, hidden[-1] @ matrix + bias], 1):
                layers.setdefault(f"dense {number}", []).append(values)
        return {name: np.array(rows, np.float32) for name, rows in layers.items()}

    def _each_through_blocks(self, x: NDArray[Any]) -> Iterator["Stack"]:
        from enginediag.models.cnn.network import Stack

        stack = Stack(slots=1)
        stack.begin(self.weights)
        for picture in _as_pictures(x):
            stack.forward_alone(picture)
            yield stack

    def _hidden(self, stack: "Stack") -> list[Singles]:
        values = [stack.blocks[-1].feature_map(0).ravel()]
        for matrix, bias in self.weights.dense[:-1]:
            values.append(values[-1] @ matrix + bias)
        return values[1:]


def _as_pictures(x: NDArray[Any]) -> Pictures:
    pictures = np.asarray(x)
    if pictures.dtype != np.uint8 or pictures.shape[1:] != (SIDE, SIDE):
        raise InputError(
            f"The CNN takes uint8 pictures of shape (n, {SIDE}, {SIDE}), not {pictures.dtype} of shape "
            f"{pictures.shape}. Pair it with scalogram features, such as vmd-cwt."
        )
    return pictures


def _pictures_to_train_on(training: TrainingSet, settings: CnnSettings) -> Pictures:
    pictures = _as_pictures(training.x)
    if not 0 < len(pictures) == len(training.states):
        raise InputError(
            f"Got {len(pictures)} pictures and {len(training.states)} states. "
            "Train on one or more pictures, with a state for each."
        )
    as_count("The CNN's batch_size", min(settings.batch_size, len(pictures)), high=MAX_BATCH)
    return pictures


def _averaged_down(maps: Singles) -> Singles:
    side, _, channels = maps.shape
    edges = np.linspace(0, side, math.isqrt(MAX_ACTIVATIONS // channels) + 1).astype(int)
    sums = np.add.reduceat(np.add.reduceat(maps, edges[:-1], axis=0), edges[:-1], axis=1)
    return (sums / np.outer(np.diff(edges), np.diff(edges))[..., None]).ravel()
