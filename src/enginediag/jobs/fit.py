"""Trains one classifier on one fold, or on everything.

A fit's folder holds `model/`, `held_out.npz`, `fit.json` and, if heads share it, `embedding.npz`.
"""

import shutil
import time
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from enginediag.arrays import Indices
from enginediag.features.recipe import Recipe
from enginediag.features.table import read_rows, table_notes
from enginediag.jobs.files import read_json, write_json
from enginediag.jobs.selecting import with_selection
from enginediag.lookup import load
from enginediag.models.base import TrainingSet
from enginediag.models.catalog import CLASSIFIERS
from enginediag.models.pipeline import PIPELINE_FILE, Pipeline
from enginediag.settings.project import as_attributes

CLEAN = "clean"


def _train(
    output: Path,
    recipe: Recipe,
    x: dict[str, NDArray[Any]],
    earlier: dict[str, Any],
    *,
    classifier: str,
    settings: dict[str, Any],
    seed: int,
    states: list[str],
    labels: dict[str, Indices],
) -> None:
    kind = CLASSIFIERS[classifier]
    code = load(kind.code)
    start = time.process_time()
    trained = code.fit(TrainingSet(x["train"], **labels), as_attributes(settings), seed)
    seconds = time.process_time() - start
    (output / "model").mkdir(parents=True, exist_ok=True)
    Pipeline(recipe, classifier, states, trained).save(output / "model")
    predict = trained.probabilities
    if hasattr(trained, "embed"):
        x, predict = {part: trained.embed(values) for part, values in x.items()}, trained.probabilities_from
        np.savez(output / "embedding.npz", allow_pickle=False, **x)
    if "test" in x:
        np.savez(output / "held_out.npz", allow_pickle=False, **{CLEAN: predict(x["test"])})
    record = {
        "states": states,
        "learned": {**(recipe.choice or {}), **(recipe.selection or {})},
        "train_windows": len(x["train"]),
        "train_accuracy": np.mean(predict(x["train"]).argmax(axis=1) == labels["states"]),
        "train_s": earlier.get("train_s", 0) + seconds,
        "extract_s": earlier["extract_s"],
        "parameters": (earlier.get("parameters") or 0) + (trained.parameter_count or 0) or None,
    }
    write_json(output / "fit.json", record)


def fit(
    output: Path, tables: list[str], recipe: Recipe, train: Indices, test: Indices, **training: Any
) -> None:
    columns = read_rows(tables, train)
    recipe, _ = with_selection(recipe, columns, training["labels"]["states"])
    x = {"train": recipe.finish(columns)}
    if len(test):
        x["test"] = recipe.finish(read_rows(tables, test))
    _train(output, recipe, x, {"extract_s": sum(table_notes(path)["seconds"] for path in tables)}, **training)


def fit_head(output: Path, base: str, **training: Any) -> None:
    shutil.copytree(Path(base, "model"), output / "model")
    recipe = Recipe(**read_json(base, "model", PIPELINE_FILE)["recipe"])
    _train(
        output, recipe, dict(np.load(Path(base, "embedding.npz"))), read_json(base, "fit.json"), **training
    )
