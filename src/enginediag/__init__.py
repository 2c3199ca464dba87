"""Diagnose engine faults from sound and vibration."""

from importlib import import_module
from typing import Any

# Loaded on first use, so that importing the package costs nothing.
_HOMES = {
    "InputError": "errors",
    "Recording": "io.recording",
    "read": "io.read",
    "tacho_speed": "signals.tacho",
    "channel_speed": "signals.tacho",
    "resample_by_angle": "signals.angle",
    "order_spectrum": "signals.angle",
    "Decomposition": "decompose.result",
    "vmd": "decompose.vmd",
    "emd": "decompose.emd",
    "eemd": "decompose.emd",
    "ceemd": "decompose.emd",
    "lmd": "decompose.lmd",
    "dispersion_entropy": "features.scalogram.entropy",
    "scalogram": "features.scalogram.morse",
    "load_model": "models.model",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'enginediag' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"enginediag.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
