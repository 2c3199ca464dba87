"""A fast Fourier transform for kernels, at lengths that are four times a product of RADICES.

Each step splits a transform into shorter ones, in place. The first makes four and puts them in the lanes
of a vector, so that every later step does the four at once.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from enginediag.arrays import Floats, Indices
from enginediag.jit import kernel
from enginediag.vectors import DOUBLES as LANES
from enginediag.vectors import doubles, load, store

Complexes = NDArray[np.complex128]

RADICES = (4, 2, 3, 5, 7, 11, 13)
_LARGEST = max(RADICES)
_QUARTER_TURNS = np.array([[1.0, 0, -1, 0], [0, -1, 0, 1]])  # real and imaginary parts
_HALF_TURNS = np.array([1.0, -1, 1, -1])

_inlined = kernel(forceinline=True)


class Plan(NamedTuple):
    radices: Indices  # of the steps after the first
    first_twiddles: Floats  # (length / 4, real and imaginary, lanes), as is the work array
    roots: Complexes  # of unity, length / 4 of them
    places: NDArray[np.uint64]  # where each bin's real part ends up in the flat work array


def factors(n: int, candidates: tuple[int, ...] = RADICES) -> tuple[list[int], int]:
    """The candidates that divide `n`, and what they leave."""
    found = []
    for factor in candidates:
        while n % factor == 0:
            found.append(factor)
            n //= factor
    return found, n


def plan(length: int) -> Plan:
    quarter = length // LANES
    radices = factors(quarter)[0]
    twiddles = np.exp(-2j * np.pi / length * np.outer(np.arange(quarter), range(LANES)))
    places = 2 * LANES * np.arange(quarter).reshape(radices).T.reshape(-1, 1) + np.arange(LANES)
    return Plan(
        np.array(radices),
        np.stack([twiddles.real, twiddles.imag], axis=1),
        np.exp(-2j * np.pi / quarter * np.arange(quarter)),
        places.ravel().astype(np.uint64),
    )


@_inlined
def _get(array: Floats, row: int) -> Any:
    """Four complex numbers, as a vector of real parts and a vector of imaginary parts."""
    return load(array, 2 * LANES * row), load(array, 2 * LANES * row + LANES)


@_inlined
def _put(array: Floats, row: int, value: Any) -> None:
    store(array, 2 * LANES * row, value[0])
    store(array, 2 * LANES * row + LANES, value[1])


@kernel()
def _times(a: Any, real: Any, imaginary: Any) -> Any:
    return a[0] * real - a[1] * imaginary, a[0] * imaginary + a[1] * real


@kernel()
def _plus_minus(a: Any, b: Any) -> Any:
    return (a[0] + b[0], a[1] + b[1]), (a[0] - b[0], a[1] - b[1])


@kernel()
def _minus_plus_i(a: Any, b: Any) -> Any:
    """a - ib and a + ib."""
    return (a[0] + b[1], a[1] - b[0]), (a[0] - b[1], a[1] + b[0])


@_inlined
def _put_turned(work: Floats, row: int, value: Any, roots: Complexes, turns: int) -> None:
    root = roots[np.uint64(turns)]
    _put(work, row, _times(value, doubles(root.real), doubles(root.imag)))


@_inlined
def _step(work: Floats, radix: int, part: int, roots: Complexes, pairs: Floats) -> None:
    """Split every block of `radix * part` rows into `radix` blocks."""
    blocks = len(work) // (radix * part)
    turns = np.empty((_LARGEST, _LARGEST), np.complex128)
    for p in range(radix):
        for q in range(radix):
            turns[p, q] = roots[p * q % radix * blocks * part]
    for block in range(blocks):
        for i in range(part):
            at, turn = block * radix * part + i, i * blocks
            first = _get(work, at)
            if radix == 2:
                first, second = _plus_minus(first, _get(work, at + part))
                _put_turned(work, at + part, second, roots, turn)
            elif radix == 4:
                plus, minus = _plus_minus(first, _get(work, at + 2 * part))
                odd_plus, odd_minus = _plus_minus(_get(work, at + part), _get(work, at + 3 * part))
                first, third = _plus_minus(plus, odd_plus)
                second, fourth = _minus_plus_i(minus, odd_minus)
                _put_turned(work, at + part, second, roots, turn)
                _put_turned(work, at + 2 * part, third, roots, 2 * turn)
                _put_turned(work, at + 3 * part, fourth, roots, 3 * turn)
            else:
                start = first
                for p in range(1, (radix + 1) // 2):
                    plus, minus = _plus_minus(_get(work, at + p * part), _get(work, at + (radix - p) * part))
                    _put(pairs, 2 * p, plus)
                    _put(pairs, 2 * p + 1, minus)
                    first = _plus_minus(first, plus)[0]
                for q in range(1, (radix + 1) // 2):
                    even, odd = start, (doubles(0), doubles(0))
                    for p in range(1, (radix + 1) // 2):
                        plus, minus, root = _get(pairs, 2 * p), _get(pairs, 2 * p + 1), turns[p, q]
                        even = even[0] + plus[0] * root.real, even[1] + plus[1] * root.real
                        odd = odd[0] - minus[0] * root.imag, odd[1] - minus[1] * root.imag
                    low, high = _minus_plus_i(even, odd)
                    _put_turned(work, at + q * part, low, roots, q * turn)
                    _put_turned(work, at + (radix - q) * part, high, roots, (radix - q) * turn)
            _put(work, at, first)


@kernel()
def transform(signal: Complexes, planned: Plan, work: Floats) -> None:
    """Leave the spectrum in `work`, a flat array of twice the length, for `bin_of` to read."""
    radices, first_twiddles, roots, _ = planned
    part, pairs = len(roots), np.empty((_LARGEST + 1, 2, LANES))
    rows = work.reshape(part, 2, LANES)
    turns, signs = (load(_QUARTER_TURNS, 0), load(_QUARTER_TURNS, LANES)), load(_HALF_TURNS, 0)
    for i in range(part):
        a, b = signal[i], signal[np.uint64(i + part)]
        c, d = signal[np.uint64(i + 2 * part)], signal[np.uint64(i + 3 * part)]
        real, imaginary = _times(turns, b.real + signs * d.real, b.imag + signs * d.imag)
        real, imaginary = real + (a.real + signs * c.real), imaginary + (a.imag + signs * c.imag)
        _put(rows, i, _times(_get(first_twiddles, i), real, imaginary))
    for radix in radices:
        part //= radix
        if radix == 4:  # a radix that is known when compiling unrolls its loops
            _step(rows, np.int64(4), part, roots, pairs)
        elif radix == 3:
            _step(rows, np.int64(3), part, roots, pairs)
        elif radix == 5:
            _step(rows, np.int64(5), part, roots, pairs)
        elif radix == 11:
            _step(rows, np.int64(11), part, roots, pairs)
        else:
            _step(rows, radix, part, roots, pairs)


@_inlined
def bin_of(work: Floats, place: np.uint64) -> complex:
    return complex(work[place], work[place + np.uint64(LANES)])
