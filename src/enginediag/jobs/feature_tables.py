"""The feature tables and sweep tables that users see. They use the choices made on all data."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from enginediag.arrays import Columns
from enginediag.features.catalog import FEATURES
from enginediag.features.recipe import Recipe
from enginediag.features.table import read_batches, read_rows, write_table
from enginediag.io.tables import write_csv
from enginediag.jobs.files import read_json, write_json
from enginediag.jobs.selecting import with_selection


def sweep_tables(
    output: Path,
    tables: list[str],
    recipe: Recipe,
    rows: NDArray[np.int64],
    states: NDArray[np.int64],
    state_names: list[str],
    choices: str | None = None,
) -> None:
    output.mkdir()
    outcome = read_json(choices)["outcomes"][-1] if choices else {}
    if swept := outcome.pop("table", None):
        named = [row | {"state": state_names[row["state"]]} if "state" in row else row for row in swept]
        write_csv(output / "sweep.csv", named)
    if FEATURES[recipe.name].select:
        recipe, modes = with_selection(recipe, read_rows(tables, rows, skip=("log_mel",)), states)
        write_csv(output / "modes.csv", modes)
    write_json(output / "choices.json", outcome | vars(recipe))


def feature_table(
    output: Path,
    tables: list[str],
    names: list[str],
    labels: list[str],
    recipe: Recipe,
    notes: dict[str, Any],
    sweeps: str | None = None,
) -> None:
    if sweeps:
        recipe = Recipe(**vars(recipe) | {"selection": read_json(sweeps, "choices.json")["selection"]})

    def batches() -> Iterator[Columns]:
        for path, name, label in zip(tables, names, labels, strict=True):
            for columns in read_batches(path):
                count = len(columns["start_s"])
                yield {
                    "recording": np.full(count, name),
                    "label": np.full(count, label),
                    "start_s": columns["start_s"],
                    "features": recipe.finish(columns),
                }

    write_table(output, batches(), lambda: notes | vars(recipe))
