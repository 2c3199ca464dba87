"""Fuses a trial's members, pools its folds, and scores the held-out predictions."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np

from enginediag.arrays import Columns, Floats, Indices
from enginediag.diagnose.decision import UNKNOWN, Votes, decide
from enginediag.diagnose.findings import Findings
from enginediag.errors import InputError
from enginediag.evaluate.detection import Detection, HeldOutFindings, healthy_mask, held_out_findings
from enginediag.evaluate.fitting import HeldOut
from enginediag.evaluate.folds import Folds
from enginediag.evaluate.rates import verdict_rates
from enginediag.evaluate.statistics import interval, luck
from enginediag.evaluate.survey import Survey
from enginediag.evaluate.trials import Trial
from enginediag.evaluate.weighing import Says, says_in
from enginediag.features.catalog import FEATURES
from enginediag.grouping import grouped, members
from enginediag.pipeline.healthy import healthy_states
from enginediag.pipeline.trained import fuse_sensors
from enginediag.settings.project import Config

Score = dict[str, Any]


@dataclass(frozen=True)
class Predictions:
    """A row for each held-out window, in the dataset's order."""

    folds: Folds
    windows: Indices
    fold: Indices  # from 1
    probabilities: Floats  # NaN where the window could not be classified

    @classmethod
    def of(cls, folds: Folds, by_fold: Sequence[Floats]) -> "Predictions":
        tests = [fold.test for fold in folds.tested.values()]
        windows, fold = np.concatenate(tests), np.repeat(np.arange(len(tests)) + 1, [len(t) for t in tests])
        order = np.argsort(windows)
        return cls(folds, windows[order], fold[order], np.concatenate(by_fold)[order])

    @property
    def predicted(self) -> Indices:
        """One past the last state where there is no answer."""
        unanswered = np.isnan(self.probabilities[:, 0])
        return np.where(unanswered, self.probabilities.shape[1], self.probabilities.argmax(axis=1))

    def columns(self) -> Columns:
        data = self.folds.data
        names = np.array([*data.states, UNKNOWN])
        return {
            "recording": np.array([row.name for row in data.rows])[data.recording[self.windows]],
            "start_s": data.start_s[self.windows],
            "fold": self.fold,
            "label": names[data.window_state[self.windows]],
            "predicted": names[self.predicted],
        } | {f"p_{state}": column for state, column in zip(data.states, self.probabilities.T, strict=True)}

    @property
    def units(self) -> Indices:
        """What each window was held out with. Random windows are worth no more than their takes."""
        data, by_window = self.folds.data, self.folds.split == "window"
        return data.take[data.recording[self.windows]] if by_window else self.folds.units[self.windows]


def window_scores(predictions: Predictions) -> Score:
    """`accuracy` is the mean over takes of their share of windows right. A take counts once in each unit."""
    data, windows, units = predictions.folds.data, predictions.windows, predictions.units
    truth, predicted = data.window_state[windows], predictions.predicted
    right = predicted == truth
    confusion = np.zeros((len(data.states), len(data.states) + 1), int)
    np.add.at(confusion, (truth, predicted), 1)
    counts = confusion.sum(axis=1)
    recalls = {
        data.states[state]: confusion[state, state] / counts[state] for state in np.flatnonzero(counts)
    }
    takes = units * len(data.rows) + data.take[data.recording[windows]]
    by_take, first, take_of = grouped(right, takes)
    low, high = interval(by_take, units[first])
    return {
        "accuracy": by_take.mean(),
        "ci_low": low,
        "ci_high": high,
        "window_accuracy": right.mean(),
        "balanced_accuracy": np.mean(list(recalls.values())),
        "chance": 1 / len(data.states),
        "majority": np.bincount(truth, 1 / np.bincount(take_of)[take_of]).max() / len(by_take),
        "held_out_takes": len(by_take),
        "held_out_units": len(np.unique(units)),
        "held_out_windows": len(windows),
        "luck": luck([len(np.unique(takes[truth == state])) for state in np.unique(truth)]),
        "states": data.states,
        "untested": [state for state in data.states if state not in recalls],
        "state_accuracy": recalls,
        "confusion": confusion[:, :-1].tolist(),
        "takes": {"id": takes[first].tolist(), "unit": units[first].tolist(), "accuracy": by_take.tolist()},
    }


