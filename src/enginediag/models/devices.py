"""Where networks train: which device a `device` setting comes to on this machine."""

import logging
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, Literal, Protocol, Self, runtime_checkable

from enginediag.errors import InputError
from enginediag.models.backend import compute_arrays
from enginediag.models.base import Classifier, TrainingSet

logger = logging.getLogger(__name__)

# What NVIDIA's driver leaves for each card: on Linux, and under Windows' WSL.
CARD_FILES = {Path("/dev"): "nvidia[0-9]*", Path("/usr/lib/wsl/lib"): "libcuda.so.1"}


@runtime_checkable
class KerasTrainable(Protocol):
    """A network, and so a classifier that a GPU can train."""

    @classmethod
    def fit_with_keras(cls, training: TrainingSet, settings: Any, seed: int, on_gpu: bool = True) -> Self:
        """`fit` through Keras's own loop. The result is stored and run as that of `fit` is."""


def fitter(code: type[Classifier], device: str) -> Callable[[TrainingSet, Any, int], Any]:
    """What trains a classifier under a `device` setting."""
    if not issubclass(code, KerasTrainable):
        return code.fit
    # `gpu` needs no trial here: the process that trains refuses to start without a card.
    return code.fit_with_keras if device == "gpu" or device_here(device) == "gpu" else code.fit


def device_here(device: str) -> Literal["cpu", "gpu"]:
    """Raises InputError for `gpu` without a usable one.

    >>> device_here("cpu")
    'cpu'
    """
    if device == "cpu":
        return "cpu"
    fault = _why_no_card() or _why_unusable()
    if fault and device == "gpu":
        raise InputError(f"device is gpu, but {fault} To train on the processor, set device to auto or cpu.")
    return "cpu" if fault else "gpu"


def _why_no_card() -> str | None:
    """Loads no library, so a machine without a card loses no time."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES", "0").strip()
    if not visible or visible.startswith(("-", "NoDevFiles")):
        return f"CUDA_VISIBLE_DEVICES='{visible}' hides every card."
    if not any(any(folder.glob(pattern)) for folder, pattern in CARD_FILES.items()):
        return "this machine has no NVIDIA card with a driver."
    return None


@cache
def _why_unusable() -> str | None:
    """Only training tells: a card can be listed while its compiler or its cuDNN is missing."""
    try:
        compute_arrays("enginediag.models.keras_fit:trial_fit", on_gpu=True)
    except InputError as error:
        fault = str(error)
    except RuntimeError as error:
        fault = f"a trial fit on it failed with: {str(error).splitlines()[-1]}"
    else:
        return None
    logger.warning("The GPU is not usable: %s", fault)
    return fault
