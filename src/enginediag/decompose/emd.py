"""Empirical mode decomposition, and its noise-assisted ensembles."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from enginediag.arrays import Floats
from enginediag.checks import as_count, as_number
from enginediag.decompose.result import Decomposition
from enginediag.decompose.sifting import add_modes, workspace
from enginediag.decompose.sifting_batch import checked, decompose_each
from enginediag.errors import InputError
from enginediag.settings.features import SiftingSettings

MAX_TRIALS = 100_000
MAX_NOISE = 100


def emd(x: ArrayLike, k: int, *, sifts: int = SiftingSettings.sifts) -> Decomposition:
    """The first `k` intrinsic mode functions of `x`, fastest first (Huang et al., 1998).

    Each mode is sifted `sifts` times between cubic splines through mirrored extrema. Modes that the
    signal does not hold are zero. `n_iter` counts the sifts of all modes, and `converged` is always true.

    >>> t = np.arange(2000)
    >>> x = np.sin(2 * np.pi * 0.05 * t) + np.sin(2 * np.pi * 0.01 * t)
    >>> emd(x, 2).center_frequencies.round(2)
    array([0.05, 0.01])
    """
    signal, k, sifts = checked(x, k, sifts)
    scratch = workspace(signal.shape[-1])
    return decompose_each(
        signal, k, lambda _, window, modes: (add_modes(window, modes, sifts, scratch), True)
    )


def eemd(
    x: ArrayLike,
    k: int,
    *,
    trials: int = SiftingSettings.trials,
    noise: float = SiftingSettings.noise,
    sifts: int = SiftingSettings.sifts,
    seed: ArrayLike = 0,
) -> Decomposition:
    """Ensemble EMD: the mean modes of `trials` noisy copies of `x` (Wu and Huang, 2009).

    The noise is white and Gaussian, at `noise` times each window's standard deviation. What the mean
    leaves of it in the modes is offset in the residual. `seed` is one whole number, which gives every
    window the same noise, or an array with one for each window.

    >>> eemd(np.sin(np.arange(500) / 5), 4, trials=10, seed=1).modes.shape
    (4, 500)
    """
    return _ensemble(x, k, trials, noise, sifts, seed, signs=(1,))


def ceemd(
    x: ArrayLike,
    k: int,
    *,
    trials: int = SiftingSettings.trials,
    noise: float = SiftingSettings.noise,
    sifts: int = SiftingSettings.sifts,
    seed: ArrayLike = 0,
) -> Decomposition:
    """Complementary EEMD: as `eemd`, with each noise both added and subtracted (Yeh et al., 2010).

    `trials` counts noisy copies, so 100 means 50 pairs. An odd number is rounded up to whole pairs.

    >>> ceemd(np.sin(np.arange(500) / 5), 4, trials=10, seed=1).modes.shape
    (4, 500)
    """
    return _ensemble(x, k, trials, noise, sifts, seed, signs=(1, -1))


def _ensemble(
    x: ArrayLike, k: int, trials: int, noise: float, sifts: int, seed: ArrayLike, signs: tuple[int, ...]
) -> Decomposition:
    signal, k, sifts = checked(x, k, sifts)
    draws = -(-as_count("trials", trials, high=MAX_TRIALS) // len(signs))
    noise = as_number("noise", noise, 0, MAX_NOISE)
    seeds = _window_seeds(seed, signal.shape[:-1])
    scratch = workspace(signal.shape[-1])
    white, noisy = np.empty((2, signal.shape[-1]))

    def average_trials(index: int, window: Floats, modes: Floats) -> tuple[int, bool]:
        generator = np.random.Generator(np.random.SFC64(int(seeds[index])))
        level, done = noise * window.std(), 0
        for _ in range(draws):
            generator.standard_normal(out=white)
            for sign in signs:
                np.add(window, np.multiply(white, sign * level, out=noisy), out=noisy)
                done += add_modes(noisy, modes, sifts, scratch)
        modes /= draws * len(signs)
        return done, True

    return decompose_each(signal, k, average_trials)


def _window_seeds(seed: ArrayLike, batch: tuple[int, ...]) -> NDArray[np.object_]:
    seeds = np.asarray(seed, dtype=object)  # a list that mixes small and 64-bit numbers would turn to floats
    if seeds.shape not in ((), batch):
        raise InputError(f"seed has shape {seeds.shape}. Pass one number, or one a window: shape {batch}.")
    for value in seeds.flat:
        as_count("seed", value, low=0)
    return np.broadcast_to(seeds, batch).ravel()
