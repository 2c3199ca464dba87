from itertools import groupby

import numpy as np
import pytest

from enginediag.io.quality import quality, silent_stretches
from enginediag.io.recording import BLOCK, Recording


def test_silent_stretches_equal_a_naive_twin():
    rng = np.random.default_rng(0)
    samples = np.repeat(rng.normal(size=9000), [*rng.integers(1, 14, 8998), 2 * BLOCK, 10])
    expected, start = [], 0
    for _, run in groupby(samples.tolist()):
        end = start + len(list(run))
        expected += [(start / 1000, end / 1000)] if end - start >= 10 else []
        start = end
    assert silent_stretches(Recording(samples, 1000)) == expected


def test_quality_of_a_clipped_take():
    samples = np.clip(np.sin(np.arange(3 * BLOCK) / 7), -0.9, 0.9) + 1e6
    samples[100:300] = 1e6
    at_limits = np.isin(samples, [samples.min(), samples.max()])
    assert quality(Recording(samples, 10_000)) == pytest.approx(
        {
            "duration_s": len(samples) / 10_000,
            "rms": samples.std(),
            "peak": 1e6 + 0.9,
            "offset": samples.mean(),
            "clipped_share": at_limits.mean(),
            "silent_s": 0.02,
        },
        rel=1e-4,
    )


def test_noise_is_not_clipped_and_a_dead_channel_is_silent():
    assert quality(Recording(np.random.default_rng(0).normal(size=999), 1000))["clipped_share"] == 0
    dead = quality(Recording(np.full(500, 0.1), 1000))
    assert (dead["rms"], dead["silent_s"], dead["clipped_share"]) == (0, 0.5, 0)
