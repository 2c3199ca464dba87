"""Dispersion entropy against EntropyHub, and finished scalograms against ssqueezepy's transform alone."""

import os
from collections.abc import Iterator
from functools import partial

import numpy as np
import ssqueezepy
from EntropyHub import DispEn
from timing import Case, print_table

from enginediag.features.scalogram.entropy import dispersion_entropy
from enginediag.features.scalogram.morse import scalogram

# The default scales, in ssqueezepy's terms: the wavelet's peak over each scale's, in radians per sample.
SCALES = (20 / 3) ** (1 / 3) / (2 * np.pi * 0.45) * 2 ** (np.arange(86) / 10)


def cases(quick: bool) -> Iterator[Case]:
    os.environ["SSQ_PARALLEL"] = "0"  # one core each
    lengths = (5000,) if quick else (101, 1009, 5000, 5003, 12_800, 50_000)
    signals = {f"{n:,} samples": np.random.default_rng(0).standard_normal(n) for n in lengths}
    for size, x in signals.items():
        peer = partial(DispEn, x, m=2, tau=1, c=8, Typex="ncdf")
        yield Case("Dispersion entropy", size, partial(dispersion_entropy, x), {"EntropyHub": peer})
    for size, x in signals.items():
        wavelet = ssqueezepy.Wavelet(("gmw", {"gamma": 3, "beta": 20, "norm": "bandpass"}))
        peer = partial(ssqueezepy.cwt, x, wavelet, scales=SCALES)
        peer()  # compiles, and caches its filters as we do
        yield Case("Scalogram", size, partial(scalogram, x, sample_rate=20000), {"ssqueezepy": peer})


if __name__ == "__main__":
    print_table(cases(quick=False))
