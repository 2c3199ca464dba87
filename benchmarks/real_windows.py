"""Windows of real recordings, for the benchmarks that give the same ones to us and to a peer."""

from pathlib import Path

import numpy as np

from enginediag.arrays import Floats
from enginediag.io.manifest import read_manifest
from enginediag.io.read import read


def read_windows(manifest: Path, length: int) -> Floats:
    """Every window of every recording, each less its mean."""
    signals = (read(e.path, e.channel, e.sample_rate).samples for e in read_manifest(manifest))
    windows = np.concatenate([x[: len(x) // length * length].reshape(-1, length) for x in signals])
    return windows - windows.mean(axis=1, keepdims=True)


def spread_over(windows: Floats, count: int) -> Floats:
    """The middle window of each of `count` equal runs."""
    return windows[((np.arange(count) + 0.5) * len(windows) / count).astype(int)]
