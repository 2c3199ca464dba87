"""Asks whether anything but the sound tells a project's states apart."""

from collections.abc import Mapping

import numpy as np

from enginediag.evaluate.leaks.confounds import Confound, confounds
from enginediag.evaluate.project import Project
from enginediag.evaluate.splits import resolve_split
from enginediag.evaluate.survey import Ingested, Survey
from enginediag.io.json_files import read_json

# What comes of these is among the file's own properties.
_READING_COLUMNS = ("path", "label", "channel", "sample_rate")


def giveaways(project: Project, survey: Survey, ingested: Mapping[str, Ingested]) -> list[Confound]:
    """Manifest columns and file properties that give a label away. With any, no score can be trusted."""
    evaluation, labels = project.config.evaluation, [row.label for row in survey.rows]
    takes, split = np.array([row.take for row in survey.rows]), resolve_split(evaluation.split, survey.rows)
    names = [
        name for name in project.labelled[0].columns if name.partition("[")[0].strip() not in _READING_COLUMNS
    ]
    columns = {name: [entry.columns[name] for entry in project.labelled] for name in names}
    found: dict[str, Confound] = {}
    for own in ingested.values():
        measured = {name: [notes["properties"][name] for _, notes in own] for name in own[0][1]["properties"]}
        for confound in confounds(labels, takes, columns | measured, split, ignored=evaluation.label_columns):
            found.setdefault(confound.name, confound)
    return list(found.values())


def load_giveaways(path: str) -> list[Confound]:
    return [Confound(**own) for own in read_json(path)]
