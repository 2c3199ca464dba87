"""The CSV tables under results/."""

import shutil
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from enginediag.errors import InputError
from enginediag.io.tables import read_csv, write_csv
from enginediag.jobs.files import read_json
from enginediag.signals.take import Outline

AVERAGED = ("accuracy", "balanced_accuracy", "ci_low", "ci_high", "recording_accuracy", "train_accuracy")
COUNTS = (
    "chance",
    "optimistic",
    "simulated",
    "folds",
    "held_out_takes",
    "held_out_windows",
    "train_windows",
    "parameters",
)
TIMES = ("sweep_s", "extract_s", "train_s")
VERDICT = ("recording", "pipeline", "diagnosis", "confidence", "novelty", "agreement", "nearest_state")


def _trial_row(columns: dict[str, Any], repeats: list[dict[str, Any]]) -> dict[str, Any]:
    first = repeats[0]
    row = {"pipeline": first["pipeline"], **columns, "split": first["split"]}
    row |= {name: fmean(score[name] for score in repeats) for name in AVERAGED}
    if len(repeats) > 1:
        row |= {"repeats": len(repeats), "accuracy_sd": stdev(score["accuracy"] for score in repeats)}
    row |= {name: first[name] for name in COUNTS} | {"untested": "; ".join(first["untested"])}
    row |= {name: round(fmean(score[name] for score in repeats), 3) for name in TIMES}
    for state in first["states"]:
        tested = state in first["state_accuracy"]
        row[f"accuracy[{state}]"] = (
            fmean(score["state_accuracy"][state] for score in repeats) if tested else None
        )
    return row


def trial_table(output: Path, scores: list[str], trials: list[tuple[dict[str, Any], list[int]]]) -> None:
    """A row a trial: its own columns, and the places in `scores` of its repeats."""
    loaded = [read_json(folder, "score.json") for folder in scores]
    rows = [_trial_row(columns, [loaded[place] for place in places]) for columns, places in trials]
    write_csv(output, rows, None if rows else ["pipeline", "split", *AVERAGED])


def quality_table(output: Path, survey: str, rows: list[dict[str, str]], window_s: float) -> None:
    table = []
    for row, note in zip(rows, read_json(survey)["recordings"], strict=True):
        outline = Outline(**note["outline"])
        sounding = len(outline.sounding_windows(window_s))
        measured = {"channel": note["channel"], "sample_rate": note["recorded_rate"], "unit": note["unit"]}
        measured |= note["quality"] | {"silent_stretches": len(outline.silences), "window_s": window_s}
        measured |= {"windows": sounding, "silent_windows": outline.window_count(window_s) - sounding}
        table.append(row | measured)
    write_csv(output, table)


def novelty_table(output: Path, detector: str) -> None:
    held_out = read_json(detector, "held_out.json")
    write_csv(output, [row | {"split": held_out["split"]} for row in held_out["rows"]])


def band_text(bands: list[dict[str, float]]) -> str:
    return "; ".join("{low_hz:.0f} to {high_hz:.0f} Hz {change_db:+.1f} dB".format(**band) for band in bands)


def diagnoses_table(output: Path, verdicts: list[str]) -> None:
    columns = [*VERDICT, "changed_bands", "false_alarm_rate", "validation", "error"]
    rows = [{name: verdict.get(name) for name in columns} for verdict in map(read_json, verdicts)]
    for row in rows:
        row["changed_bands"] = band_text(row["changed_bands"] or [])
    write_csv(output, rows, columns)


def require_diagnoses(output: Path, diagnoses: str, finished: list[str]) -> None:
    """Runs last, so that a bad unlabelled file shows in the exit status and costs no other result."""
    if errors := dict.fromkeys(row["error"] for row in read_csv(Path(diagnoses)) if row["error"]):
        raise InputError("\n".join([*errors, "All other results are complete."]))
    output.touch()


def predictions(output: Path, scored: str) -> None:
    shutil.copyfile(Path(scored, "predictions.parquet"), output)
