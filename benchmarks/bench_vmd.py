"""VMD against vmdpy and its two faster ports, at equal iterations.

python benchmarks/bench_vmd.py [DATA], where DATA holds engine/, bearing/ and motor/ with their manifests.
Without it, every signal is simulated.
"""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import fast_vmdpy
import numpy as np
import vmdpy
import vmdrs_py
from real_windows import read_windows, spread_over
from scipy import signal
from timing import Case, print_table

from enginediag.arrays import Floats
from enginediag.decompose.vmd import sweep_spectra, vmd
from enginediag.settings.features import CepstraSettings, ScalogramSettings

MODES = 8
ALPHA = 2000.0
ITERATIONS = 499  # what the peers compute when they never converge
HISTORY_LIMIT = 10_000  # samples; vmdpy keeps every iterate, which takes 1.4 GB at this length
REAL_WINDOWS = 3
SAMPLE_RATES = {"engine": 44_000, "bearing": 51_200, "motor": 16_000}
OTHER_LENGTHS = (5000, 5003, 6151, 8186, 10_007, 22_003)  # all but the first are primes, or twice one


def resonant_noise(*shape: int) -> Floats:
    """Noise through resonances, which draws the modes together as an engine's sound does."""
    noise = np.random.default_rng(0).standard_normal(shape)
    return sum(signal.lfilter(*signal.iirpeak(peak, 4), noise) for peak in (0.01, 0.04, 0.09, 0.2, 0.45))


def case(size: str, windows: Floats, all_peers: bool = False) -> Case:
    """Each side takes one window at a time."""

    def each(function, *arguments, **options):
        def run():
            for x in windows:
                function(x, *arguments, **options)

        return run

    peers = {"fast-vmdpy": fast_vmdpy.VMD}
    if all_peers:
        peers |= {"vmdrs-py": vmdrs_py.VMD, "vmdpy": vmdpy.VMD}
    return Case(
        f"VMD, K = {MODES}, {ITERATIONS} iterations",
        size,
        each(vmd, MODES, alpha=ALPHA, tol=0, max_iter=ITERATIONS),
        {name: each(function, ALPHA, 0.0, MODES, 0, 1, 0.0) for name, function in peers.items()},
    )


def real_cases(data: Path) -> Iterator[Case]:
    """The windows of both methods, and other lengths cut from `engine`. Only the fastest peer runs."""
    windows = (CepstraSettings.window_s, ScalogramSettings.window_s)
    lengths = [(name, round(seconds * rate)) for name, rate in SAMPLE_RATES.items() for seconds in windows]
    for name, n in lengths + [("engine", n) for n in OTHER_LENGTHS]:
        every = read_windows(data / name / "recordings.csv", n)
        yield case(f"`{name}`, {REAL_WINDOWS} windows of {n:,} samples", spread_over(every, REAL_WINDOWS))


def cases(quick: bool, data: Path | None = None) -> Iterator[Case]:
    case("", resonant_noise(1, 16)).peers["fast-vmdpy"]()  # compiles
    if data:
        yield from real_cases(data)
    for n in (1009, 10_000) if quick else (16, 1009, 10_000, 10_007, 100_000):
        yield case(f"simulated, {n:,} samples", resonant_noise(1, n), all_peers=n <= HISTORY_LIMIT)
    for n in (10_000,) if quick else (5000, 10_000, 25_600):
        size = f"simulated, 16 windows of {n:,} samples"
        yield Case("VMD sweep, K = 2 to 9", size, partial(sweep, resonant_noise(16, n)))


def sweep(windows: Floats) -> None:
    for _ in sweep_spectra(windows, range(2, 10)):
        pass


if __name__ == "__main__":
    print_table(cases(False, *map(Path, sys.argv[1:])))
