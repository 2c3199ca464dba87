"""What one fold learns: a feature's choice, and a member's classifier."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from enginediag.arrays import Columns, Floats
from enginediag.evaluate.copies import Copies, within
from enginediag.evaluate.folds import Folds
from enginediag.evaluate.trials import Member
from enginediag.features import steps
from enginediag.features.base import Decision
from enginediag.features.recipe import Recipe
from enginediag.io.json_files import read_json, write_json
from enginediag.models.base import Embedding, TrainingSet
from enginediag.models.catalog import CLASSIFIERS
from enginediag.models.devices import fitter
from enginediag.models.heads.sturdy import WithCopies
from enginediag.pipeline.pipeline import PIPELINE_FILE, Pipeline, described, where_described
from enginediag.settings.project import Config

Tables = Sequence[Columns]  # of one feature of one sensor: a table for each labelled recording


@dataclass(frozen=True)
class Choices:
    """A feature's choice in each fold, and the processor seconds of the sweep behind them."""

    by_fold: dict[str, Decision]
    sweep_s: float = 0.0

    def __getitem__(self, fold: str) -> Decision:
        return self.by_fold.get(fold, Decision())

    def save(self, path: Path) -> None:
        write_json(path, self)

    @classmethod
    def load(cls, path: str | Path | None = None) -> "Choices":
        """A feature that chooses nothing has no file, and gets empty choices."""
        if not path:
            return cls({})
        stored = read_json(path)
        return cls({fold: Decision(**own) for fold, own in stored["by_fold"].items()}, stored["sweep_s"])


def choose(features: str, config: Config, folds: Folds, swept: Tables) -> Choices:
    states = folds.data.window_state
    columns = folds.data.gather(swept, np.arange(len(states)), skip=("modes",))
    by_fold = {
        name: steps.choose(
            features, config, {c: v[fold.train] for c, v in columns.items()}, states[fold.train]
        )
        for name, fold in folds.all.items()
    }
    return Choices(by_fold, float(columns["seconds"].sum()))


@dataclass(frozen=True)
class HeldOut:
    """A fit's answers on the windows that its fold tests, with a column for each of the dataset's states."""

    probabilities: Floats
    facts: dict[str, Any]

    @classmethod
    def load(cls, folder: str | Path) -> "HeldOut":
        return cls(np.load(Path(folder, "held_out.npy")), read_json(folder, "facts.json"))


@dataclass(frozen=True)
class Fit:
    pipeline: Pipeline | None  # none where the feature describes no window of some state
    held_out: HeldOut
    embedded: Columns  # a network's `train` and `test` windows, for its heads

    def save(self, folder: Path) -> None:
        folder.mkdir()
        if self.pipeline:
            self.pipeline.save(folder)
        np.save(folder / "held_out.npy", self.held_out.probabilities)
        write_json(folder / "facts.json", self.held_out.facts)
        np.savez(folder / "embedded.npz", allow_pickle=False, **self.embedded)

    @classmethod
    def load(cls, folder: str | Path) -> "Fit":
        pipeline = Pipeline.load(Path(folder)) if Path(folder, PIPELINE_FILE).exists() else None
        return cls(pipeline, HeldOut.load(folder), dict(np.load(Path(folder, "embedded.npz"))))


def fit_member(
    member: Member, folds: Folds, fold: str, extracted: Tables, choices: Choices, copies: Copies
) -> Fit:
    data, own = folds.data, folds.all[fold]
    columns = data.gather(extracted, own.train)
    recipe = Recipe.of(member.features, member.config, choices[fold].learned)
    recipe, _ = recipe.select(columns, data.window_state[own.train])
    train = recipe.finish(columns)
    x = {
        "train": train,
        "test": recipe.finish(data.gather(extracted, own.test)) if len(own.test) else train[:0],
    }
    facts = {
        "learned": {**(recipe.choice or {}), **(recipe.selection or {})},
        "sweep_s": choices.sweep_s,
        "extract_s": columns["seconds"].mean() * len(data.recording),
        "train_s": 0.0,
        "parameters": 0,
    }
    return _fit(member, folds, fold, recipe, x, facts, copies=within(copies, data, own.train))


def fit_head(member: Member, folds: Folds, fold: str, base: Fit) -> Fit:
    assert base.pipeline
    return _fit(member, folds, fold, base.pipeline.recipe, base.embedded, base.held_out.facts, base.pipeline)


def for_all_states(probabilities: Floats, trained: list[str], states: list[str]) -> Floats:
    """A state that the fold did not train on gets 0."""
    widened = np.zeros((len(probabilities), len(states))) + 0 * probabilities[:, :1]  # NaN rows stay NaN
    widened[:, [states.index(state) for state in trained]] = probabilities
    return widened


def _with_copies(training: TrainingSet, folds: Folds, fold: str, copies: Copies) -> TrainingSet:
    """Adds each disturbed copy as a take of its own. Copy 0 is undisturbed, so `training` has it already."""
    trained, first_take = folds.trained_states(fold), training.takes.max() + 1
    parts = [(training.x, training.states, training.takes, np.zeros(len(training.x), bool))]
    for recording, table in copies.items():
        kept = described(table["features"]) & (table["copy"] > 0)
        states = np.full(kept.sum(), trained.index(folds.data.rows[recording].label))
        parts.append(
            (table["features"][kept], states, first_take + table["copy"][kept], table["noisy"][kept])
        )
        first_take += table["copy"].max() + 1
    x, states, takes, noisy = map(np.concatenate, zip(*parts, strict=True))
    return WithCopies(x, states, takes, takes, np.zeros_like(takes), noisy)


def _fit(
    member: Member,
    folds: Folds,
    fold: str,
    recipe: Recipe,
    x: dict[str, NDArray[Any]],
    earlier: dict[str, Any],
    base: Pipeline | None = None,
    copies: Copies | None = None,
) -> Fit:
    kind, config, states = CLASSIFIERS[member.classifier], member.config, folds.trained_states(fold)
    kept, all_states = described(x["train"]), folds.data.states
    if len(np.unique(folds.data.window_state[folds.all[fold].train[kept]])) < len(states):
        facts = earlier | {"train_windows": 0, "train_accuracy": 0.0}
        return Fit(None, HeldOut(np.full((len(x["test"]), len(all_states)), np.nan), facts), {})
    training = folds.training_set(fold, x["train"], kept)
    start = time.perf_counter()  # a network trains in a process of its own
    settings = getattr(config, kind.section) if kind.section else None
    classifier = fitter(kind.code, config.device)(
        _with_copies(training, folds, fold, copies or {}) if member.learns_from_copies else training,
        settings,
        config.seed + member.repeat,
    )
    seconds = time.perf_counter() - start
    predict: Callable[[NDArray[Any]], Floats] = classifier.probabilities
    embedded = {}
    if isinstance(classifier, Embedding):
        x = embedded = {part: classifier.embed(values) for part, values in x.items()}
        predict = classifier.probabilities_from
    trained, tested = (where_described(predict, x[part], len(states)) for part in ("train", "test"))
    facts = earlier | {
        "train_windows": len(training.states),
        "train_accuracy": np.mean(trained[kept].argmax(axis=1) == training.states),
        "train_s": earlier["train_s"] + seconds,
        "parameters": earlier["parameters"] + (classifier.parameter_count or 0),
    }
    pipeline = Pipeline(recipe, member.classifier, states, classifier, base.classifier if base else None)
    return Fit(pipeline, HeldOut(for_all_states(tested, states, all_states), facts), embedded)
