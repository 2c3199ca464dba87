"""The jobs that draw the figures and write the report."""

import hashlib
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from enginediag.features.catalog import FEATURES
from enginediag.models.catalog import CLASSIFIERS
from enginediag.report.coverage import coverage
from enginediag.workflow.fingerprint import PACKAGE
from enginediag.workflow.sources import feature_code
from enginediag.workflow.training import FINAL

if TYPE_CHECKING:
    from enginediag.workflow.plan import Plan

STATES_A_SHEET = 8
EMBEDDED_WINDOWS = 180
MOST_TIMELINES = 50
HEALTHY = ("normal", "healthy")


def report_results(plan: "Plan") -> dict[str, Callable[[str], str]]:
    return {"figures": partial(_figures, plan), "report.html": partial(_report, plan)}


def _example_takes(plan: "Plan") -> dict[str, str]:
    """A take of each state, healthy first, and at one condition where possible so that they compare."""
    entries = plan.sources.labelled
    conditions = [entry.columns.get("condition", "") for entry in entries]
    states_at = Counter(
        condition for condition, _ in set(zip(conditions, (e.label for e in entries), strict=True))
    )
    examples: dict[str, str] = {}
    for row in sorted(range(len(entries)), key=lambda row: (-states_at[conditions[row]], conditions[row])):
        examples.setdefault(entries[row].label, plan.sources.takes[row])
    return {state: examples[state] for state in sorted(plan.states, key=lambda s: s.lower() not in HEALTHY)}


def _pictured_features(plan: "Plan") -> list[str]:
    names = dict.fromkeys(pipeline.split("/")[0] for pipeline in plan.pipelines)
    return [name for name in names if FEATURES[name].kind != "spectrum"]


def _state_sheets(plan: "Plan") -> list[str]:
    examples, sources, drawn = list(_example_takes(plan).items()), plan.sources, []
    for first in range(0, len(examples), STATES_A_SHEET):
        states, takes = map(list, zip(*examples[first : first + STATES_A_SHEET], strict=True))
        add = partial(plan.graph.add, "draw", size_mb=max(plan.graph.jobs[take].size_mb for take in takes))
        shared: dict[str, Any] = {
            "states": states,
            "sheet": f"_{first // STATES_A_SHEET + 1}" if first else "",
            "simulated": sources.simulated,
            "unit": sources.common["unit"],
        }
        arguments = shared | {"window_s": sources.window_s("spectrum")}
        drawn.append(add("jobs.state_figures:draw_waveforms", {"takes": takes}, arguments, title="waveforms"))
        for name in _pictured_features(plan):
            feature = FEATURES[name]
            sweeps = plan.result(f"results/sweeps/{name}") if feature.select else None
            drawn.append(
                add(
                    "jobs.state_figures:draw_feature",
                    {"takes": takes, "sweeps": sweeps},
                    shared | {"recipe": plan.training.recipe(name, plan.config, FINAL)},
                    title=name,
                    code=feature_code(name, feature.extract, feature.finish),
                )
            )
    return drawn


def _layers(plan: "Plan", name: str, classifier: str) -> str:
    layout, pipeline = plan.training.layout(name, plan.config), f"{name}/{classifier}"
    train, states = layout.folds[FINAL].train, layout.data.window_state
    each = max(2, EMBEDDED_WINDOWS // len(plan.states))
    by_state = [train[states[train] == state] for state in range(len(plan.states))]
    rows = np.unique(np.concatenate([own[np.arange(each) * len(own) // each] for own in by_state]))
    return plan.graph.add(
        "draw_layers",
        "jobs.layer_figures:draw_layers",
        {
            "fit": plan.training.fit(pipeline, plan.config, FINAL),
            "features": plan.result(f"results/features/{name}.parquet"),
        },
        {"rows": rows, "states": states[rows], "simulated": plan.sources.simulated},
        title=pipeline,
        code=[CLASSIFIERS[classifier].code],
    )


def _tables(plan: "Plan", *names: str) -> list[str]:
    return [plan.result(f"results/tables/{name}.csv") for name in names]


def _figures(plan: "Plan", output: str) -> str:
    networks = dict.fromkeys(
        (name, CLASSIFIERS[classifier].base or classifier)
        for name, classifier in (pipeline.split("/") for pipeline in plan.pipelines)
    )
    layers = [_layers(plan, name, network) for name, network in networks if CLASSIFIERS[network].layered]
    inputs: Any = {
        "drawn": [*_state_sheets(plan), *layers],
        "scores": [plan.scored(pipeline) for pipeline in plan.pipelines],
        "tables": _tables(plan, "comparison", *plan.studies),
    }
    arguments = {"simulated": plan.sources.simulated}
    return plan.graph.add("result", "jobs.figures:figures", inputs, arguments, output=output, size_mb=0)


def _report(plan: "Plan", output: str) -> str:
    comparison, quality, *studies = _tables(plan, "comparison", "quality", *plan.studies)
    crosscheck = "results/tables/crosscheck.csv"
    inputs: Any = {
        "scores": [plan.scored(pipeline) for pipeline in plan.pipelines],
        "detector": plan.training.detector(),
        "comparison": comparison,
        "quality": quality,
        "studies": studies,
        "crosscheck": plan.result(crosscheck) if crosscheck in plan.results else None,
        "sweeps": [plan.result(path) for path in plan.results if path.startswith("results/sweeps/")],
        "diagnoses": plan.result("results/diagnoses.csv"),
        "verdicts": plan.verdicts()[: MOST_TIMELINES * len(plan.models)],
        "figures": plan.result("results/figures"),
    }
    settings = asdict(plan.config)
    if not plan.sources.simulated:
        del settings["simulation"]
    arguments = {
        "coverage": coverage(plan.sources.labelled),
        "windows_s": {pipeline: plan.sources.window_s(pipeline.split("/")[0]) for pipeline in plan.models},
        "settings": settings,
        "simulated": plan.sources.simulated,
    }
    template = hashlib.sha256((PACKAGE / "report/page.html.j2").read_bytes()).hexdigest()
    return plan.graph.add(
        "result", "jobs.report:report", inputs, arguments, output=output, stamp=template, size_mb=0
    )
