"""Decomposes a few of the project's own windows with the reference packages too."""

from pathlib import Path
from typing import Any

import numpy as np

from enginediag.decompose.crosscheck import crosscheck
from enginediag.io.tables import write_csv
from enginediag.settings.features import SiftingSettings, VmdSettings
from enginediag.signals.take import Take

MODES = 8


def compare(output: Path, takes: list[str], window_s: float, settings: dict[str, Any]) -> None:
    firsts = [next(Take.load(path).batches(window_s)).windows[0] for path in takes]
    windows = np.array([window[: min(map(len, firsts))] for window in firsts])
    write_csv(
        output,
        crosscheck(windows, MODES, VmdSettings(**settings["vmd"]), SiftingSettings(**settings["sifting"])),
    )
