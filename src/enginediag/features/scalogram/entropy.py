"""Dispersion entropy (Rostaghi and Azami, 2016)."""

import math
from functools import lru_cache
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike, NDArray

from enginediag.checks import as_count, as_signal
from enginediag.errors import InputError
from enginediag.jit import kernel
from enginediag.settings.features import DenoisingSettings

MAX_CLASSES = 1024
MAX_PATTERNS = 2**24


def dispersion_entropy(
    x: ArrayLike,
    m: int = DenoisingSettings.m,
    c: int = DenoisingSettings.c,
    delay: int = DenoisingSettings.delay,
) -> NDArray[np.float64]:
    """The entropy, in nats, of the patterns of `m` samples `delay` apart, for each signal on the last axis.

    Samples fall into `c` classes that are equally likely under a normal law with the signal's mean and
    standard deviation. A constant signal gives 0.

    >>> x = [9, 8, 1, 12, 5, -3, 1.5, 8.01, 2.99, 4, -1, 10]
    >>> round(float(dispersion_entropy(x, m=2, c=3)), 5)
    1.84622
    """
    m, c, delay = as_count("m", m, high=24), as_count("c", c, 2, MAX_CLASSES), as_count("delay", delay)
    if c**m > MAX_PATTERNS:
        raise InputError(f"c={c} and m={m} give over {MAX_PATTERNS:,} patterns. Lower one of them.")
    signal = as_signal(x, min_length=(m - 1) * delay + 1)
    rows = signal.reshape(-1, signal.shape[-1])
    # An exact power of two keeps squares in range without moving a sample across a class boundary.
    exponents = np.frexp(np.abs(rows).max(axis=1, keepdims=True))[1]
    centred = rows * np.ldexp(1.0, -exponents.clip(min=-1000))
    centred -= centred.mean(axis=1, keepdims=True)
    entropies = np.empty(len(rows))
    _entropies(centred, _boundaries(c), m, min(delay, rows.shape[1]), np.zeros(c**m, np.int64), entropies)
    return entropies.reshape(signal.shape[:-1])[()]


@lru_cache
def _boundaries(classes: int) -> NDArray[np.float64]:
    """Where classes meet, in standard deviations: comparing with these saves a normal CDF per sample."""
    boundaries = np.array([NormalDist().inv_cdf(i / classes) for i in range(1, classes)])
    boundaries[boundaries == 0] = -7e-17  # the CDF rounds to exactly 0.5 from here on
    return boundaries


@kernel(fastmath={"reassoc"})
def _entropies(
    centred: NDArray[np.float64],
    boundaries: NDArray[np.float64],
    m: int,
    delay: int,
    counts: NDArray[np.int64],
    out: NDArray[np.float64],
) -> None:
    n = centred.shape[1]
    total = n - (m - 1) * delay
    classes, patterns = np.empty(n, np.uint32), np.empty(total, np.uint32)
    for row in range(len(centred)):
        samples = centred[row]
        squares = 0.0
        for i in range(n):
            squares += samples[i] * samples[i]
        classes[:] = 0
        for boundary in boundaries:
            level = boundary * math.sqrt(squares / n)
            for i in range(n):
                classes[i] += samples[i] >= level
        patterns[:] = 0
        for place in range(m):
            digits = classes[place * delay :]
            for i in range(total):
                patterns[i] = patterns[i] * (len(boundaries) + 1) + digits[i]
        for pattern in patterns:
            counts[pattern] += 1
        entropy = 0.0
        for pattern in patterns:
            if counts[pattern]:
                entropy += counts[pattern] / total * math.log(total / counts[pattern])
                counts[pattern] = 0
        out[row] = entropy
