"""A feature's two costly steps over one signal, and its choice between them."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np

from enginediag.arrays import Columns, Indices
from enginediag.features.base import Decision
from enginediag.features.catalog import FEATURES
from enginediag.features.recipe import Recipe
from enginediag.settings.project import Config
from enginediag.settings.subset import config_of, pick
from enginediag.signals.copies import Purpose, copies, middle
from enginediag.signals.take import Take
from enginediag.signals.windows import Batch, Spans

_COPIED_S = 2.0
_MOST_COPIED_WINDOWS = 8
_warm: set[tuple[str, str]] = set()


def sweep(name: str, config: Config, take: Take, sensor: str) -> Iterator[Columns]:
    feature = FEATURES[name]
    own = config_of(pick(config, feature.needs.sweep))
    batches = Recipe.of(name, config).batches(take, sensor)
    return _timed((name, "sweep"), lambda batch: feature.sweep(batch, own), batches)


def choose(name: str, config: Config, swept: Columns, states: Indices) -> Decision:
    feature = FEATURES[name]
    return feature.choose(swept, states, config_of(pick(config, feature.needs.choose)))


def extract(recipe: Recipe, take: Take, sensor: str, swept: Columns | None = None) -> Iterator[Columns]:
    """`swept` is the signal's sweep, for a feature that reuses it."""

    def run(batch: Batch) -> Columns:
        if swept:
            rows = np.searchsorted(swept["number"], batch.spans.numbers)
            batch = replace(batch, swept={name: values[rows] for name, values in swept.items()})
        return recipe.extract(batch)

    return _timed((recipe.name, "extract"), run, recipe.batches(take, sensor))


def extract_copies(recipe: Recipe, take: Take, sensor: str, purpose: Purpose, seed: int) -> Columns:
    """From disturbed copies of a few windows. Adds each row's `copy`, `number` and if it is `noisy`."""
    is_costly = recipe.feature.shape != "flat"
    count = 1 if is_costly else min(max(round(_COPIED_S / recipe.window_s), 1), _MOST_COPIED_WINDOWS)
    spans = middle(recipe.cut(take, sensor), count)
    inside, ones = replace(spans, numbers=spans.numbers - spans.numbers[0]), np.ones(len(spans.numbers), bool)
    return joined(
        {"number": spans.numbers, "copy": number * ones, "noisy": ones & (disturbance.noise_db < np.inf)}
        | joined(map(recipe.extract, recipe.batches(copy, sensor, inside)))
        for number, (disturbance, copy) in enumerate(copies(take, sensor, spans, purpose, seed))
    )


def joined(batches: Iterable[Columns]) -> Columns:
    parts = list(batches)
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _timed(
    step: tuple[str, str], run: Callable[[Batch], Columns], batches: Iterable[Batch]
) -> Iterator[Columns]:
    """Adds each window's `number`, and the processor `seconds` that it took."""
    for batch in batches:
        numbers = batch.spans.numbers
        if step not in _warm:  # loading compiled code is no cost of the feature
            run(replace(batch, spans=Spans(numbers[:1], batch.spans.length)))
            _warm.add(step)
        start = time.thread_time()
        columns = run(batch)
        seconds = (time.thread_time() - start) / len(numbers)
        yield {"number": numbers, "seconds": np.full(len(numbers), seconds), **columns}
