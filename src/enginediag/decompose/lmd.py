"""Local mean decomposition."""

import numpy as np
from numba import uint64
from numpy.typing import ArrayLike

from enginediag.arrays import Floats
from enginediag.decompose.result import Decomposition
from enginediag.decompose.sifting import MIN_EXTREMA, NEGLIGIBLE, find_extrema
from enginediag.decompose.sifting_batch import checked, decompose_each, round_to_grid
from enginediag.jit import kernel
from enginediag.settings.features import SiftingSettings

FLAT_ENVELOPE = 0.01  # a carrier is purely frequency-modulated once its envelope is this close to 1
_FLOOR = 1e-6  # no envelope falls below this share of its peak, since the carrier is divided by it


def lmd(x: ArrayLike, k: int, *, sifts: int = SiftingSettings.sifts) -> Decomposition:
    """The first `k` product functions of `x`, fastest first (Smith, 2005).

    Each is an envelope times a frequency-modulated carrier. It is refined until the carrier's own envelope
    is within 1% of flat, stops getting flatter, or has been sifted `sifts` times. `converged` says that
    all became flat, and `n_iter` counts their sifts. Product functions that the signal lacks are zero.

    >>> t = np.arange(2000)
    >>> x = np.sin(2 * np.pi * 0.05 * t) + np.sin(2 * np.pi * 0.01 * t)
    >>> lmd(x, 2).center_frequencies.round(2)
    array([0.05, 0.01])
    """
    signal, k, sifts = checked(x, k, sifts)
    n = signal.shape[-1]
    times, values, carrier, envelope = np.empty((4, n))
    stages = np.empty((4, 2, 3 * n + 16))

    def product_functions(_: int, remainder: Floats, modes: Floats) -> tuple[int, bool]:
        done, converged = 0, True
        for mode in modes:
            carrier[:], envelope[:], unevenness = remainder, 1, np.inf
            for sift in range(sifts):
                count = find_extrema(carrier, times, values)
                if sift == 0 and (count < MIN_EXTREMA or np.ptp(values[:count]) <= NEGLIGIBLE):
                    return done, converged
                if count < MIN_EXTREMA:
                    break
                means, sizes, latest = _local_means(carrier, envelope, times[:count], values[:count], stages)
                if latest >= unevenness:
                    break
                _demodulate(carrier, envelope, means, sizes)
                done += 1
                if sift:  # the first envelope is the signal's own, and need not be near 1
                    unevenness = latest
                if unevenness <= FLAT_ENVELOPE:
                    break
            converged &= unevenness <= FLAT_ENVELOPE
            remainder -= np.multiply(carrier, envelope, out=mode)
            round_to_grid(remainder)  # or rounding errors on its level stretches would pass for extrema
        return done, converged

    return decompose_each(signal, k, product_functions)


@kernel(fastmath=False)
def _half_waves(
    x: Floats, envelope: Floats, times: Floats, values: Floats, lead: int, means: Floats, sizes: Floats
) -> float:
    """Spreads each half-wave's mean and magnitude over its samples, and returns the largest magnitude.

    Means are in the signal's scale, not the carrier's: smoothing would otherwise carry a quiet stretch's
    large mean into a loud one, and the product function would outgrow the signal. The outer half-waves
    run `lead` samples past the ends, and repeat their neighbours unless the end sample swings further.
    """
    count, start, peak, last_mean, last_size = times.size, uint64(0), 0.0, 0.0, 0.0
    for wave in range(count + 1):
        if 0 < wave < count:
            one, other = values[wave - 1], values[wave]
        else:
            one, other, edge = (values[0], values[1], x[0]) if wave == 0 else (values[-1], values[-2], x[-1])
            other = min(other, edge) if one > other else max(other, edge)
        mean, size = 0.5 * (one + other), 0.5 * abs(one - other)
        mean *= min(envelope[int(times[max(wave - 1, 0)])], envelope[int(times[min(wave, count - 1)])])
        end = uint64(lead + (int(times[wave]) if wave < count else x.size + lead))
        for block in range(start, end, uint64(4)):  # the next half-wave overwrites any excess
            for i in range(4):
                means[block + uint64(i)], sizes[block + uint64(i)] = mean, size
        if wave:  # an extremum belongs to both its half-waves, or the result would lag
            means[start], sizes[start] = 0.5 * (mean + last_mean), 0.5 * (size + last_size)
        start, peak, last_mean, last_size = end, max(peak, size), mean, size
    return peak


@kernel(fastmath=False)
def _moving_sums(stages: Floats, width: int, length: int) -> None:
    """Three moving sums in a row, of two signals that start level. One loop lets all six overlap."""
    for stage in range(1, 4):
        for row in range(2):
            stages[stage, row, :width] = stages[stage - 1, row, 0] * width
    mean1, mean2, mean3 = stages[1, 0, 0], stages[2, 0, 0], stages[3, 0, 0]
    size1, size2, size3 = stages[1, 1, 0], stages[2, 1, 0], stages[3, 1, 0]
    for old in range(length - width):
        new = uint64(old + width)
        mean1 += stages[0, 0, new] - stages[0, 0, old]
        size1 += stages[0, 1, new] - stages[0, 1, old]
        mean2 += mean1 - stages[1, 0, old]
        size2 += size1 - stages[1, 1, old]
        mean3 += mean2 - stages[2, 0, old]
        size3 += size2 - stages[2, 1, old]
        stages[1, 0, new], stages[2, 0, new], stages[3, 0, new] = mean1, mean2, mean3
        stages[1, 1, new], stages[2, 1, new], stages[3, 1, new] = size1, size2, size3


@kernel(fastmath={"reassoc"})  # its callees opt out, or they would inherit this
def _local_means(
    x: Floats, envelope: Floats, times: Floats, values: Floats, stages: Floats
) -> tuple[Floats, Floats, float]:
    """The smoothed local means and magnitudes, and the magnitudes' root-mean-square distance from 1.

    The moving average spans a third of the longest half-wave, so three passes leave no step flat. It
    spans at least the mean half-wave, or the steps would leave a ripple that passes for the next mode.
    """
    longest = 0
    for i in range(times.size - 1):
        longest = max(longest, int(times[i + 1] - times[i]))
    width = max(3, longest // 3, round((times[-1] - times[0]) / (times.size - 1))) | 1
    lead = 3 * (width // 2)
    floor = _FLOOR * _half_waves(x, envelope, times, values, lead, stages[0, 0], stages[0, 1])
    _moving_sums(stages, width, x.size + 2 * lead)
    means, sizes = stages[3, 0][2 * lead :], stages[3, 1][2 * lead :]
    weight, squares = 1 / float(width) ** 3, 0.0
    for i in range(x.size):
        means[i], sizes[i] = means[i] * weight, max(sizes[i] * weight, floor)
        squares += (sizes[i] - 1) ** 2
    return means, sizes, np.sqrt(squares / x.size)


@kernel()
def _demodulate(carrier: Floats, envelope: Floats, means: Floats, sizes: Floats) -> None:
    for i in range(carrier.size):
        carrier[i] = (carrier[i] - means[i] / envelope[i]) / sizes[i]
        envelope[i] *= sizes[i]
