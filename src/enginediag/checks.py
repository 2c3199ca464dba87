"""Argument checks that the public array functions share."""

import math
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike, NDArray

from enginediag.errors import InputError


def as_signal(x: ArrayLike, min_length: int = 1) -> NDArray[np.float64]:
    """`x` as finite, contiguous float64 with time on the last axis."""
    try:
        signal = np.asarray(x)
    except ValueError as error:
        raise InputError("The signals differ in length. Pass one at a time, or cut them equal.") from error
    if signal.dtype.kind not in "fiub":
        raise InputError(f"The signal holds {signal.dtype} values. Pass real numbers.")
    if signal.ndim == 0 or signal.shape[-1] < min_length:
        raise InputError(
            f"The signal has shape {signal.shape}. Time, the last axis, needs {min_length} or more samples."
        )
    if not np.isfinite(signal).all():
        raise InputError("The signal holds NaN or infinite samples. Cut them out or repair them.")
    return np.ascontiguousarray(signal, dtype=np.float64)


def as_count(name: str, value: object, low: int = 1, high: int | None = None) -> int:
    """`value` as a whole number within bounds."""
    if isinstance(value, bool) or not isinstance(value, int | np.integer):
        raise InputError(f"{name} must be a whole number, not {value!r}.")
    if value < low or (high is not None and value > high):
        bounds = f"at least {low}" if high is None else f"from {low} to {high}"
        raise InputError(f"{name} must be {bounds}, not {value}.")
    return int(value)


def as_number(name: str, value: object, low: float, high: float = math.inf) -> float:
    """`value` as a finite float within bounds."""
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise InputError(f"{name} must be a finite number, not {value!r}.")
    if not low <= float(value) <= high:
        bounds = f"at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
        raise InputError(f"{name} must be {bounds}, not {value}.")
    return float(value)
