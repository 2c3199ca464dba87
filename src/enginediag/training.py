"""Compare pipelines and train a model in memory, with the numbers that the workflow gives."""

import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from threadpoolctl import threadpool_limits

from enginediag.config import parse_config
from enginediag.errors import InputError
from enginediag.evaluate.giveaways import giveaways
from enginediag.evaluate.in_memory import InMemory
from enginediag.evaluate.leaks.confounds import Confound
from enginediag.evaluate.project import Project
from enginediag.evaluate.tables import trial_row
from enginediag.evaluate.trials import Trial
from enginediag.io.manifest import read_manifest
from enginediag.model import Model
from enginediag.models.backend import keep_keras_loaded
from enginediag.models.catalog import DETECTOR_ONLY
from enginediag.models.devices import device_here

if TYPE_CHECKING:
    import pandas as pd


def compare(manifest: Any, pipelines: Sequence[str] | None = None, **settings: Any) -> "pd.DataFrame":
    """The comparison table, a row a pipeline. `manifest` is a path or a DataFrame.

    `settings` are those of config.yaml, with a section as a dict.

    >>> compare("recordings.csv", ["mfcc/svm"], evaluation={"split": "condition"}).accuracy  # doctest: +SKIP
    """
    import pandas as pd

    project = _project(manifest, [pipelines] if isinstance(pipelines, str) else pipelines, settings)
    if not project.comparison:
        raise InputError(
            f"All recordings are '{project.states[0]}', so there is nothing to compare. Use `train`."
        )
    with _as_in_a_job():
        run = InMemory(project)
        confounds = _warn_of_giveaways(project, run)
        return pd.DataFrame([trial_row(trial, [run.score(trial)], confounds) for trial in project.comparison])


def train(manifest: Any, pipeline: str = "spectrum/linear", **settings: Any) -> Model:
    """A model fitted on all labelled recordings, and calibrated on held-out ones. One state gives a detector.

    >>> train("recordings.csv", "spectrum/linear").save("model")  # doctest: +SKIP
    """
    project = _project(manifest, None if pipeline == DETECTOR_ONLY else [pipeline], settings)
    if pipeline == DETECTOR_ONLY and project.comparison:
        raise InputError(
            f"{DETECTOR_ONLY} is for one state. With several, name a pipeline such as spectrum/linear."
        )
    with _as_in_a_job():
        run = InMemory(project)
        _warn_of_giveaways(project, run)
        return Model(**vars(run.train(Trial(project.models[0], project.config))))


def _warn_of_giveaways(project: Project, run: InMemory) -> list[Confound]:
    confounds = giveaways(project, run.survey, run.ingested)
    for confound in confounds:
        warnings.warn(
            f"{confound.sentence} No score shows anything about the fault. {confound.remedy}", stacklevel=3
        )
    return confounds


@contextmanager
def _as_in_a_job() -> Iterator[None]:
    """Matrix products round differently on more threads. The limit ends with the call."""
    with threadpool_limits(1), keep_keras_loaded():
        yield


def _project(manifest: Any, pipelines: Sequence[str] | None, settings: dict[str, Any]) -> Project:
    if "recordings" in settings or settings.get("studies"):
        raise InputError("`recordings` and `studies` are settings of the workflow. Leave them out here.")
    config = parse_config(settings, None if pipelines is None else {"pipelines": list(pipelines)})
    if config.device == "gpu":
        device_here("gpu")  # refuses now, and not at the first network
    name = os.path.abspath(manifest) if isinstance(manifest, str | os.PathLike) else "The manifest"  # noqa: PTH100
    return Project(replace(config, recordings=name), read_manifest(manifest))
