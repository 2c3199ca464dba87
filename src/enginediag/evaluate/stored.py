"""Scores a stored model on labelled recordings that it has not heard."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from enginediag.diagnose.reading import as_take, read_entry
from enginediag.diagnose.rows import error_row
from enginediag.diagnose.verdict import UNKNOWN, diagnose_take
from enginediag.errors import InputError
from enginediag.evaluate.dataset import Labelled
from enginediag.evaluate.ingest import identity
from enginediag.evaluate.leaks.links import same_take
from enginediag.evaluate.leaks.memory import recognised
from enginediag.evaluate.rates import verdict_rates
from enginediag.io.manifest import read_manifest
from enginediag.pipeline.healthy import USUAL_LABELS
from enginediag.pipeline.trained import Trained
from enginediag.wording import listed


@dataclass(frozen=True)
class Evaluation:
    """Rates are of whole verdicts, and None where no recording could show them."""

    pipeline: str
    recording_accuracy: float  # `unknown` is right only for a fault that the model never saw
    missed_fault_rate: float | None
    false_alarm_rate: float | None
    unknown_rate: float
    details: dict[str, dict[str, float]]  # each rate's count, total and 95% interval
    confusion: dict[str, dict[str, int]]  # by label, then by verdict
    unseen_states: list[str]
    warnings: list[str]
    verdicts: list[dict[str, Any]] = field(repr=False)  # a bad file has an `error`, and counts in no rate

    def __getitem__(self, name: str) -> Any:
        return vars(self)[name]


def evaluate(trained: Trained, manifest: Any) -> Evaluation:
    if not (entries := [entry for entry in read_manifest(manifest) if entry.label]):
        raise InputError("The manifest has no row with a label. Fill in each recording's true state.")
    card, verdicts, judged, heard = trained.card, [], [], []
    for entry in entries:
        try:
            recordings, speed = read_entry(trained, entry)
            take = as_take(trained, str(entry.path), recordings, speed, entry.rpm, entry.start_s)
            verdict = vars(diagnose_take(trained, str(entry.path), take))
        except InputError as error:
            verdict = error_row(trained, entry.name, error)
        else:
            judged.append(entry)
            heard.append([identity(recording) for recording in recordings.values()])
        kept = {name: value for name, value in verdict.items() if name not in ("timeline", "validation")}
        verdicts.append(kept | {"recording": entry.name, "label": entry.label})
    if not judged:
        raise InputError(f"No recording could be diagnosed. {verdicts[0]['error']}")
    by_sensor = list(zip(*heard, strict=True))
    if known := sorted({row for own in by_sensor for row in recognised(trained.memory, own)}):
        raise InputError(
            f"The model was trained on {listed(judged[row].name for row in known)}, in whole or in part, so "
            "a score there would mean nothing. Remove those rows from the manifest."
        )

    states = {state.casefold(): state for state in card["states"]}
    if card["healthy"]:  # another word for healthy is no new fault
        states = dict.fromkeys(USUAL_LABELS, card["healthy"][0]) | states
    labels = [states.get(entry.label.casefold(), entry.label) for entry in judged]
    said = [verdict["diagnosis"] for verdict in verdicts if "error" not in verdict]
    unseen = sorted(set(labels) - set(card["states"]))
    links = [link[:2] for own in by_sensor for link in same_take([notes["signature"] for notes in own])]
    takes = np.array([row.take for row in Labelled.of(judged, links=links)])
    rates = verdict_rates(
        [UNKNOWN if label in unseen else label for label in labels], said, card["healthy"], takes
    )
    rates["recording_accuracy"] = rates.pop("verdict_accuracy")
    rates["details"]["recording_accuracy"] = rates["details"].pop("verdict_accuracy")
    confusion = {label: dict.fromkeys([*card["states"], UNKNOWN], 0) for label in sorted(set(labels))}
    for label, diagnosis in zip(labels, said, strict=True):
        confusion[label][diagnosis] += 1
    return Evaluation(
        card["pipeline"],
        **rates,
        confusion=confusion,
        unseen_states=unseen,
        warnings=_warnings(trained),
        verdicts=verdicts,
    )


def _warnings(trained: Trained) -> list[str]:
    warnings = {
        "The model was trained on simulated data.": trained.card["simulated"],
        "No state of the model is healthy, so faults missed and false alarms are not counted. Set `healthy` "
        "and train again.": not trained.card["healthy"],
        "A model of format version 1 does not know its training recordings. Make sure that none is listed.": (
            not trained.memory
        ),
    }
    return [text for text, applies in warnings.items() if applies]
