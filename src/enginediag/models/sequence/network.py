"""What the sequence networks share: Keras trains them in a child process, and numpy runs them."""

from dataclasses import asdict
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from enginediag.arrays import Floats, Singles
from enginediag.errors import InputError
from enginediag.models.arrays import as_features
from enginediag.models.backend import build_keras_file
from enginediag.models.base import TrainingSet
from enginediag.models.sequence.keras_file import read_layers
from enginediag.models.sequence.layers import flattened
from enginediag.settings.models import NetworkSettings

_CHUNK = 64  # windows at a time, so that a layer's values stay in the cache
_UNCHANGING = ("Dropout", "Flatten", "Reshape")


class Network:
    """A trained network, held and stored as one ordinary Keras file."""

    architecture: ClassVar[str]  # its name in `architectures`, and that of its file

    def __init__(self, keras_file: bytes) -> None:
        self.keras_file = keras_file
        self.window_shape, self.layers = read_layers(keras_file)

    @classmethod
    def check_window(cls, shape: tuple[int, ...], settings: Any) -> None:
        if len(shape) != 2:
            raise InputError(
                f"{cls.architecture} takes (frames, coefficients) a window, not shape {shape}. "
                "Pair it with cepstral features, such as mfcc."
            )

    @classmethod
    def fit(cls, training: TrainingSet, settings: NetworkSettings, seed: int) -> Self:
        return cls._fit("enginediag.models.sequence.training:trained", False, training, settings, seed)

    @classmethod
    def fit_with_keras(
        cls, training: TrainingSet, settings: NetworkSettings, seed: int, on_gpu: bool = True
    ) -> Self:
        return cls._fit("enginediag.models.sequence.keras_training:trained", on_gpu, training, settings, seed)

    @classmethod
    def _fit(
        cls, task: str, on_gpu: bool, training: TrainingSet, settings: NetworkSettings, seed: int
    ) -> Self:
        x, states = as_features(training.x), training.states.astype(np.int64)
        cls.check_window(x.shape[1:], settings)
        if not 0 < len(x) == len(states):
            raise InputError(
                f"Got {len(x)} windows and {len(states)} states. "
                "Train on one or more windows, with a state for each."
            )
        options = {"architecture": cls.architecture, "settings": asdict(settings), "seed": seed}
        return cls(build_keras_file(task, on_gpu, x=x, states=states, **options))

    @classmethod
    def load(cls, folder: Path) -> Self:
        path = folder / f"{cls.architecture}.keras"
        try:
            return cls(path.read_bytes())
        except (OSError, ValueError) as error:
            raise InputError(
                f"{path} is not a readable network ({error}). Copy the whole folder again, or train again."
            ) from error

    def save(self, folder: Path) -> None:
        (folder / f"{self.architecture}.keras").write_bytes(self.keras_file)

    def probabilities(self, x: NDArray[Any]) -> Floats:
        last = self.layers[-1].name
        probabilities = self._run(x, [last])[last].astype(np.float64)
        return probabilities / probabilities.sum(axis=1, keepdims=True)

    def activations(self, x: NDArray[Any]) -> dict[str, Singles]:
        """Each layer's output as (windows, values), from the standardised input to the softmax."""
        return self._run(x, [layer.name for layer in self.layers if layer.kind not in _UNCHANGING])

    @property
    def parameter_count(self) -> int:
        return sum(array.size for layer in self.layers for array in layer.weights)

    def _run(self, x: NDArray[Any], names: list[str]) -> dict[str, Singles]:
        x = as_features(x, self.window_shape)
        outputs: dict[str, list[Singles]] = {name: [] for name in names}
        for start in range(0, max(len(x), 1), _CHUNK):
            values = np.ascontiguousarray(x[start : start + _CHUNK])
            for layer in self.layers:
                values = layer(values)
                if layer.name in outputs:
                    outputs[layer.name].append(flattened(values))
        return {name: np.concatenate(chunks) for name, chunks in outputs.items()}
