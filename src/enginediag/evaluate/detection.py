"""Fits a sensor's novelty detector in each fold, and scores the recordings that the fold holds out."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from enginediag.arrays import Singles
from enginediag.errors import InputError
from enginediag.evaluate.fitting import Tables
from enginediag.evaluate.folds import FINAL, Folds
from enginediag.evaluate.splits import OPTIMISTIC
from enginediag.features.spectrum import without_tilt
from enginediag.io.json_files import read_json, write_json
from enginediag.models.base import TrainingSet
from enginediag.models.novelty import Detector


@dataclass(frozen=True)
class Detection:
    detector: Detector  # fitted on everything
    held_out: list[tuple[str, int, float]]  # fold, recording and novelty

    def save(self, folder: Path) -> None:
        folder.mkdir()
        self.detector.save(folder)
        write_json(folder / "held_out.json", self.held_out)

    @classmethod
    def load(cls, folder: str | Path) -> "Detection":
        return cls(Detector.load(Path(folder)), read_json(folder, "held_out.json"))


def held_out_novelty(detections: Iterable[Detection]) -> dict[tuple[str, int], float]:
    """By fold and recording, from the sensor that finds it oddest."""
    novelty: dict[tuple[str, int], float] = {}
    for detection in detections:
        for fold, recording, score in detection.held_out:
            novelty[fold, recording] = max(score, novelty.get((fold, recording), score))
    return novelty


def fit_detector(folds: Folds, spectra: Tables, sample_rate: float) -> Detection:
    data = folds.data
    # A limit is set on a state's other windows, so a fold with one window a state has none.
    usable = {name: f for name, f in folds.all.items() if np.bincount(data.window_state[f.train]).max() > 1}
    if len(usable) < 2:
        raise InputError(
            "The recordings are too few and too short to set and test the novelty limits. "
            "Record three or more takes of a state, or takes of several seconds."
        )
    x = without_tilt(data.gather(spectra, np.arange(len(data.recording)))["features"])
    detectors = {name: Detector.fit(_training_set(folds, name, x), sample_rate) for name in usable}
    held_out = [
        (name, recording, detectors[name].score(x[fold.test[own]]))
        for name, fold in usable.items()
        for recording, own in data.by_recording(fold.test)
    ]
    return Detection(detectors[FINAL], held_out)


def _training_set(folds: Folds, name: str, x: Singles) -> TrainingSet:
    train = folds.all[name].train
    # Parts of one run show nothing of how takes differ.
    runs, units = (
        np.unique(v[train], return_inverse=True)[1]
        for v in (folds.data.run[folds.data.recording], folds.units)
    )
    training = replace(folds.training_set(name, x[train]), takes=runs)
    # A limit must allow for whatever the user holds out, such as a new engine.
    spans_units = len(set(zip(training.states, units, strict=True))) > training.n_states
    is_by_column = folds.split not in ("recording", *OPTIMISTIC)
    return replace(training, groups=units) if spans_units and is_by_column else training
