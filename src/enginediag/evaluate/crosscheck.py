"""Compares our VMD, EMD and MFCC with those of vmdpy, EMD-signal and librosa, on the user's own windows."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy  # its subpackages load on first use
from numpy.typing import ArrayLike

from enginediag.arrays import Floats
from enginediag.checks import as_count, as_signal
from enginediag.decompose.emd import emd
from enginediag.decompose.vmd import vmd
from enginediag.features.cepstral import mel
from enginediag.settings.bounds import MAX_MODES
from enginediag.settings.features import CepstraSettings, SiftingSettings, VmdSettings
from enginediag.signals.take import Signal
from enginediag.signals.windows import Batch, Spans, cut_by_time

MAX_VMD_ERROR = 1e-3
MIN_EMD_CORRELATION = 0.99
MAX_MFCC_ERROR = 1e-4  # ours are single-precision logarithms
EMD_MODES = 4  # slower modes have so few extrema that the handling of the ends decides them
MAX_WINDOWS = 4
MIN_SAMPLES = 32
_VMDPY_TOLERANCE = 1e-7  # that of its own examples
_VMDPY_VALUES = 24_000  # it keeps every iterate, at 16 kB for each sample of each mode and of the multiplier
_EMD_SIFTED_SAMPLES = 500_000


@dataclass(frozen=True)
class _Comparison:
    method: str
    reference: str
    measure: str
    theirs: Callable[[Any], tuple[Floats, dict[str, Any]]]  # also the options that make ours do equal work
    ours: Callable[..., Any]
    score: Callable[[Floats, Floats], float]
    worst: Callable[[list[float]], float]
    passes: Callable[[float], bool]


def first_windows(signals: Sequence[Signal], window_s: float) -> list[Batch]:
    """A batch of one window for each signal that has one which is not constant."""
    spans = [cut_by_time(signal.outline, window_s) for signal in signals]
    batches = [
        Batch(signal, Spans(own.numbers[:1], own.length)) for signal, own in zip(signals, spans, strict=True)
    ]
    return [batch for batch in batches if batch.windows.any()]


def check_decompositions(
    windows: ArrayLike, k: int, vmd_settings: VmdSettings, sifting_settings: SiftingSettings
) -> list[dict[str, Any]]:
    """A row each for VMD and EMD: the worst agreement with the reference package, and both CPU times.

    Both sides run equal iterations or sifts on the first few of `windows`, cropped to what the reference
    can afford. Silent and very short windows show nothing, so a method left with none gets no row.

    >>> noise = np.random.default_rng(0).normal(size=(1, 200))
    >>> rows = check_decompositions(noise, 2, VmdSettings(), SiftingSettings())
    >>> [(row["method"], row["agrees"]) for row in rows]
    [('vmd', True), ('emd', True)]
    """
    signal, k = as_signal(windows), as_count("k", k, high=MAX_MODES)
    rows = []
    sifts = max(sifting_settings.sifts, SiftingSettings.sifts)
    for comparison, affordable in (
        (_against_vmdpy(k, vmd_settings), _VMDPY_VALUES // (k + 1)),
        (_against_emd_signal(sifting_settings), _EMD_SIFTED_SAMPLES // sifts),
    ):
        samples = min(signal.shape[-1], affordable) // 2 * 2  # vmdpy would drop an odd sample
        cropped = signal.reshape(-1, signal.shape[-1])[:, :samples]
        if samples >= MIN_SAMPLES and len(usable := cropped[np.ptp(cropped, axis=1) > 0][:MAX_WINDOWS]):
            # The references' thresholds are absolute, so they need a signal of about unit size.
            rows.append(_compare(comparison, list(usable / np.ptp(usable, axis=1, keepdims=True)), samples))
    return rows


def check_mfcc(batches: Sequence[Batch], settings: CepstraSettings) -> list[dict[str, Any]]:
    """A like row for MFCC, or none without a batch. Each batch is one whole window of `settings.window_s`."""
    if not batches:
        return []
    comparison = _against_librosa(settings)
    comparison.theirs(batches[0])  # librosa loads on first use
    return [_compare(comparison, batches, batches[0].spans.length)]


def _compare(comparison: _Comparison, windows: Sequence[Any], samples: int) -> dict[str, Any]:
    found, reference_s = _timed(lambda: [comparison.theirs(window) for window in windows])
    theirs, options = zip(*found, strict=True)
    comparison.ours(windows[0], **options[0])  # compiles, or loads the compiled code
    ours, ours_s = _timed(
        lambda: [comparison.ours(x, **own) for x, own in zip(windows, options, strict=True)]
    )
    agreement = float(comparison.worst(list(map(comparison.score, ours, theirs))))
    return {
        "method": comparison.method,
        "reference": comparison.reference,
        "windows": len(windows),
        "samples": samples,
        "measure": comparison.measure,
        "agreement": agreement,
        "agrees": comparison.passes(agreement),
        "ours_s": ours_s,
        "reference_s": reference_s,
        "speed_ratio": reference_s / ours_s,
    }


def _timed(compute: Callable[[], list[Any]]) -> tuple[list[Any], float]:
    start = time.process_time()
    results = compute()
    return results, max(time.process_time() - start, time.get_clock_info("process_time").resolution)


def _against_vmdpy(k: int, settings: VmdSettings) -> _Comparison:
    from vmdpy import VMD

    def theirs(x: Floats) -> tuple[Floats, dict[str, Any]]:
        modes, _, centers = VMD(x, settings.alpha, settings.tau, k, DC=0, init=1, tol=_VMDPY_TOLERANCE)
        # `centers` holds the start and each update, up to the one whose modes it returns.
        return modes[np.argsort(centers[-1])], {"max_iter": len(centers) - 1}

    return _Comparison(
        method="vmd",
        reference="vmdpy",
        measure=f"largest relative error of a mode (at most {MAX_VMD_ERROR:g} agrees)",
        theirs=theirs,
        ours=lambda x, max_iter: (
            vmd(x, k, alpha=settings.alpha, tau=settings.tau, tol=0, max_iter=max_iter).modes
        ),
        score=_largest_error,
        worst=np.max,
        passes=lambda error: error <= MAX_VMD_ERROR,
    )


def _against_emd_signal(settings: SiftingSettings) -> _Comparison:
    from PyEMD import EMD

    def theirs(x: Floats) -> tuple[Floats, dict[str, Any]]:
        # Its own early stops are off, so that both sides look for as many modes.
        reference = EMD(
            FIXE=settings.sifts, MAX_ITERATION=settings.sifts + 1, range_thr=1e-9, total_power_thr=0
        )
        reference.emd(x, max_imf=settings.modes)
        found = reference.get_imfs_and_residue()[0]
        return np.pad(found, ((0, settings.modes - len(found)), (0, 0))), {}

    return _Comparison(
        method="emd",
        reference="EMD-signal",
        measure=f"lowest correlation among the first {min(EMD_MODES, settings.modes)} modes"
        f" (at least {MIN_EMD_CORRELATION:g} agrees)",
        theirs=theirs,
        ours=lambda x: emd(x, settings.modes, sifts=settings.sifts).modes,
        score=_lowest_correlation,
        worst=np.min,
        passes=lambda correlation: correlation >= MIN_EMD_CORRELATION,
    )


def _against_librosa(settings: CepstraSettings) -> _Comparison:
    import librosa

    def theirs(batch: Batch) -> tuple[Floats, dict[str, Any]]:
        """The steps of `librosa.feature.mfcc`, whose module takes 16 s to compile in a new install."""
        (x,), rate = batch.windows, batch.sample_rate
        emphasised = x - settings.pre_emphasis * np.append(x[0], x[:-1])
        # librosa hops by whole samples and we by seconds, so it gets the frames ready cut.
        length = round(settings.frame_s * rate)
        starts = np.rint(np.arange(mel.frame_count(settings)) * settings.hop_s * rate).astype(int)
        frames = emphasised[np.minimum(starts, len(x) - length)[:, None] + np.arange(length)]
        n_fft = scipy.fft.next_fast_len(length, real=True)
        padded = librosa.util.pad_center(frames, size=n_fft)
        spectra = librosa.stft(padded, n_fft=n_fft, win_length=length, window=np.hamming, center=False)
        bank = librosa.filters.mel(sr=rate, n_fft=n_fft, n_mels=settings.filters, htk=True, dtype=float)
        outputs = np.abs(spectra[..., 0]) @ bank.T * rate / n_fft
        return scipy.fft.dct(np.log(np.maximum(outputs, mel.LOG_FLOOR * np.abs(x).max())), norm="ortho"), {}

    return _Comparison(
        method="mfcc",
        reference="librosa",
        measure=f"largest error of a coefficient (at most {MAX_MFCC_ERROR:g} agrees)",
        theirs=theirs,
        ours=lambda batch: mel.cepstrum(mel.log_mel(batch.windows, batch, settings))[0],
        score=lambda ours, theirs: np.abs(ours - theirs).max(),
        worst=np.max,
        passes=lambda error: error <= MAX_MFCC_ERROR,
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
