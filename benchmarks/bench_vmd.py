"""VMD against vmdpy and its two faster ports, at equal iterations, on simulated signals."""

from collections.abc import Callable, Iterator
from functools import partial

import fast_vmdpy
import numpy as np
import vmdpy
import vmdrs_py
from numpy.typing import NDArray
from scipy import signal
from timing import Case, print_table

from enginediag.decompose.vmd import sweep_spectra, vmd

MODES = 8
ALPHA = 2000.0
ITERATIONS = 499  # what the peers compute when they never converge
HISTORY_LIMIT = 10_000  # samples; vmdpy keeps every iterate, which takes 1.4 GB at this length


def resonant_noise(*shape: int) -> NDArray[np.float64]:
    """Noise through resonances. Like an engine's sound it draws the modes together, which costs us most."""
    noise = np.random.default_rng(0).standard_normal(shape)
    return sum(signal.lfilter(*signal.iirpeak(peak, 4), noise) for peak in (0.01, 0.04, 0.09, 0.2, 0.45))


def peers(x: NDArray[np.float64]) -> dict[str, Callable[[], object]]:
    functions = {"fast-vmdpy": fast_vmdpy.VMD}
    if len(x) <= HISTORY_LIMIT:
        functions |= {"vmdrs-py": vmdrs_py.VMD, "vmdpy": vmdpy.VMD}
    return {name: partial(function, x, ALPHA, 0.0, MODES, 0, 1, 0.0) for name, function in functions.items()}


def cases(quick: bool) -> Iterator[Case]:
    peers(resonant_noise(16))["fast-vmdpy"]()  # compiles
    for n in (1009, 10_000) if quick else (16, 1009, 10_000, 10_007, 100_000):
        x = resonant_noise(n)
        ours = partial(vmd, x, MODES, alpha=ALPHA, tol=0, max_iter=ITERATIONS)
        yield Case(f"VMD, K = {MODES}, {ITERATIONS} iterations", f"{n:,} samples", ours, peers(x))
    for n in (10_000,) if quick else (5000, 10_000, 25_600):
        windows = resonant_noise(16, n)
        yield Case("VMD sweep, K = 2 to 9", f"16 windows of {n:,} samples", partial(sweep, windows))


def sweep(windows: NDArray[np.float64]) -> None:
    for _ in sweep_spectra(windows, range(2, 10)):
        pass


if __name__ == "__main__":
    print_table(cases(quick=False))
