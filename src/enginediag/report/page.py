"""Writes the report: one page that needs no other file."""

import platform
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from importlib.metadata import PackageNotFoundError, version
from itertools import islice
from pathlib import Path
from typing import Any

import yaml

from enginediag.diagnose.verdict import band_text, segment_text
from enginediag.evaluate.leaks.confounds import Confound
from enginediag.evaluate.project import Project
from enginediag.evaluate.scores import Score
from enginediag.evaluate.survey import Survey
from enginediag.features.catalog import FEATURES, parts_of
from enginediag.report import findings, tables
from enginediag.report.choices import read_choices
from enginediag.report.coverage import coverage, coverage_cautions, link_cautions
from enginediag.report.embedding import read_figures
from enginediag.report.html import render
from enginediag.report.sensors import sensor_advice
from enginediag.report.timeline import Timeline, timeline
from enginediag.settings.project import SIMULATED

MOST_TIMELINES = 50
PACKAGES = "enginediag snakemake numpy scipy numba scikit-learn tensorflow keras pyarrow matplotlib"


def _versions() -> dict[str, str]:
    versions = {"Python": platform.python_version()}
    for package in PACKAGES.split():
        try:
            versions[package] = version(package)
        except PackageNotFoundError:
            continue
    return versions


def _figures(folder: Path) -> dict[str, list[dict[str, str]]]:
    sections: dict[str, list[dict[str, str]]] = {}
    for figure in read_figures(folder):
        sections.setdefault(figure["section"], []).append(figure)
    return sections


def _timelines(project: Project, verdicts: Iterable[dict[str, Any]], best: str) -> dict[str, Timeline]:
    config, by_recording = project.config, dict[str, list[dict[str, Any]]]()
    for verdict in islice(verdicts, MOST_TIMELINES * len(project.models)):
        if "error" not in verdict:
            by_recording.setdefault(verdict["recording"], []).append(verdict)
    windows_s = {name: FEATURES[parts_of(name.split("/")[0])[0]].window_s(config) for name in project.models}
    windows_s["novelty"] = config.spectrum.window_s
    return {name: timeline(own, windows_s, best) for name, own in by_recording.items()}


def write_report(
    path: Path,
    project: Project,
    survey: Survey,
    *,
    scores: list[Score],
    novelty: Score,
    confounds: list[Confound],
    rows: Mapping[str, tables.Rows],
    sweeps: Mapping[str, Path],
    diagnosed: tables.Rows,
    verdicts: Iterable[dict[str, Any]],
    figures: Path,
) -> None:
    """`rows` has each table by name, and `sweeps` the first sensor's folder for each decomposed feature."""
    learned = {score["pipeline"].split("/")[0]: score["learned"][project.sensors[0]] for score in scores}
    choices = {name: read_choices(folder, learned.get(name, [])) for name, folder in sweeps.items()}
    covered = coverage(project.labelled, survey.rows)
    cautions = [
        *findings.split_cautions(scores, novelty),
        *link_cautions(survey),
        *findings.score_cautions(scores),
        *coverage_cautions(covered, novelty["split"], survey.simulated),
        *findings.quality_cautions(rows["quality"]),
        *(caution for name in learned if name in choices for caution in choices[name].cautions),
    ]
    best = findings.ranked(scores)[0] if scores else None
    disturbed = {score["pipeline"]: str(score["disturbed"]["accuracy"]) for score in scores}
    compared = [row | {"disturbed": disturbed[row["pipeline"]]} for row in rows["comparison"]]
    settings = asdict(project.config)
    if project.config.recordings != SIMULATED:
        del settings["simulation"]
    page = render(
        "page.html.j2",
        simulated=survey.simulated,
        answer=findings.answer(scores, novelty, project.states, confounds),
        best=best,
        confounded=bool(confounds),
        cautions=cautions,
        remedies=list(dict.fromkeys(caution.remedy for caution in cautions if caution.remedy)),
        comparison=tables.trials("comparison", compared, best["pipeline"]) if best else [],
        robustness=tables.robustness(rows["robustness"]),
        sensors=tables.sensors(rows["sensors"]) if "sensors" in rows else None,
        sensor_advice=sensor_advice(best) if best and len(project.sensors) > 1 else "",
        first_sensor=project.sensors[0],
        states=tables.states(covered),
        quality=tables.quality(rows["quality"]),
        choices=choices,
        features=list(dict.fromkeys([*(part for name in learned for part in parts_of(name)), *choices])),
        unknown_text=findings.unknown_text(novelty),
        unknowns=tables.unknowns(novelty["rows"]),
        diagnoses=tables.diagnoses(diagnosed),
        validations={row["pipeline"]: row["validation"] for row in diagnosed if row["validation"]},
        diagnosed_count=len({row["recording"] for row in diagnosed if not row["error"]}),
        timelines=_timelines(project, verdicts, best["pipeline"] if best else ""),
        band_text=band_text,
        segment_text=segment_text,
        studies={name: tables.trials(name, rows[name]) for name in project.studies},
        crosscheck=tables.crosscheck(rows["crosscheck"]) if "crosscheck" in rows else None,
        figures=_figures(figures),
        settings=yaml.safe_dump(settings, default_flow_style=None, allow_unicode=True, sort_keys=False),
        versions=_versions(),
    )
    path.write_text(page, encoding="utf-8", errors="backslashreplace")
