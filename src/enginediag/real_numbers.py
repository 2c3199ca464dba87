"""The check of real-valued options."""

import math
from numbers import Real

from enginediag.errors import InputError


def as_number(name: str, value: object, low: float, high: float = math.inf) -> float:
    """`value` as a finite float within bounds."""
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise InputError(f"{name} must be a finite number, not {value!r}.")
    if not low <= float(value) <= high:
        bounds = f"at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
        raise InputError(f"{name} must be {bounds}, not {value}.")
    return float(value)
