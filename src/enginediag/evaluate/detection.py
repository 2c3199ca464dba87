"""Fits a sensor's detector in each fold, and examines the recordings that the fold holds out."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from enginediag.arrays import Columns, Indices, Mask, Singles
from enginediag.diagnose.findings import Findings, Windows, examine, gap_windows, worst_of
from enginediag.diagnose.segments import surely_running
from enginediag.errors import InputError
from enginediag.evaluate.copies import Copies, within
from enginediag.evaluate.fitting import Tables
from enginediag.evaluate.folds import Folds
from enginediag.evaluate.splits import OPTIMISTIC
from enginediag.evaluate.survey import Survey
from enginediag.evaluate.trials import Member
from enginediag.models.checks.closeness import Example
from enginediag.models.detector import Detector
from enginediag.pipeline.healthy import healthy_states
from enginediag.settings.project import Config

HeldOutFindings = dict[tuple[str, int], Findings]  # by fold and recording


@dataclass(frozen=True)
class Detection:
    detectors: dict[str, Detector]  # by fold
    held_out: HeldOutFindings

    def save(self, folder: Path) -> None:
        for fold, detector in self.detectors.items():
            (folder / fold).mkdir(parents=True)
            detector.save(folder / fold)
        found = list(self.held_out.values())
        np.savez(
            folder / "held_out.npz",
            folds=[fold for fold, _ in self.held_out],
            recordings=[recording for _, recording in self.held_out],
            window_s=found[0].window_s,
            counts=[[len(own.numbers), len(own.left_out)] for own in found],
            numbers=np.concatenate([own.numbers for own in found]),
            left_out=np.concatenate([own.left_out for own in found]),
            of_windows=np.concatenate([own.of_windows for own in found], axis=1),
            of_whole=[own.of_whole for own in found],
            of_changed=np.concatenate([own.of_changed for own in found]),
        )

    @classmethod
    def load(cls, folder: str | Path) -> "Detection":
        stored = dict(np.load(Path(folder, "held_out.npz")))
        ends, left_out_ends = stored["counts"].cumsum(axis=0)[:-1].T
        parts = zip(
            np.split(stored["numbers"], ends),
            np.split(stored["left_out"], left_out_ends),
            np.split(stored["of_windows"], ends, axis=1),
            stored["of_whole"],
            np.split(stored["of_changed"], ends),
            strict=True,
        )
        keys = zip(stored["folds"].tolist(), stored["recordings"].tolist(), strict=True)
        return cls(
            {own.name: Detector.load(own) for own in sorted(Path(folder).glob("*/"))},
            {key: Findings(float(stored["window_s"]), *own) for key, own in zip(keys, parts, strict=True)},
        )


def held_out_findings(detections: Iterable[Detection]) -> HeldOutFindings:
    """Of the sensors together."""
    sensors = [detection.held_out for detection in detections]
    return {key: worst_of([own[key] for own in sensors]) for key in sensors[0]}


def healthy_mask(states: list[str], config: Config) -> Mask:
    return np.isin(states, healthy_states(states, config.healthy))


def fit_detector(member: Member, survey: Survey, vitals: Tables, copies: Copies) -> Detection:
    config, folds = member.config, survey.folds(member.features, member.config)
    data, window_s, outlines = folds.data, config.spectrum.window_s, survey.outlines[member.sensor]
    # A limit is set on a state's other windows, so a fold with one window a state has none.
    usable = {name: f for name, f in folds.all.items() if np.bincount(data.window_state[f.train]).max() > 1}
    if len(usable) < 2:
        raise InputError(
            "The recordings are too few and too short to set and test the novelty limits. "
            "Record three or more takes of a state, or takes of several seconds."
        )
    x = data.gather(vitals, np.arange(len(data.recording)))["features"]
    healthy, rate = healthy_mask(data.states, config), survey.mountings[member.sensor].sample_rate
    is_stated = bool(
        config.machine.strokes or config.speed.tacho or config.speed.channel or survey.nominal_rpm
    )
    detectors, held_out = {}, HeldOutFindings()
    for name, fold in usable.items():
        takes = _examples(folds, name, x, within(copies, data, fold.train), window_s)
        states = data.state[list(takes)]
        detectors[name] = Detector.fit(list(takes.values()), states, healthy, rate, speed_is_stated=is_stated)
        tested = {
            (name, row): Windows(
                x[fold.test[own]], data.number[fold.test[own]], gap_windows(outlines[row], window_s)
            )
            for row, own in data.by_recording(fold.test)
        }
        held_out |= zip(
            tested, examine(detectors[name], list(tested.values()), window_s, len(healthy)), strict=True
        )
    return Detection(detectors, held_out)


def _examples(
    folds: Folds, name: str, x: Singles, copies: Mapping[int, Columns], window_s: float
) -> dict[int, Example]:
    data, train = folds.data, folds.all[name].train
    groups, examples = _groups(folds, name), {}
    for row, own in data.by_recording(train):
        rows = x[train[own]]
        # Parts of one take show nothing of how takes differ.
        labels = (int(groups[own.start]), int(data.run[row]), int(data.condition[row]))
        examples[row] = Example(rows[surely_running(rows, window_s)], *labels, *_by_copy(copies.get(row)))
    return examples


def _by_copy(table: Columns | None) -> Sequence[Singles]:
    """The undisturbed windows, and the copies of them."""
    if table is None:
        return ()
    rows = table["features"].reshape(table["copy"].max() + 1, -1, table["features"].shape[1])
    return rows[0], rows[1:]


def _groups(folds: Folds, name: str) -> Indices:
    """A limit must allow for whatever the user holds out, such as a new engine."""
    train = folds.all[name].train
    training, units = folds.training_set(name, train), folds.units[train]
    spans_units = len(set(zip(training.states, units, strict=True))) > training.n_states
    if spans_units and folds.split not in ("recording", *OPTIMISTIC):
        return units
    recording = folds.data.recording[train]
    parts_takes = len(set(zip(recording, training.groups, strict=True))) > len(set(recording))
    return folds.data.take[recording] if parts_takes else training.groups
