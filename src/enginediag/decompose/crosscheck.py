"""Compares our decompositions with vmdpy's and EMD-signal's on the user's own windows."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from enginediag.arrays import Floats
from enginediag.checks import as_count, as_signal
from enginediag.decompose.emd import emd
from enginediag.decompose.vmd import vmd
from enginediag.settings.bounds import MAX_MODES
from enginediag.settings.features import SiftingSettings, VmdSettings

MAX_VMD_ERROR = 1e-3
MIN_EMD_CORRELATION = 0.99
EMD_MODES = 4  # slower modes have so few extrema that the handling of the ends decides them
MAX_WINDOWS = 4
MIN_SAMPLES = 32
_VMDPY_UPDATES = 498  # at tol=0 it runs 499 times and returns the last iterate but one
_VMDPY_VALUES = 24_000  # it keeps every iterate, at 16 kB for each sample of each mode and of the multiplier
_EMD_SIFTED_SAMPLES = 500_000


@dataclass(frozen=True)
class _Comparison:
    method: str
    reference: str
    measure: str
    samples: int
    ours: Callable[[Floats], Floats]
    theirs: Callable[[Floats], Floats]
    score: Callable[[Floats, Floats], float]
    worst: Callable[[list[float]], float]
    passes: Callable[[float], bool]


def crosscheck(
    windows: ArrayLike, k: int, vmd_settings: VmdSettings, sifting_settings: SiftingSettings
) -> list[dict[str, Any]]:
    """A row each for VMD and EMD: the worst agreement with the reference package, and both CPU times.

    Both sides run equal iterations or sifts on the first few of `windows`, cropped to what the reference
    can afford. Silent and very short windows show nothing, so a method left with none gets no row.

    >>> noise = np.random.default_rng(0).normal(size=(1, 200))
    >>> [(row["method"], row["agrees"]) for row in crosscheck(noise, 2, VmdSettings(), SiftingSettings())]
    [('vmd', True), ('emd', True)]
    """
    signal, k = as_signal(windows), as_count("k", k, high=MAX_MODES)
    rows = []
    for comparison in (_against_vmdpy(k, vmd_settings), _against_emd_signal(sifting_settings)):
        samples = min(signal.shape[-1], comparison.samples) // 2 * 2  # vmdpy would drop an odd sample
        cropped = signal.reshape(-1, signal.shape[-1])[:, :samples]
        if samples >= MIN_SAMPLES and len(usable := cropped[np.ptp(cropped, axis=1) > 0][:MAX_WINDOWS]):
            # The references' thresholds are absolute, so they need a signal of about unit size.
            rows.append(_compare(comparison, usable / np.ptp(usable, axis=1, keepdims=True)))
    return rows


def _compare(comparison: _Comparison, windows: Floats) -> dict[str, Any]:
    comparison.ours(windows[0])  # compiles, or loads the compiled code
    ours, ours_s = _timed(comparison.ours, windows)
    theirs, reference_s = _timed(comparison.theirs, windows)
    agreement = float(comparison.worst(list(map(comparison.score, ours, theirs))))
    return {
        "method": comparison.method,
        "reference": comparison.reference,
        "windows": len(windows),
        "samples": windows.shape[1],
        "measure": comparison.measure,
        "agreement": agreement,
        "agrees": comparison.passes(agreement),
        "ours_s": ours_s,
        "reference_s": reference_s,
        "speed_ratio": reference_s / ours_s,
    }


def _timed(decompose: Callable[[Floats], Floats], windows: Floats) -> tuple[list[Floats], float]:
    start = time.process_time()
    modes = [decompose(window) for window in windows]
    return modes, max(time.process_time() - start, time.get_clock_info("process_time").resolution)


def _against_vmdpy(k: int, settings: VmdSettings) -> _Comparison:
    from vmdpy import VMD

    def theirs(x: Floats) -> Floats:
        modes, _, centers = VMD(x, settings.alpha, settings.tau, k, DC=0, init=1, tol=0)
        return modes[np.argsort(centers[-1])]

    return _Comparison(
        method="vmd",
        reference="vmdpy",
        measure=f"largest relative error of a mode (at most {MAX_VMD_ERROR:g} agrees)",
        samples=_VMDPY_VALUES // (k + 1),
        ours=lambda x: (
            vmd(x, k, alpha=settings.alpha, tau=settings.tau, tol=0, max_iter=_VMDPY_UPDATES).modes
        ),
        theirs=theirs,
        score=_largest_error,
        worst=np.max,
        passes=lambda error: error <= MAX_VMD_ERROR,
    )


def _against_emd_signal(settings: SiftingSettings) -> _Comparison:
    from PyEMD import EMD

    def theirs(x: Floats) -> Floats:
        # Its own early stops are off, so that both sides look for as many modes.
        reference = EMD(
            FIXE=settings.sifts, MAX_ITERATION=settings.sifts + 1, range_thr=1e-9, total_power_thr=0
        )
        reference.emd(x, max_imf=settings.modes)
        found = reference.get_imfs_and_residue()[0]
        return np.pad(found, ((0, settings.modes - len(found)), (0, 0)))

    return _Comparison(
        method="emd",
        reference="EMD-signal",
        measure=f"lowest correlation among the first {min(EMD_MODES, settings.modes)} modes"
        f" (at least {MIN_EMD_CORRELATION:g} agrees)",
        samples=_EMD_SIFTED_SAMPLES // max(settings.sifts, SiftingSettings.sifts),
        ours=lambda x: emd(x, settings.modes, sifts=settings.sifts).modes,
        theirs=theirs,
        score=_lowest_correlation,
        worst=np.min,
        passes=lambda correlation: correlation >= MIN_EMD_CORRELATION,
    )


def _largest_error(ours: Floats, theirs: Floats) -> float:
    """The Nyquist bin is left out, because vmdpy puts a stray value there."""
    difference = np.fft.irfft(np.fft.rfft(ours - theirs)[:, :-1], ours.shape[1])
    return np.max(np.linalg.norm(difference, axis=1) / np.linalg.norm(theirs, axis=1))


def _lowest_correlation(ours: Floats, theirs: Floats) -> float:
    """A mode that only one side finds scores 0, and one that neither finds scores 1."""
    return min(
        np.corrcoef(one, other)[0, 1] if one.any() and other.any() else float(one.any() == other.any())
        for one, other in zip(ours[:EMD_MODES], theirs[:EMD_MODES], strict=True)
    )
