"""Writes the report: one page that needs no other file."""

import base64
import platform
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import yaml
from jinja2 import Environment, PackageLoader, StrictUndefined

from enginediag.io.tables import read_csv
from enginediag.jobs.files import read_json
from enginediag.jobs.tables import band_text
from enginediag.report import findings, tables
from enginediag.report.choices import read_choices
from enginediag.report.coverage import coverage_cautions
from enginediag.report.timeline import Timeline, timeline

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
    for row in read_csv(folder / "captions.csv"):
        data = base64.b64encode((folder / row["file"]).read_bytes()).decode()
        sections.setdefault(row["section"], []).append(row | {"data": data})
    return sections


def _timelines(verdicts: list[str], windows_s: dict[str, float]) -> dict[str, Timeline]:
    by_recording: dict[str, list[dict[str, Any]]] = {}
    for verdict in map(read_json, verdicts):
        if "error" not in verdict:
            by_recording.setdefault(verdict["recording"], []).append(verdict)
    return {name: timeline(own, windows_s) for name, own in by_recording.items()}


def report(
    output: Path,
    *,
    scores: list[str],
    detector: str,
    comparison: str,
    quality: str,
    diagnoses: str,
    crosscheck: str | None,
    studies: list[str],
    sweeps: list[str],
    verdicts: list[str],
    figures: str,
    coverage: list[dict[str, Any]],
    windows_s: dict[str, float],
    settings: dict[str, Any],
    simulated: bool,
) -> None:
    scored = [read_json(folder, "score.json") for folder in scores]
    novelty = read_json(detector, "held_out.json")
    measured, diagnosed = read_csv(Path(quality)), read_csv(Path(diagnoses))
    learned = {score["pipeline"].split("/")[0]: score["learned"] for score in scored}
    choices = {path.name: read_choices(path, learned.get(path.name, [])) for path in map(Path, sweeps)}
    cautions = [
        *findings.split_cautions(scored, novelty),
        *findings.score_cautions(scored),
        *coverage_cautions(coverage, novelty["split"], simulated),
        *findings.quality_cautions(measured),
        *(caution for name in learned if name in choices for caution in choices[name].cautions),
    ]
    best = findings.ranked(scored)[0] if scored else None
    pages = Environment(
        loader=PackageLoader("enginediag.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = pages.get_template("page.html.j2").render(
        simulated=simulated,
        answer=findings.answer(scored, novelty, [row["state"] for row in coverage]),
        best=best,
        cautions=cautions,
        remedies=list(dict.fromkeys(caution.remedy for caution in cautions if caution.remedy)),
        comparison=tables.trials("comparison", read_csv(Path(comparison)), best["pipeline"]) if best else [],
        states=tables.states(coverage),
        quality=tables.quality(measured),
        choices=choices,
        features=list(dict.fromkeys([*learned, *choices])),
        false_alarm_text=findings.false_alarm_text(novelty),
        false_alarms=tables.false_alarms(novelty["rows"]),
        diagnoses=tables.diagnoses(diagnosed),
        validations={row["pipeline"]: row["validation"] for row in diagnosed if row["validation"]},
        diagnosed_count=len({row["recording"] for row in diagnosed if not row["error"]}),
        timelines=_timelines(verdicts, windows_s | {"novelty": novelty["window_s"]}),
        band_text=band_text,
        studies={path.stem: tables.trials(path.stem, read_csv(path)) for path in map(Path, studies)},
        crosscheck=tables.crosscheck(read_csv(Path(crosscheck))) if crosscheck else None,
        figures=_figures(Path(figures)),
        settings=yaml.safe_dump(settings, default_flow_style=None, allow_unicode=True, sort_keys=False),
        versions=_versions(),
    )
    output.write_text(page, encoding="utf-8")
