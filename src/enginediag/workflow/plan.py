"""Which results a project has, and the job that makes each."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from enginediag.errors import InputError
from enginediag.evaluate.splits import resolve_split
from enginediag.evaluate.studies import STUDIES, Trial
from enginediag.features.catalog import FEATURES
from enginediag.models.catalog import DETECTOR_ONLY
from enginediag.settings.project import Config, pick
from enginediag.workflow.fingerprint import file_stamp
from enginediag.workflow.graph import Graph, Job, PendingError
from enginediag.workflow.reporting import report_results
from enginediag.workflow.sources import Sources, reading_options
from enginediag.workflow.training import FINAL, Training, pipeline_code

CROSSCHECKED_TAKES = 2


def feature_of(pipeline: str) -> str:
    return pipeline.split("/")[0]


class Plan:
    """Paths are relative to the project, which must be the working directory."""

    def __init__(self, config: Config) -> None:
        self.config, self.graph = config, Graph()
        self.pipelines = list(dict.fromkeys(config.pipelines))
        self.studies = {name: STUDIES[name](config) for name in config.studies}
        kinds = {FEATURES[feature_of(trial.pipeline)].kind for trial in self.trials} | {"spectrum"}
        self.sources = Sources(self.graph, config, kinds)
        self.training = Training(self.sources)
        resolve_split(config.evaluation.split, self.sources.labelled)  # refuses a bad one before any job runs
        self.states = sorted({entry.label for entry in self.sources.labelled})
        if len(self.states) == 1:
            if self.studies:
                raise InputError(
                    "config.yaml: studies need two or more states. Label a second, or set `studies: []`."
                )
            self.pipelines = []
        self.models = self.pipelines or [DETECTOR_ONLY]
        self.features = list(dict.fromkeys(feature_of(trial.pipeline) for trial in self.trials))
        self.results = self._results()

    @property
    def trials(self) -> list[Trial]:
        main = [Trial(pipeline, self.config) for pipeline in self.pipelines]
        return main + [trial for trials in self.studies.values() for trial in trials]

    def _results(self) -> dict[str, Callable[[str], str]]:
        results: dict[str, Callable[[str], str]] = {
            "tables/comparison.csv": partial(self._trial_table, self.trials[: len(self.pipelines)]),
            "tables/quality.csv": self._quality,
            "tables/novelty.csv": self._novelty,
            "diagnoses.csv": self._diagnoses,
        }
        if any(FEATURES[name].method for name in self.features):
            results["tables/crosscheck.csv"] = self._crosscheck
        results |= {
            f"tables/{name}.csv": partial(self._trial_table, trials) for name, trials in self.studies.items()
        }
        results |= {f"features/{name}.parquet": partial(self._features, name) for name in self.features}
        results |= {
            f"sweeps/{name}": partial(self._sweeps, name) for name in self.features if FEATURES[name].method
        }
        results |= {
            f"predictions/{name}.parquet": partial(self._predictions, name) for name in self.pipelines
        }
        results |= {f"models/{name}": partial(self._model, name) for name in self.models}
        results |= report_results(self)
        if self.sources.unlabelled:
            results[".all_diagnosed"] = self._all_diagnosed
        return {f"results/{path}": make for path, make in results.items()}

    def result(self, output: str) -> str:
        """Plans a result's job, and returns its path."""
        if output not in self.results:
            raise InputError(f"{output}: this project's config.yaml asks for no such result.")
        return output if output in self.graph.jobs else self.results[output](output)

    def _choices(self) -> list[str]:
        choices = {self.training.choices(feature_of(trial.pipeline), trial.config) for trial in self.trials}
        return sorted(filter(None, choices))

    def targets(self) -> list[str]:
        """Naming every checkpoint here lets them all run side by side."""
        return [self.sources.survey, *self._choices(), *self.results]

    def staging_inputs(self, job: Job) -> list[str]:
        """Extra inputs that finish all sweeps before any choice, and all choices before any result."""
        if job.rule == "result":
            for choices in self._choices():
                self.graph.result_of(choices)
        elif job.rule == "choose" and not Path(job.output).exists():
            return sorted({file for choices in self._choices() for file in self.graph.jobs[choices].files})
        return []

    def explore(self) -> bool:
        """Plans all that can be planned yet, and says whether that was everything."""
        for output in self.results:
            with suppress(PendingError):
                self.result(output)
        with suppress(PendingError):
            self.targets()
        return all(output in self.graph.jobs for output in self.results)

    def intermediate(self, name: str) -> Job:
        """A cluster job starts from its own output, so it may ask for one that is not planned yet."""
        if name not in self.graph.named:
            self.sources.survey  # noqa: B018
        if name not in self.graph.named:
            self.explore()
        if name not in self.graph.named:
            raise InputError(
                "The config, manifest or recordings changed while the workflow ran. Run it again."
            )
        return self.graph.named[name]

    def scored(self, pipeline: str) -> str:
        return self.training.score(Trial(pipeline, self.config))

    def verdicts(self) -> list[str]:
        return [
            self.graph.add(
                "diagnose",
                "jobs.diagnose:diagnose",
                {"model": self.result(f"results/models/{pipeline}")},
                {"name": entry.name, **reading_options(entry)},
                title=entry.path.name,
                suffix=".json",
                code=[
                    FEATURES["spectrum"].extract.function,
                    *(pipeline_code(pipeline) if self.pipelines else []),
                ],
                stamp=stamp,
                size_mb=stamp[0] * 4e-6 if stamp else 0,
            )
            for entry, stamp in ((entry, file_stamp(entry.path)) for entry in self.sources.unlabelled)
            for pipeline in self.models
        ]

    def _add(self, output: str, function: str, inputs: Any, **arguments: Any) -> str:
        return self.graph.add("result", f"jobs.{function}", inputs, arguments, output=output)

    def _trial_table(self, trials: list[Trial], output: str) -> str:
        repeats = [
            [self.training.score(trial, repeat) for repeat in range(trial.repeats)] for trial in trials
        ]
        scores = sorted({score for scores in repeats for score in scores})
        rows = [
            (trial.columns, [*map(scores.index, own)]) for trial, own in zip(trials, repeats, strict=True)
        ]
        return self._add(output, "tables:trial_table", {"scores": scores}, trials=rows)

    def _quality(self, output: str) -> str:
        rows = [
            {"recording": entry.name}
            | {
                "recording (manifest)" if name == "recording" else name: cell
                for name, cell in entry.columns.items()
            }
            for entry in self.sources.labelled
        ]
        inputs = {"survey": self.sources.survey}
        return self._add(
            output, "tables:quality_table", inputs, rows=rows, window_s=max(self.sources.windows_s)
        )

    def _novelty(self, output: str) -> str:
        return self._add(output, "tables:novelty_table", {"detector": self.training.detector()})

    def _diagnoses(self, output: str) -> str:
        return self._add(output, "tables:diagnoses_table", {"verdicts": self.verdicts()})

    def _all_diagnosed(self, output: str) -> str:
        finished = [self.result(other) for other in self.results if other != output]
        inputs = {"diagnoses": "results/diagnoses.csv", "finished": finished}
        return self._add(output, "tables:require_diagnoses", inputs)

    def _crosscheck(self, output: str) -> str:
        self.sources.outlines  # noqa: B018  (bad input stops the run first)
        inputs = {"takes": self.sources.takes[:CROSSCHECKED_TAKES]}
        settings = pick(self.config, ["vmd", "sifting"])
        return self._add(
            output, "crosscheck:compare", inputs, window_s=min(self.sources.windows_s), settings=settings
        )

    def _sweeps(self, name: str, output: str) -> str:
        layout, recipe = (
            self.training.layout(name, self.config),
            self.training.recipe(name, self.config, FINAL),
        )
        select, rows = FEATURES[name].select, layout.folds[FINAL].train
        tables = self.sources.tables(name, recipe.choice) if select else []
        return self.graph.add(
            "result",
            "jobs.feature_tables:sweep_tables",
            {"tables": tables, "choices": self.training.choices(name, self.config)},
            {
                "recipe": recipe,
                "rows": rows,
                "states": layout.data.window_state[rows],
                "state_names": self.states,
            },
            output=output,
            code=[select.function] if select else [],
        )

    def _features(self, name: str, output: str) -> str:
        recipe, finish = self.training.recipe(name, self.config, FINAL), FEATURES[name].finish
        sweeps = self.result(f"results/sweeps/{name}") if finish else None
        arguments = {
            "names": self.sources.names,
            "labels": [entry.label for entry in self.sources.labelled],
            "recipe": recipe,
            "notes": {"simulated": self.sources.simulated, **self.sources.common},
        }
        inputs: Any = {"tables": self.sources.tables(name, recipe.choice), "sweeps": sweeps}
        code = [finish.function] if finish else []
        return self.graph.add(
            "result", "jobs.feature_tables:feature_table", inputs, arguments, output=output, code=code
        )

    def _predictions(self, pipeline: str, output: str) -> str:
        return self._add(output, "tables:predictions", {"scored": self.scored(pipeline)})

    def _model(self, pipeline: str, output: str) -> str:
        inputs = {"detector": self.training.detector()}
        if self.pipelines:
            inputs |= {
                "fit": self.training.fit(pipeline, self.config, FINAL),
                "scored": self.scored(pipeline),
            }
        card = {"pipeline": pipeline, "states": self.states, "simulated": self.sources.simulated}
        card |= {"flag_unknown": self.config.flag_unknown, **self.sources.common}
        return self._add(output, "bundle:bundle", inputs, card=card)
