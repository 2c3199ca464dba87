"""Runs a sifting method over a batch, each window on its own and free of its unit."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from enginediag.arrays import Floats
from enginediag.checks import as_count, as_signal
from enginediag.decompose.result import Decomposition
from enginediag.decompose.sifting import MIN_EXTREMA
from enginediag.errors import InputError
from enginediag.jit import kernel
from enginediag.settings.bounds import MAX_MODES

MAX_SIFTS = 10_000
MAX_VALUES = 2**31  # 16 GB of modes
_GRID = 2.0**36

# (the window's flat index, its samples, zeroed modes to fill) -> (iterations, converged)
Method = Callable[[int, Floats, Floats], tuple[int, bool]]


def checked(x: ArrayLike, k: int, sifts: int) -> tuple[Floats, int, int]:
    """The arguments that every sifting method takes, validated."""
    signal, k = as_signal(x), as_count("k", k, high=MAX_MODES)
    if k * signal.size > MAX_VALUES:
        raise InputError(f"{k} modes of {signal.size:,} samples need over 16 GB. Pass fewer samples at once.")
    return signal, k, as_count("sifts", sifts, high=MAX_SIFTS)


def decompose_each(signal: Floats, k: int, method: Method) -> Decomposition:
    batch, n = signal.shape[:-1], signal.shape[-1]
    windows = signal.reshape(-1, n)
    modes, residual = np.zeros((len(windows), k, n)), windows.copy()
    frequencies = np.zeros((len(windows), k))
    n_iter, converged = np.zeros(len(windows), np.int64), np.ones(len(windows), np.bool_)
    for i, window in enumerate(residual):
        low, high = window.min() / 2, window.max() / 2
        if high > low and n >= MIN_EXTREMA + 2:
            standard, scale = _standardise(window, low + high, high - low)
            n_iter[i], converged[i] = method(i, standard, modes[i])
            _restore(modes[i], scale, window, frequencies[i])
    return Decomposition(
        modes.reshape(*batch, k, n),
        residual.reshape(signal.shape),
        frequencies.reshape(*batch, k),
        n_iter.reshape(batch),
        converged.reshape(batch),
    )


@kernel()
def round_to_grid(x: Floats) -> None:
    """Drops the last bits, which sifting amplifies wherever they make or break a plateau."""
    for i in range(x.size):
        x[i] = np.rint(x[i] * _GRID) / _GRID


@kernel()
def _standardise(window: Floats, middle: float, reach: float) -> tuple[Floats, float]:
    """The window spanning -1 to 1 and starting above 0, the same in any unit, and its signed scale."""
    standard = np.empty_like(window)
    for i in range(window.size):
        standard[i] = (window[i] - middle) / reach
    round_to_grid(standard)
    first = 0
    while first < window.size - 1 and standard[first] == 0:
        first += 1
    sign = np.sign(standard[first])
    for i in range(window.size):
        standard[i] *= sign
    return standard, sign * reach


@kernel(fastmath={"reassoc"})
def _restore(modes: Floats, scale: float, residual: Floats, frequencies: Floats) -> None:
    """Scales the modes back and takes them off `residual`.

    A mode's frequency is that of the tone whose steps between samples hold the same share of energy.
    """
    for k in range(len(modes)):
        mode, energy, step_energy = modes[k], 0.0, 0.0
        for i in range(mode.size - 1):
            energy += (mode[i + 1] + mode[i]) ** 2
            step_energy += (mode[i + 1] - mode[i]) ** 2
        frequencies[k] = np.arctan2(np.sqrt(step_energy), np.sqrt(energy)) / np.pi
        for i in range(mode.size):
            mode[i] *= scale
            residual[i] -= mode[i]
