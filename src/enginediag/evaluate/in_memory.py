"""Runs a project's steps in this process. The workflow makes the same calls, a job each."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from enginediag.evaluate.assemble import assemble
from enginediag.evaluate.copies import Copies, copied_rows
from enginediag.evaluate.detection import fit_detector
from enginediag.evaluate.fitting import Choices, Fit, Tables, choose, fit_head, fit_member
from enginediag.evaluate.folds import FINAL
from enginediag.evaluate.ingest import ingest
from enginediag.evaluate.project import Project
from enginediag.evaluate.robustness import measure_robustness
from enginediag.evaluate.scores import Score, score_trial
from enginediag.evaluate.survey import survey
from enginediag.evaluate.trials import Member, Trial
from enginediag.evaluate.weighing import Says, weigh
from enginediag.features import steps
from enginediag.features.base import Learned
from enginediag.features.catalog import FEATURES, parts_of
from enginediag.features.recipe import Recipe
from enginediag.models.catalog import DETECTOR_ONLY
from enginediag.pipeline.trained import Trained
from enginediag.signals.copies import Purpose
from enginediag.signals.sources import by_file, measured_speed
from enginediag.signals.take import Take

T = TypeVar("T")


def _on_all_cores(function: Callable[[Any], T], items: Iterable[Any]) -> list[T]:
    """The kernels release the interpreter's lock, and networks train in processes of their own."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    with ThreadPoolExecutor(cores) as pool:
        return list(pool.map(function, items))


class InMemory:
    """Holds every recording, and each step's result for the steps that share it."""

    def __init__(self, project: Project) -> None:
        self.config = config = project.config
        files = _on_all_cores(lambda own: list(ingest(own, config.sample_rate)), by_file(project.sources))
        read = {source: (signal, notes) for file in files for source, signal, notes in file}
        self.ingested = {
            sensor: [(read[source][0].outline, read[source][1]) for source in own]
            for sensor, own in project.sensor_sources.items()
        }
        self.survey = survey(project, self.ingested)
        self.takes = [
            Take(
                {sensor: read[own[row]][0] for sensor, own in project.sensor_sources.items()},
                measured_speed([read[source][0] for source in project.speed_sources[row]], config),
                entry.rpm,
            )
            for row, entry in enumerate(project.labelled)
        ]
        self._made: dict[str, Any] = {}
        self.detections = [
            fit_detector(
                own, self.survey, self._extracted(own.features, own.sensor), self._copies(own, "training")
            )
            for own in Trial(DETECTOR_ONLY, config).detectors
        ]

    def score(self, trial: Trial) -> Score:
        folds = list(self.survey.folds(trial.members[0].features, self.config).tested)
        held_out = [[fit.held_out for fit in self.fits(member, folds)] for member in trial.members]
        return score_trial(trial, self.survey, held_out, self._says(trial), self.detections)[0]

    def train(self, trial: Trial) -> Trained:
        ingested = self.ingested.values()
        if len({row.label for row in self.survey.rows}) == 1:
            return assemble(trial, self.survey, ingested, self.detections, [], {}, None, None)
        folds = list(self.survey.folds(trial.members[0].features, self.config).all)
        finals = [self.fits(member, folds)[folds.index(FINAL)] for member in trial.members]
        score = self.score(trial)
        robustness = self.robustness(trial, score)
        return assemble(
            trial, self.survey, ingested, self.detections, finals, self._says(trial), score, robustness
        )

    def robustness(self, trial: Trial, score: Score) -> Score:
        folds, members = list(self.survey.folds(trial.members[0].features, self.config).tested), []
        for member in trial.members:
            choices = self._choices(member.features, member.sensor)
            fits = zip(folds, self.fits(member, folds), strict=True)
            members.append(
                [(fit.pipeline, self._copies(member, "tests", choices[name].learned)) for name, fit in fits]
            )
        vitals = [self._copies(detector, "tests") for detector in trial.detectors]
        detections = list(zip(self.detections, vitals, strict=True))
        return measure_robustness(trial, self.survey, members, self._says(trial), detections, score)

    def _once(self, key: object, make: Callable[[], T]) -> T:
        if repr(key) not in self._made:
            self._made[repr(key)] = make()
        return self._made[repr(key)]

    def _swept(self, features: str, sensor: str) -> Tables:
        def sweep(take: Take) -> Any:
            return steps.joined(steps.sweep(features, self.config, take, sensor))

        return self._once(("sweep", features, sensor), lambda: _on_all_cores(sweep, self.takes))

    def _choices(self, features: str, sensor: str) -> Choices:
        if not FEATURES[features].needs.choose:
            return Choices({})
        folds, swept = self.survey.folds(features, self.config), self._swept(features, sensor)
        return self._once(("choose", features, sensor), lambda: choose(features, self.config, folds, swept))

    def _extracted(self, features: str, sensor: str, choice: Learned | None = None) -> Tables:
        recipe = Recipe.of(features, self.config, choice)
        swept = self._swept(features, sensor) if recipe.feature.reuses_sweep else None

        def extract(row: int) -> Any:
            return steps.joined(steps.extract(recipe, self.takes[row], sensor, swept[row] if swept else None))

        key = ("extract", features, sensor, choice)
        return self._once(key, lambda: _on_all_cores(extract, range(len(self.takes))))

    def _copies(self, member: Member, purpose: Purpose, choice: Learned | None = None) -> Copies:
        rows = copied_rows(self.survey, member, purpose)
        recipe = Recipe.of(member.features, self.config, choice)

        def extract(row: int) -> Any:
            return steps.extract_copies(recipe, self.takes[row], member.sensor, purpose, self.config.seed)

        key = (purpose, member.features, member.sensor, choice, rows)
        return self._once(key, lambda: dict(zip(rows, _on_all_cores(extract, rows), strict=True)))

    def fits(self, member: Member, names: list[str]) -> list[Fit]:
        folds = self.survey.folds(member.features, self.config)
        choices = self._choices(member.features, member.sensor)
        bases = dict(zip(names, self.fits(member.base, names), strict=True)) if member.base else {}
        tables = {
            name: self._extracted(member.features, member.sensor, choices[name].learned) for name in names
        }

        copies = self._copies(member, "training")

        def fit(name: str) -> Fit:
            if bases:
                return fit_head(member, folds, name, bases[name])
            return fit_member(member, folds, name, tables[name], choices, copies)

        key = ("fit", member.features, member.sensor, member.classifier)
        return _on_all_cores(lambda name: self._once((key, name), lambda: fit(name)), names)

    def _says(self, trial: Trial) -> Says:
        if not (stand_in := trial.stand_in):
            return {}
        parts = parts_of(stand_in.features)
        extracted = {sensor: [self._extracted(part, sensor) for part in parts] for sensor in self.ingested}
        return self._once(
            ("weigh", parts), lambda: weigh(self.survey.folds(parts[0], self.config), extracted)
        )
