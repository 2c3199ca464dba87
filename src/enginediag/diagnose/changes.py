"""The second in which a recording differs most from itself.

Its own rest has the same speed, room and sensor, so it shows changes that no training take can.
"""

import numpy as np

from enginediag.arrays import Floats, Singles
from enginediag.diagnose.segments import shortest_run
from enginediag.diagnose.stretches import by_chance, robust_spread
from enginediag.models.checks.catalog import BROAD_CHECKS
from enginediag.models.checks.patterns import turned

_HEAVY_TAILS = 1.5  # real windows stray further than normal ones


def most_changed(rows: Singles, mean: Floats, window_s: float) -> slice | None:
    """Among rows of `vitals`, or none where chance explains it."""
    length = shortest_run(window_s)
    if len(rows) < 4 * length:
        return None
    aligned, shared = turned(rows, mean), np.zeros(len(rows) - 1)
    for check in BROAD_CHECKS:
        values = check.values(aligned).astype(np.float32)
        variances = check.typical(np.square(np.diff(values, axis=0)).mean(axis=0))
        deviations = (values - np.median(values, axis=0)) / np.sqrt(variances + 1e-12)
        # Neighbours must stray the same way, which a knock in one of them does not bring about.
        shared += (deviations[1:] * deviations[:-1]).mean(axis=1)
    scores = np.convolve(shared, np.ones(length - 1), "valid")
    scores -= np.median(scores)
    start = int(scores.argmax())
    is_clear = scores[start] > _HEAVY_TAILS * by_chance(len(scores)) * robust_spread(scores)
    return slice(start, start + length) if is_clear else None
