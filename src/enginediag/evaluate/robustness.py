"""Tests each fold's model on disturbed copies of its held-out takes, and calibrates the confidence."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from enginediag.arrays import Columns, Floats
from enginediag.diagnose.decision import UNKNOWN, Decision, Votes, decide
from enginediag.diagnose.findings import Findings, Windows, examine, worst_of
from enginediag.evaluate.copies import Copies, within
from enginediag.evaluate.detection import Detection, healthy_mask
from enginediag.evaluate.fitting import for_all_states
from enginediag.evaluate.rates import RATES, verdict_rates
from enginediag.evaluate.scores import Score, score_detector
from enginediag.evaluate.survey import Survey
from enginediag.evaluate.trials import Trial
from enginediag.evaluate.weighing import Says, says_in
from enginediag.features.catalog import FEATURES
from enginediag.grouping import grouped
from enginediag.models.calibration import SURE, Cues, confidence, fit_calibration
from enginediag.pipeline.pipeline import Pipeline
from enginediag.pipeline.trained import fuse_sensors
from enginediag.signals.disturbances import TESTS

CLEAN, ALL = "none", "all"
_SCORES = ("accuracy", "verdict_accuracy", *RATES, "sure_and_wrong_rate", "takes")
Tested = Sequence[
    tuple[Pipeline | None, Copies]
]  # a member's, for each fold: its fit, and the copies for that


@dataclass(frozen=True)
class _Case:
    """One disturbed copy of one held-out recording."""

    disturbance: str
    recording: int
    windows_right: float
    decision: Decision


def measure_robustness(
    trial: Trial,
    survey: Survey,
    members: Sequence[Tested],
    says: Says,
    detections: Sequence[tuple[Detection, Copies]],
    score: Score | None,
) -> Score:
    """`detections` has each sensor's, with the copies of its `vitals`. A detector alone has no `members`."""
    config, folds = trial.config, survey.folds("vitals", trial.config)
    data = folds.data
    cases = list(_cases(trial, survey, members, says, detections))
    labels = [data.rows[case.recording].label for case in cases]
    said = [case.decision.diagnosis(data.states, config.flag_unknown) for case in cases]
    calibration, sure = None, np.zeros(len(cases), bool)
    if score:
        named = [place for place, own in enumerate(said) if own != UNKNOWN]
        cues = [Cues(*own) for own in score["cues"]] + [cases[place].decision.cues for place in named]
        right = score["cues_right"] + [said[place] == labels[place] for place in named]
        calibration = fit_calibration(cues, right, score["held_out_takes"])
        sure[named] = [confidence(calibration, cases[place].decision.cues) >= SURE for place in named]

    healthy = np.array(data.states)[healthy_mask(data.states, config)].tolist()
    rows = []
    for name in (*TESTS, ALL) if cases else ():
        own = [place for place, case in enumerate(cases) if name in (case.disturbance, ALL)]
        takes = data.take[[cases[place].recording for place in own]]
        rates = verdict_rates([labels[at] for at in own], [said[at] for at in own], healthy, takes)
        row = {"disturbance": name, "takes": len(set(takes))}
        row |= {rate: rates[rate] for rate in ("verdict_accuracy", *RATES)}
        if score:
            row["accuracy"] = grouped(np.array([cases[at].windows_right for at in own]), takes).means.mean()
            row["sure_and_wrong_rate"] = fmean(bool(sure[at]) and said[at] != labels[at] for at in own)
        rows.append(row)
    clean = score or score_detector(survey, config, [detection for detection, _ in detections])
    undisturbed = {name: clean.get(name) for name in _SCORES} | {"takes": clean.get("held_out_takes")}
    return {
        "described": {"pipeline": trial.pipeline, "simulated": survey.simulated, **folds.described},
        "rows": [{"disturbance": CLEAN, **undisturbed}, *rows],
        "calibration": calibration,
    }


def with_robustness(score: Score, robustness: Score) -> Score:
    """`disturbed` holds the scores over all disturbances, or the clean ones where no copy was held out."""
    return score | {"disturbed": robustness["rows"][-1]}


def robustness_rows(robustness: Score) -> list[Score]:
    described = robustness["described"]
    return [
        {"pipeline": described["pipeline"]}
        | {name: row.get(name) for name in ("disturbance", *_SCORES)}
        | described
        for row in robustness["rows"]
    ]


def _cases(
    trial: Trial,
    survey: Survey,
    members: Sequence[Tested],
    says: Says,
    detections: Sequence[tuple[Detection, Copies]],
) -> Iterator[_Case]:
    config, sensors = trial.config, list(survey.mountings)
    features = trial.members[0].features if members else "vitals"
    folds, window_s = survey.folds(features, config), FEATURES[features].window_s(config)
    data, healthy = folds.data, healthy_mask(folds.data.states, config)
    for place, (name, fold) in enumerate(folds.tested.items()):
        findings = _findings(trial, survey, name, detections)
        tables = [within(own[place][1], data, fold.test) for own in members]
        tables = tables or [within(detections[0][1], data, fold.test)]
        for recording, table in _in_all(tables).items():
            probabilities = np.ones((len(table[0]["copy"]), 1))
            if members:
                by_sensor = defaultdict(list)
                for member, own, columns in zip(trial.members, members, table, strict=True):
                    by_sensor[member.sensor].append(_probabilities(own[place][0], columns, data.states))
                probabilities = fuse_sensors(by_sensor, says_in(says, name, sensors))
            for copy, disturbance in enumerate(TESTS):
                rows = table[0]["copy"] == copy
                votes = Votes.of(table[0]["number"][rows], window_s, probabilities[rows])
                right = (
                    np.count_nonzero(votes.probabilities.argmax(axis=1) == data.state[recording]) / rows.sum()
                )
                found = findings.get((recording, copy)) or Findings.of_nothing(len(healthy))
                yield _Case(disturbance, recording, right, decide(found, votes, healthy))


def _in_all(tables: Sequence[Mapping[int, Columns]]) -> dict[int, list[Columns]]:
    """Each recording's table from every member, cut to the windows that they share."""
    shared = {}
    for recording in sorted(set.intersection(*map(set, tables))):
        own = [table[recording] for table in tables]
        if numbers := list(set.intersection(*(set(table["number"]) for table in own))):
            shared[recording] = [
                {name: v[np.isin(t["number"], numbers)] for name, v in t.items()} for t in own
            ]
    return shared


def _probabilities(pipeline: Pipeline | None, columns: Columns, states: list[str]) -> Floats:
    if not pipeline:
        return np.full((len(columns["copy"]), len(states)), np.nan)
    return for_all_states(pipeline.classify([pipeline.recipe.finish(columns)]), pipeline.states, states)


def _findings(
    trial: Trial, survey: Survey, fold: str, detections: Sequence[tuple[Detection, Copies]]
) -> dict[tuple[int, int], Findings]:
    """By recording and copy."""
    folds, by_case = survey.folds("vitals", trial.config), defaultdict(list)
    for detection, copies in detections:
        if fold in detection.detectors:
            windows = {
                (recording, copy): Windows(table["features"][own], table["number"][own], table["number"][:0])
                for recording, table in within(copies, folds.data, folds.tested[fold].test).items()
                for copy, own in enumerate(table["copy"] == np.arange(len(TESTS))[:, None])
            }
            window_s, states = trial.config.spectrum.window_s, len(folds.data.states)
            found = examine(detection.detectors[fold], list(windows.values()), window_s, states)
            for case, own in zip(windows, found, strict=True):
                by_case[case].append(own)
    return {case: worst_of(own) for case, own in by_case.items()}
