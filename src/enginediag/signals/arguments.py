"""Argument checks that the speed and angle functions share."""

from numpy.typing import ArrayLike

from enginediag.arrays import Floats
from enginediag.checks import as_number, as_signal
from enginediag.errors import InputError


def as_one_signal(x: ArrayLike) -> Floats:
    signal = as_signal(x, 2)
    if signal.ndim > 1:
        raise InputError(f"The signal has shape {signal.shape}. Pass one channel at a time.")
    return signal


def as_rate(sample_rate: object) -> float:
    return as_number("sample_rate", sample_rate, 1e-3)


def check_strokes(strokes: object) -> None:
    if strokes not in (2, 4, None):
        raise InputError(f"strokes must be 2, 4 or None, not {strokes!r}.")
