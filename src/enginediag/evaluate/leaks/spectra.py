"""Small helpers for the spectra that the leak checks take."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from enginediag.arrays import Floats, Singles

Signature = dict[str, NDArray[Any]]


def fast_length(length: int) -> int:
    """A length no shorter with only small factors.

    >>> fast_length(22_000)
    24576
    """
    step = 1 << max(0, length.bit_length() - 3)
    return -(-length // step) * step


def centred(samples: Floats) -> Singles:
    """Less their mean and at a peak of 1, so that single precision holds them at any offset and scale."""
    x = samples - samples.mean()
    x /= max(x.max(), -x.min()) or 1.0
    return x.astype(np.float32)


def mean_power(x: Singles, frame: int, size: int) -> Singles:
    """Welch's spectrum from Hann frames that overlap by half or more, each padded to `size`."""
    starts = np.linspace(0, len(x) - frame, -(-2 * len(x) // frame) - 1).astype(int)
    window = np.sin(np.linspace(0, np.pi, frame + 2, dtype=np.float32)[1:-1]) ** 2
    spectra = np.fft.rfft(sliding_window_view(x, frame)[starts] * window, size, norm="ortho")
    return (spectra.real**2 + spectra.imag**2).mean(axis=0) * (size / (window @ window))
