"""A signal's values between its samples, free of aliases however unevenly they are asked for."""

import numpy as np

from enginediag.arrays import Floats
from enginediag.jit import kernel

CROSSINGS, FINENESS = 24, 512  # of the sinc on each side, and table entries between two
CUTOFF = 0.9  # of the new Nyquist frequency. Flat to 0.8 of it, and 75 dB down from 1
_PLACES = np.arange(CROSSINGS * FINENESS + 1) / FINENESS
_SINC = np.r_[np.sinc(_PLACES) * np.kaiser(2 * len(_PLACES) - 1, 8)[-len(_PLACES) :], 0]
_SLOPES = np.diff(_SINC)


@kernel(fastmath=True)
def _filtered(x: Floats, places: Floats, steps: Floats, sinc: Floats, slopes: Floats) -> Floats:
    values = np.empty(len(places))
    for number, place in enumerate(places):
        stretch = max(steps[number] / CUTOFF, 1.0)
        reach, scale = CROSSINGS * stretch, FINENESS / stretch
        total = weights = 0.0
        first = int(max(np.ceil(place - reach), 0))
        near = x[first : int(place + reach) + 1]
        for sample in range(len(near)):
            entry = abs(sample + (first - place)) * scale
            below = np.uint32(entry)  # unsigned, so that no check for a negative index slows the loop
            weight = sinc[below] + (entry - below) * slopes[below]
            total += weight * near[sample]
            weights += weight
        values[number] = total / weights
    return values


def values_at(x: Floats, places: Floats) -> Floats:
    """`places` are two or more, ascending, in samples, and within the signal."""
    return _filtered(x, places, np.gradient(places), _SINC, _SLOPES)
