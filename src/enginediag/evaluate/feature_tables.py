"""The feature tables and sweep tables that users get. They use the choices made on all data."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from enginediag.arrays import Columns
from enginediag.evaluate.fitting import Choices, Tables
from enginediag.evaluate.folds import FINAL, Folds
from enginediag.evaluate.survey import Survey
from enginediag.evaluate.trials import Member
from enginediag.features.base import Decision
from enginediag.features.recipe import Recipe
from enginediag.features.table import write_table
from enginediag.io.json_files import write_json
from enginediag.io.tables import write_csv

WINDOWS_A_ROW_GROUP = 512


def final_recipe(
    member: Member, folds: Folds, choices: Choices, extracted: Tables
) -> tuple[Recipe, Decision]:
    """The recipe of the model that trains on everything, and the reasons for its selection of modes."""
    recipe, train = Recipe.of(member.features, member.config, choices[FINAL].learned), folds.final.train
    columns = folds.data.gather(extracted, train, skip=("log_mel",)) if recipe.feature.needs.select else {}
    return recipe.select(columns, folds.data.window_state[train])


def write_sweep_tables(
    folder: Path, member: Member, folds: Folds, choices: Choices, extracted: Tables
) -> None:
    folder.mkdir()
    chosen, (recipe, selected) = choices[FINAL], final_recipe(member, folds, choices, extracted)
    if chosen.table:
        states = folds.data.states
        write_csv(
            folder / "sweep.csv",
            [row | {"state": states[row["state"]]} if "state" in row else row for row in chosen.table],
        )
    if selected.table:
        write_csv(folder / "modes.csv", selected.table)
    write_json(folder / "choices.json", chosen.notes | recipe.stored)


def write_feature_table(
    path: Path, name: str, survey: Survey, choices: Choices, parts: Sequence[tuple[Member, Tables]]
) -> None:
    """The parts of a combination stand side by side."""
    first = parts[0][0]
    folds, mounting = survey.folds(first.features, first.config), survey.mountings[first.sensor]
    recipes = [final_recipe(member, folds, choices, extracted)[0] for member, extracted in parts]
    data = folds.data
    names, labels = np.array([row.name for row in data.rows]), np.array([row.label for row in data.rows])

    def batches() -> Iterator[Columns]:
        for start in range(0, len(data.recording), WINDOWS_A_ROW_GROUP):
            windows = np.arange(start, min(start + WINDOWS_A_ROW_GROUP, len(data.recording)))
            x = [r.finish(data.gather(own, windows)) for r, (_, own) in zip(recipes, parts, strict=True)]
            rows = data.recording[windows]
            yield {
                "recording": names[rows],
                "label": labels[rows],
                "start_s": data.start_s[windows],
                "features": np.hstack(x),
            }

    notes = {
        "simulated": survey.simulated,
        **{n: getattr(mounting, n) for n in ("sample_rate", "lowest_rate", "unit")},
    }
    notes |= recipes[0].stored | {"name": name}
    if recipes[0].feature.shape == "flat":
        notes["names"] = [own for recipe in recipes for own in recipe.names(mounting.sample_rate)]
    write_table(path, batches(), notes)
