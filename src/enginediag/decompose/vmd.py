"""Variational mode decomposition (Dragomiretskiy and Zosso, 2014)."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray

from enginediag.arrays import Floats
from enginediag.checks import as_count, as_number, as_signal
from enginediag.decompose.cosine import to_signals, to_spectra
from enginediag.decompose.result import Decomposition
from enginediag.decompose.vmd_kernel import solve
from enginediag.errors import InputError
from enginediag.settings.bounds import MAX_MODES
from enginediag.settings.features import VmdSettings

MAX_ITERATIONS = 1_000_000
MAX_OUTPUT_VALUES = 2**32

_Solution = tuple[Floats, Floats, NDArray[np.int64], NDArray[np.bool_]]


def vmd(
    x: ArrayLike,
    k: int,
    *,
    alpha: float = VmdSettings.alpha,
    tau: float = VmdSettings.tau,
    tol: float = VmdSettings.tol,
    max_iter: int = VmdSettings.max_iter,
) -> Decomposition:
    """Split each signal on the last axis into `k` narrow-band modes, from low frequency to high.

    A mode's filter is `1 / (1 + alpha * (f - centre)**2)`, with f in cycles per sample. `tau` is the step
    that pulls the modes' sum towards the signal; 0 leaves noise in the residual. Iteration ends once the
    modes' squared relative changes sum to less than `tol`, so `tol=0` runs exactly `max_iter` times.

    >>> t = np.arange(2000)
    >>> x = np.cos(2 * np.pi * 0.05 * t) + np.cos(2 * np.pi * 0.2 * t)
    >>> vmd(x, 2).center_frequencies.round(3).tolist()
    [0.05, 0.2]
    """
    return next(sweep_modes(x, [k], alpha=alpha, tau=tau, tol=tol, max_iter=max_iter))


def sweep_modes(
    x: ArrayLike,
    ks: Iterable[int],
    *,
    alpha: float = VmdSettings.alpha,
    tau: float = VmdSettings.tau,
    tol: float = VmdSettings.tol,
    max_iter: int = VmdSettings.max_iter,
) -> Iterator[Decomposition]:
    """`vmd(x, k)` for each of `ks` in turn, from one forward transform.

    >>> [found.modes.shape for found in sweep_modes(np.sin(np.arange(100)), [2, 3])]
    [(2, 100), (3, 100)]
    """
    signal = as_signal(x)
    return (_to_modes(signal, *solution) for solution in _sweep(signal, ks, alpha, tau, tol, max_iter))


def sweep_spectra(
    x: ArrayLike,
    ks: Iterable[int],
    *,
    alpha: float = VmdSettings.alpha,
    tau: float = VmdSettings.tau,
    tol: float = VmdSettings.tol,
    max_iter: int = VmdSettings.max_iter,
) -> Iterator[Floats]:
    """For each of `ks`, the modes' orthonormal DCT-II (..., K, N). Bin j is j / (2 N) cycles per sample.

    >>> spectra = next(sweep_spectra(np.cos(np.pi * 20 * (np.arange(100) + 0.5) / 100), [1]))
    >>> int(spectra.argmax())
    20
    """
    return (solution[0] for solution in _sweep(as_signal(x), ks, alpha, tau, tol, max_iter))


def _sweep(
    signal: Floats, ks: Iterable[int], alpha: float, tau: float, tol: float, max_iter: int
) -> Iterator[_Solution]:
    """Check the arguments at once, and solve for each K on demand."""
    counts = [as_count("k", k, high=MAX_MODES) for k in ks]
    options = (
        as_number("alpha", alpha, 1e-12, 1e12),
        as_number("tau", tau, 0, 4),  # past 4 the iteration diverges
        as_number("tol", tol, 0),
        as_count("max_iter", max_iter, high=MAX_ITERATIONS),
    )
    if signal.size * max(counts, default=0) > MAX_OUTPUT_VALUES:
        raise InputError(f"The modes would hold over {MAX_OUTPUT_VALUES:,} values. Pass less at a time.")
    rows = signal.reshape(-1, signal.shape[-1])
    peaks = np.abs(rows).max(axis=1)
    peaks[peaks == 0] = 1
    spectra = to_spectra(rows / peaks[:, None])
    return (_solve_rows(spectra, peaks, k, options, signal.shape[:-1]) for k in counts)


def _solve_rows(
    spectra: Floats, peaks: Floats, k: int, options: tuple[float, float, float, int], batch: tuple[int, ...]
) -> _Solution:
    rows, n = spectra.shape
    mode_spectra, centers = np.empty((rows, k, n)), np.empty((rows, k))
    n_iter, converged = np.empty(rows, np.int64), np.empty(rows, np.bool_)
    for row in range(rows):
        n_iter[row], converged[row] = solve(
            spectra[row], peaks[row], *options, mode_spectra[row], centers[row]
        )
    return (
        mode_spectra.reshape(*batch, k, n),
        centers.reshape(*batch, k),
        n_iter.reshape(batch),
        converged.reshape(batch),
    )


def _to_modes(
    signal: Floats, spectra: Floats, centers: Floats, n_iter: NDArray[np.int64], converged: NDArray[np.bool_]
) -> Decomposition:
    modes = to_signals(spectra)
    return Decomposition(modes, signal - modes.sum(axis=-2), centers, n_iter, converged)
