"""The rows of the tables that users get."""

from collections.abc import Mapping, Sequence
from statistics import fmean, stdev
from typing import Any

from enginediag.evaluate.leaks.confounds import Confound
from enginediag.evaluate.project import Project
from enginediag.evaluate.rates import RATES
from enginediag.evaluate.scores import Score
from enginediag.evaluate.survey import Ingested
from enginediag.evaluate.trials import Trial
from enginediag.signals.windows import cut_by_time, window_count

Row = dict[str, Any]

SCORES = (
    "accuracy",
    "balanced_accuracy",
    "ci_low",
    "ci_high",
    "recording_accuracy",
    "window_accuracy",
    "verdict_accuracy",
    *RATES,
)
COUNTS = ("chance", "optimistic", "simulated", "folds", "held_out_takes", "held_out_windows", "train_windows")
TIMES = ("sweep_s", "extract_s", "train_s")
EMPTY_COLUMNS = ["pipeline", "split", *SCORES]


def trial_row(trial: Trial, repeats: Sequence[Score], confounds: Sequence[Confound]) -> Row:
    def mean(values: list[float | None]) -> float | None:
        return None if values[0] is None else fmean(value or 0 for value in values)

    first = repeats[0]
    row = {"pipeline": trial.pipeline, **trial.columns, "split": first["split"]}
    row |= {name: mean([score[name] for score in repeats]) for name in (*SCORES, "train_accuracy")}
    if len(repeats) > 1:
        row |= {"repeats": len(repeats), "accuracy_sd": stdev(score["accuracy"] for score in repeats)}
    row |= {name: first[name] for name in (*COUNTS, "parameters")} | {
        "untested": "; ".join(first["untested"])
    }
    row["given_away_by"] = "; ".join(confound.name for confound in confounds)
    row |= {name: round(fmean(score[name] for score in repeats), 3) for name in TIMES}
    for state in first["states"]:
        row[f"accuracy[{state}]"] = mean([score["state_accuracy"].get(state) for score in repeats])
    return row


def sensor_rows(scores: Sequence[Score]) -> list[Row]:
    return [
        {"pipeline": score["pipeline"], "sensor": sensor}
        | {name: own[name] for name in ("split", *SCORES, "weight", "chance", "optimistic", "simulated")}
        for score in scores
        for sensor, own in score["sensors"].items()
    ]


def quality_rows(project: Project, ingested: Mapping[str, Ingested]) -> list[Row]:
    window_s = project.windows_s[-1]
    rows = []
    for place, entry in enumerate(project.labelled):
        cells = {
            "recording (manifest)" if name == "recording" else name: c for name, c in entry.columns.items()
        }
        for sensor, own in ingested.items():
            outline, notes = own[place]
            sounding = len(cut_by_time(outline, window_s).numbers)
            rows.append(
                {"recording": entry.name, **cells}
                | ({"sensor": sensor} if sensor else {})
                | {"channel": notes["channel"], "sample_rate": notes["recorded_rate"], "unit": notes["unit"]}
                | notes["quality"]
                | {"silent_stretches": len(outline.silences), "window_s": window_s, "windows": sounding}
                | {"silent_windows": window_count(outline, window_s) - sounding}
            )
    return rows
