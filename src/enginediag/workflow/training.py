"""The jobs that choose, train and score."""

from dataclasses import asdict
from typing import Any

import numpy as np

from enginediag.errors import InputError
from enginediag.evaluate.dataset import Dataset
from enginediag.evaluate.layout import Layout
from enginediag.evaluate.studies import Trial
from enginediag.features.catalog import FEATURES
from enginediag.features.recipe import Recipe
from enginediag.models.catalog import CLASSIFIERS
from enginediag.settings.project import Config, EvaluationSettings, pick
from enginediag.workflow.sources import Sources, feature_code

FINAL = -1  # the fold that trains on everything


def pipeline_code(pipeline: str) -> list[str]:
    """All that a trained pipeline looks up by name to classify a window."""
    name, classifier = pipeline.split("/")
    kind, feature = CLASSIFIERS[classifier], FEATURES[name]
    return [
        *feature_code(name, feature.extract, feature.finish),
        kind.code,
        CLASSIFIERS[kind.base or classifier].code,
    ]


class Training:
    def __init__(self, sources: Sources) -> None:
        self.sources, self.graph, self.config = sources, sources.graph, sources.config
        self._layouts: dict[tuple[float, EvaluationSettings], Layout] = {}
        self._choices: dict[tuple[str, EvaluationSettings], str] = {}

    def layout(self, feature: str, config: Config) -> Layout:
        window_s, entries = self.sources.window_s(feature), self.sources.labelled
        if (key := (window_s, config.evaluation)) not in self._layouts:
            data = Dataset.of(entries, self.sources.outlines, window_s)
            self._layouts[key] = Layout.of(data, entries, config.evaluation, config.seed)
        return self._layouts[key]

    def choices(self, name: str, config: Config) -> str | None:
        """The checkpoint that chooses for each fold, if the feature has one."""
        if not (step := FEATURES[name].choose):
            return None
        if (key := (name, config.evaluation)) not in self._choices:
            layout = self.layout(name, config)
            arguments = {
                "step": step.function,
                "settings": pick(config, step.needs),
                "states": layout.data.window_state,
                "training_rows": [fold.train for fold in layout.folds],
            }
            inputs: Any = {"sweeps": self.sources.sweeps(name)}
            self._choices[key] = self.graph.add(
                "choose",
                "jobs.choose:choose",
                inputs,
                arguments,
                title=name,
                suffix=".json",
                code=[step.function],
            )
        return self._choices[key]

    def recipe(self, name: str, config: Config, place: int) -> Recipe:
        """Without its selection, which the job that uses it makes."""
        feature, choices = FEATURES[name], self.choices(name, config)
        choice = self.graph.result_of(choices)["outcomes"][place]["choice"] if choices else None
        needs = [*feature.extract.needs, *(feature.select.needs if feature.select else ())]
        return Recipe(name, self.sources.window_s(name), pick(config, needs), choice)

    def fit(self, pipeline: str, config: Config, place: int, repeat: int = 0) -> str:
        name, classifier = pipeline.split("/")
        kind, feature, layout = CLASSIFIERS[classifier], FEATURES[name], self.layout(name, config)
        arguments = {
            "classifier": classifier,
            "settings": asdict(getattr(config, kind.section)) if kind.section else {},
            "seed": config.seed + repeat,
            "states": layout.trained_states(place),
            "labels": layout.labels[place],
        }
        if kind.base:
            base = self.fit(f"{name}/{kind.base}", config, place, repeat)
            return self.graph.add(
                "fit_head", "jobs.fit:fit_head", {"base": base}, arguments, title=pipeline, code=[kind.code]
            )
        recipe = self.recipe(name, config, place)
        arguments |= {"recipe": recipe, **vars(layout.folds[place])}
        code = [kind.code, *(step.function for step in (feature.select, feature.finish) if step)]
        tables = self.sources.tables(name, recipe.choice)
        return self.graph.add("fit", "jobs.fit:fit", {"tables": tables}, arguments, title=pipeline, code=code)

    def _noisy(self, trial: Trial, layout: Layout, place: int, fit: str) -> str:
        recording, test = layout.data.recording, layout.folds[place].test
        rows = np.unique(recording[test])
        places = [(test[recording[test] == row] - np.searchsorted(recording, row)).tolist() for row in rows]
        return self.graph.add(
            "add_noise",
            "jobs.noise:add_noise",
            {"fit": fit, "takes": [self.sources.takes[row] for row in rows]},
            {"places": places, "snrs_db": trial.config.study.snr_db, "seed": trial.config.seed},
            title=trial.pipeline,
            suffix=".npz",
            code=pipeline_code(trial.pipeline),
        )

    def score(self, trial: Trial, repeat: int = 0) -> str:
        name = trial.pipeline.split("/")[0]
        layout = self.layout(name, trial.config)
        tests = [fold.test for fold in layout.folds[:FINAL]]
        fits = [self.fit(trial.pipeline, trial.config, place, repeat) for place in range(len(tests))]
        noisy = (
            None if trial.snr_db is None else [self._noisy(trial, layout, *fit) for fit in enumerate(fits)]
        )
        arguments = {
            "data": layout.data,
            "tests": tests,
            "units": None if layout.split == "window" else layout.units,
            "described": {
                "pipeline": trial.pipeline,
                "simulated": self.sources.simulated,
                **layout.described,
            },
            "snr_db": trial.snr_db,
        }
        inputs: Any = {"fits": fits, "noisy": noisy, "choices": self.choices(name, trial.config)}
        return self.graph.add("score", "jobs.score:pool", inputs, arguments, title=trial.pipeline, size_mb=0)

    def detector(self) -> str:
        layout = self.layout("spectrum", self.config)
        # A limit is set on a state's other windows, so a fold with one window a state has none.
        places = [place for place, own in enumerate(layout.labels) if np.bincount(own["states"]).max() > 1]
        if len(places) < 2:
            raise InputError(
                f"{self.config.recordings}: the recordings are too few and too short to set and test the "
                "novelty limits. Record three or more takes of a state, or takes of several seconds."
            )
        arguments = {
            "recording": layout.data.recording,
            "names": self.sources.names,
            "folds": [vars(layout.folds[at]) | {"labels": layout.novelty_labels(at)} for at in places],
            "sample_rate": self.sources.common["sample_rate"],
            "described": {"window_s": self.sources.window_s("spectrum"), **layout.described},
        }
        inputs: Any = {"tables": self.sources.tables("spectrum", None)}
        return self.graph.add("fit_detector", "jobs.novelty:fit_detector", inputs, arguments)