def verdict_scores(
    predictions: Predictions, findings: HeldOutFindings, config: Config, window_s: float
) -> Score:
    """A verdict for each recording in each unit that it was held out with."""
    data, units = predictions.folds.data, predictions.units
    recording, healthy = data.recording[predictions.windows], healthy_mask(data.states, config)
    _, first, verdict_of = np.unique(
        units * len(data.rows) + recording, return_index=True, return_inverse=True
    )
    numbers, nothing = data.number[predictions.windows], Findings.of_nothing(len(healthy))
    votes = [
        Votes.of(numbers[rows], window_s, predictions.probabilities[rows]) for rows in members(verdict_of)
    ]
    decisions = [
        decide(findings.get((f"fold{predictions.fold[at]}", recording[at]), nothing), own, healthy)
        for at, own in zip(first, votes, strict=True)
    ]
    labels = [data.rows[row].label for row in recording[first]]
    verdicts = [decision.diagnosis(data.states, config.flag_unknown) for decision in decisions]
    sums = np.array([own.probabilities.sum(axis=0) for own in votes])
    named = [place for place, verdict in enumerate(verdicts) if verdict != UNKNOWN]
    names = healthy_states(data.states, config.healthy)
    return verdict_rates(labels, verdicts, names, units[first]) | {
        "recording_accuracy": np.mean(
            (sums.argmax(axis=1) == data.state[recording[first]]) & sums.any(axis=1)
        ),
        "healthy": names,
        "cues": [list(decisions[place].cues) for place in named],
        "cues_right": [verdicts[place] == labels[place] for place in named],
    }


def score_trial(
    trial: Trial,
    survey: Survey,
    held_out: Sequence[Sequence[HeldOut]],
    says: Says,
    detections: Sequence[Detection],
) -> tuple[Score, Predictions]:
    """`held_out` has each member's folds. `detections` has each sensor's."""
    folds, sensors = survey.folds(trial.members[0].features, trial.config), list(survey.mountings)

    def scored(chosen: list[str]) -> tuple[Score, Predictions]:
        by_fold = []
        for place, fold in enumerate(folds.tested):
            parts: dict[str, list[Floats]] = {sensor: [] for sensor in chosen}
            for member, own in zip(trial.members, held_out, strict=True):
                parts.get(member.sensor, []).append(own[place].probabilities)
            by_fold.append(fuse_sensors(parts, says_in(says, fold, sensors)))
        predictions = Predictions.of(folds, by_fold)
        # The detector is not tested in noise, so no rate of whole verdicts is given there.
        findings = held_out_findings(detections[sensors.index(sensor)] for sensor in chosen)
        window_s = FEATURES[trial.members[0].features].window_s(trial.config)
        verdicts = verdict_scores(predictions, findings, trial.config, window_s)
        if trial.snr_db is not None:
            verdicts |= dict.fromkeys(verdicts["details"]) | {"details": {}}
        return window_scores(predictions) | verdicts, predictions

    score, predictions = scored(sensors)
    if np.isnan(predictions.probabilities).all():
        raise InputError(
            f"{trial.pipeline} needs a speed, and none was found for some state. Give the manifest an `rpm` "
            "column or config.yaml a `speed`, or use combined/linear, which does without."
        )
    described = {"pipeline": trial.pipeline, "simulated": survey.simulated, **folds.described}
    score |= described | _training_facts(trial, held_out)
    if trial.config.sensors:
        score["sensors"] = {sensor: described | scored([sensor])[0] for sensor in sensors}
        for sensor, own in score["sensors"].items():
            own["weight"] = fmean(says_in(says, fold, sensors)[sensor].weight for fold in folds.tested)
    return score, predictions


def score_detector(survey: Survey, config: Config, detections: Sequence[Detection]) -> Score:
    """Each held-out recording's novelty against its own state, and the rates of a detector alone."""
    folds, findings = survey.folds("vitals", config), held_out_findings(detections)
    novelty = {key: float(own.of_whole[1, folds.data.state[key[1]]]) for key, own in findings.items()}
    rows = [
        {
            "recording": survey.rows[row].name,
            "fold": int(fold.removeprefix("fold")),
            "novelty": v,
            "unknown": v > 1,
        }
        for (fold, row), v in novelty.items()
    ]
    score = {"rows": rows, "unknown_rate": fmean(v > 1 for v in novelty.values()), **folds.described}
    if len(folds.data.states) == 1:
        certain = [np.ones((len(fold.test), 1)) for fold in folds.tested.values()]
        score |= verdict_scores(Predictions.of(folds, certain), findings, config, config.spectrum.window_s)
    return score


def _training_facts(trial: Trial, held_out: Sequence[Sequence[HeldOut]]) -> Score:
    def over_folds(name: str) -> list[float]:
        return [fmean(fold.facts[name] for fold in own) for own in held_out]

    return {
        "folds": len(held_out[0]),
        "train_accuracy": max(over_folds("train_accuracy")),
        "train_windows": max(over_folds("train_windows")),
        "parameters": sum(own[0].facts["parameters"] for own in held_out) or None,
        **{name: sum(over_folds(name)) for name in ("sweep_s", "extract_s", "train_s")},
        "learned": {
            member.sensor: [fold.facts["learned"] for fold in own]
            for member, own in zip(trial.members, held_out, strict=True)
        },
    }
