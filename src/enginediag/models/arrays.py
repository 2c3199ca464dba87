"""What classifiers share that needs only numpy."""

import math
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, Self, get_args, get_origin

import numpy as np
from numpy.typing import NDArray

from enginediag.errors import InputError


class StoredAsArrays:
    """Saves a dataclass of arrays as one .npz named after the class, which no library upgrade can break."""

    @classmethod
    def _file(cls, folder: Path) -> Path:
        return folder / f"{cls.__name__.lower()}.npz"

    @classmethod
    def load(cls, folder: Path) -> Self:
        with np.load(cls._file(folder), allow_pickle=False) as stored:
            return _rebuilt(cls, dict(stored))

    def save(self, folder: Path) -> None:
        np.savez(self._file(folder), allow_pickle=False, **_flattened(self))


def _flattened(value: Any, name: str = "") -> dict[str, Any]:
    """Dataclasses and dicts inside each other become names such as `states.0.examples`."""
    if not (is_dataclass(value) or isinstance(value, dict)):
        return {name[1:]: value}
    parts = (
        value if isinstance(value, dict) else {own.name: getattr(value, own.name) for own in fields(value)}
    )
    return {key: array for part in parts for key, array in _flattened(parts[part], f"{name}.{part}").items()}


def _rebuilt(kind: Any, arrays: dict[str, NDArray[Any]]) -> Any:
    if "" in arrays:
        return arrays[""] if arrays[""].ndim else arrays[""].item()
    parts: dict[str, dict[str, NDArray[Any]]] = {}
    for name, array in arrays.items():
        part, _, rest = name.partition(".")
        parts.setdefault(part, {})[rest] = array
    if get_origin(kind) is dict:
        return {part: _rebuilt(get_args(kind)[1], own) for part, own in parts.items()}
    kinds = {own.name: own.type for own in fields(kind)}
    return kind(**{part: _rebuilt(kinds[part], own) for part, own in parts.items()})


def as_features(x: NDArray[Any], shape: tuple[int, ...] | None = None) -> NDArray[np.float32]:
    """`x` as finite float32, with the `shape` of one window checked if it is given."""
    x = np.asarray(x, dtype=np.float32)
    if shape is not None and x.shape[1:] != shape:
        raise InputError(
            f"The model takes features of shape {shape} a window, not {x.shape[1:]}. "
            "Extract them with the settings that it was trained with."
        )
    if not np.isfinite(x).all():
        raise InputError("The features hold NaN or infinite values. Leave those windows out.")
    return x


def as_rows(x: NDArray[Any], width: int | None = None) -> NDArray[np.float32]:
    """`as_features`, with each window's values flattened."""
    x = np.asarray(x)
    return as_features(x.reshape(len(x), math.prod(x.shape[1:])), None if width is None else (width,))


def mean_and_scale(x: NDArray[np.float32]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Over the first axis. A feature that is constant to within rounding is left unscaled."""
    mean, deviation = x.mean(axis=0, dtype=np.float64), x.std(axis=0, dtype=np.float64)
    return mean, np.where(deviation > 1e-6 * np.abs(mean), deviation, 1.0)


def in_chunks(function: Callable[[Any], NDArray[np.float64]], x: NDArray[Any]) -> NDArray[np.float64]:
    """`function(x)` a few rows at a time, to bound memory."""
    return np.concatenate([function(chunk) for chunk in np.array_split(x, len(x) // 512 + 1)])


def softmax(logits: NDArray[np.float64]) -> NDArray[np.float64]:
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


def sigmoid(x: NDArray[Any]) -> NDArray[Any]:
    return 0.5 + 0.5 * np.tanh(0.5 * x)


def fit_sharpness(scores: NDArray[np.float64], states: NDArray[np.int64]) -> tuple[float, float]:
    """The factor that makes held-out scores the best logits, and their log loss. It never changes a decision.

    One imagined error keeps the factor finite when every score is right.
    """
    doubt = 1 / (len(states) + 2)
    targets = np.eye(scores.shape[1])[states] * (1 - doubt) + doubt / scores.shape[1]
    factors = np.geomspace(0.1, 50, 28)
    losses = -np.sum(targets * np.log(softmax(factors[:, None, None] * scores) + 1e-300), axis=(1, 2))
    return float(factors[np.argmin(losses)]), float(min(losses))
