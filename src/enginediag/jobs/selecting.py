"""Completes a recipe from training windows."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from enginediag.arrays import Columns
from enginediag.features.catalog import FEATURES
from enginediag.features.recipe import Recipe
from enginediag.lookup import load
from enginediag.settings.project import as_attributes


def with_selection(
    recipe: Recipe, columns: Columns, states: NDArray[np.int64]
) -> tuple[Recipe, list[dict[str, Any]]]:
    """The recipe with its selection, where its feature makes one, and the table behind it."""
    step = FEATURES[recipe.name].select
    if not step:
        return recipe, []
    outcome = load(step.function)(columns, states, as_attributes(recipe.settings))
    return replace(recipe, selection=outcome["selection"]), outcome["table"]
