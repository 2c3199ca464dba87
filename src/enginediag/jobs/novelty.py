"""Fits the novelty detector on everything, and measures its false alarms on the outer folds."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from enginediag.features.spectrum import without_tilt
from enginediag.features.table import read_rows
from enginediag.jobs.files import write_json
from enginediag.models.base import TrainingSet
from enginediag.models.novelty import Detector


def fit_detector(
    output: Path,
    tables: list[str],
    recording: NDArray[np.int64],
    names: list[str],
    folds: list[dict[str, Any]],
    sample_rate: float,
    described: dict[str, Any],
) -> None:
    """The last of `folds` trains on everything."""
    x = without_tilt(read_rows(tables, np.arange(len(recording)))["features"])
    held_out = []
    for place, fold in enumerate(folds, start=1):
        detector = Detector.fit(TrainingSet(x[fold["train"]], **fold["labels"]), sample_rate)
        tested = recording[fold["test"]]
        for row in np.unique(tested):
            novelty = detector.score(x[fold["test"][tested == row]])
            held_out.append(
                {"recording": names[row], "fold": place, "novelty": novelty, "unknown": novelty > 1}
            )
    output.mkdir()
    detector.save(output)
    rate = np.mean([row["unknown"] for row in held_out])
    write_json(output / "held_out.json", described | {"false_alarm_rate": rate, "rows": held_out})
