"""What is kept of a recording to tell later whether another is from the same take."""

import numpy as np

from enginediag.arrays import Floats
from enginediag.evaluate.leaks.joins import ends
from enginediag.evaluate.leaks.likeness import profile
from enginediag.evaluate.leaks.marks import marks
from enginediag.evaluate.leaks.spectra import Signature


def signature(samples: Floats, sample_rate: float) -> Signature:
    """About 10 kB of plain arrays, from the samples as recorded: trimmed, but not resampled."""
    return {
        "sample_rate": np.array(float(sample_rate)),
        **marks(samples, sample_rate),
        **ends(samples),
        **profile(samples, sample_rate),
    }
