"""The orthonormal DCT-II and its inverse, fast at any length.

The transform becomes a Fourier transform (Makhoul, 1980). Where the length has a large prime factor, that
in turn becomes a convolution with a chirp (Bluestein, 1970). SciPy serves the other lengths.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import fft

from enginediag.arrays import Floats
from enginediag.decompose.fourier import Complexes, Plan, bin_of, factors, plan, transform
from enginediag.jit import kernel

SCIPY_FACTORS = tuple(range(2, 60))  # with these it is as fast as the convolution
SHORTEST = 1000  # samples; below this, the gain would not repay loading the kernels
LONGEST_DIRECT = 100_000  # samples; above this, SciPy is nearly as fast and needs less memory


class _Tables(NamedTuple):
    by_bin: Complexes
    chirp: Complexes  # ones, if there is no convolution
    response: Complexes  # of the convolution; empty if there is none
    fourier: Plan


def to_spectra(signals: Floats) -> Floats:
    """(rows, samples), which it may overwrite."""
    if (tables := _tables(signals.shape[-1])) is None:
        return fft.dct(signals, norm="ortho", overwrite_x=True)
    _forward(signals, *tables)
    return signals


def to_signals(spectra: Floats) -> Floats:
    """(..., modes, bins), which it may overwrite."""
    if (tables := _tables(spectra.shape[-1])) is None:
        return fft.idct(spectra, norm="ortho", overwrite_x=True)
    _inverse(spectra.reshape(-1, *spectra.shape[-2:]), *tables)
    return spectra


@lru_cache(maxsize=2)
def _tables(n: int) -> _Tables | None:
    direct = n <= LONGEST_DIRECT and n % 4 == 0 and factors(n)[1] == 1
    if n < SHORTEST or (not direct and factors(n, SCIPY_FACTORS)[1] == 1):
        return None
    place = np.arange(n, dtype=np.uint64)
    by_bin = np.exp(-0.5j * np.pi / n * place) / np.sqrt(2 * n)
    by_bin[0] *= np.sqrt(2)
    if direct:
        return _Tables(by_bin, np.ones(n, complex), np.zeros(0, complex), plan(n))
    chirp = np.exp(-1j * np.pi / n * (place * place % (2 * n)))
    response = np.zeros(16 * fft.next_fast_len(-(-n // 8), real=True), complex)
    response[:n], response[1 - n :] = chirp.conj(), chirp[:0:-1].conj()
    return _Tables(by_bin * chirp, chirp, fft.fft(response, norm="forward"), plan(len(response)))


@kernel(inline="always")
def _sample(place: int, n: int) -> np.uint64:
    """Even samples come first, then odd ones backwards."""
    return np.uint64(min(2 * place, 2 * (n - place) - 1))


@kernel(fastmath={"contract"})
def _fourier(signal: Complexes, n: int, response: Complexes, fourier: Plan, work: Floats) -> None:
    """Transform the first `n` values. Given a response, convolve with it, which does so but for the chirp."""
    signal[n:] = 0
    transform(signal, fourier, work)
    if len(response):
        places, last = fourier.places, np.uint64(len(response))
        signal[0] = bin_of(work, places[0]) * response[0]
        for j in range(np.uint64(1), last):  # the bins go in backwards, which inverts the transform
            signal[last - j] = bin_of(work, places[j]) * response[j]
        transform(signal, fourier, work)


@kernel(fastmath={"contract"})
def _forward(
    signals: Floats, by_bin: Complexes, chirp: Complexes, response: Complexes, fourier: Plan
) -> None:
    n, places = len(chirp), fourier.places
    packed, work = np.empty(len(places), np.complex128), np.empty(2 * len(places))
    for signal in signals:
        for place in range(n):
            packed[place] = chirp[place] * signal[_sample(place, n)]
        _fourier(packed, n, response, fourier, work)
        for j in range(n):
            signal[j] = 2 * (by_bin[j] * bin_of(work, places[j])).real
        signal[0] /= 2


@kernel(fastmath={"contract"})
def _inverse(
    spectra: Floats, by_bin: Complexes, chirp: Complexes, response: Complexes, fourier: Plan
) -> None:
    """Two modes go through as one complex signal. Windows never share one, as their units may differ."""
    n, places = len(chirp), fourier.places
    packed, work = np.empty(len(places), np.complex128), np.empty(2 * len(places))
    for modes in spectra:
        for mode in range(0, len(modes), 2):
            a, b = modes[mode], modes[min(mode + 1, len(modes) - 1)]
            packed[0] = by_bin[0] * complex(a[0], b[0])
            for j in range(np.uint64(1), np.uint64(n)):
                mirror = np.uint64(n) - j
                packed[j] = by_bin[j] * complex(a[j] - b[mirror], b[j] + a[mirror])
            _fourier(packed, n, response, fourier, work)
            for place in range(n):
                value = bin_of(work, places[place])
                if len(response):
                    value *= chirp[place]
                a[_sample(place, n)], b[_sample(place, n)] = value.real, value.imag
