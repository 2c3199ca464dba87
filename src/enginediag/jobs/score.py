"""Pools a trial's folds into held-out predictions and their score."""

from pathlib import Path
from typing import Any

import numpy as np

from enginediag.arrays import Indices
from enginediag.evaluate.dataset import Dataset
from enginediag.evaluate.scores import score
from enginediag.features.table import write_table
from enginediag.jobs.files import read_json, write_json


def pool(
    output: Path,
    fits: list[str],
    data: Dataset,
    tests: list[Indices],
    units: Indices | None,
    described: dict[str, Any],
    choices: str | None = None,
    noisy: list[str] | None = None,
    snr_db: float | None = None,
) -> None:
    records = [read_json(fit, "fit.json") for fit in fits]
    files = noisy or [f"{fit}/held_out.npz" for fit in fits]
    windows, fold = np.concatenate(tests), np.repeat(np.arange(len(tests)), [len(test) for test in tests])
    probabilities = np.zeros((len(windows), len(data.states)))
    for place, (file, record) in enumerate(zip(files, records, strict=True)):
        trained = [data.states.index(state) for state in record["states"]]
        probabilities[np.ix_(fold == place, trained)] = np.load(file)[str(snr_db) if noisy else "clean"]
    order = np.argsort(windows)
    windows, fold, probabilities = windows[order], fold[order], probabilities[order]
    states = np.array(data.states)
    predictions = {
        "recording": np.array(data.recordings)[data.recording[windows]],
        "start_s": data.start_s[windows],
        "fold": fold + 1,
        "label": states[data.window_state[windows]],
        "predicted": states[probabilities.argmax(axis=1)],
    } | {f"p_{state}": column for state, column in zip(data.states, probabilities.T, strict=True)}
    output.mkdir()
    write_table(output / "predictions.parquet", [predictions], lambda: described)
    means = ("train_accuracy", "train_windows", "train_s", "extract_s")
    summary = described | score(data, windows, probabilities, units)
    summary |= {name: np.mean([record[name] for record in records]) for name in means}
    summary |= {
        "folds": len(fits),
        "sweep_s": read_json(choices)["seconds"] if choices else 0.0,
        "parameters": records[0]["parameters"],
        "learned": [record["learned"] for record in records],
    }
    write_json(output / "score.json", summary)
