"""A digest of all the code that each stage can run: ours by whole packages, and others' by version.

Each stage's digest covers the stages before it. Whatever is not listed here counts from the first, so
a new package or dependency can cause too many reruns, but never too few.
"""

import re
import sys
from collections import defaultdict
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

from enginediag.workflow.digests import content_digest, digest
from enginediag.workflow.folders import PACKAGE

STAGES = ("recordings", "features", "training", "results", "report")
NO_STAGE = "none"

# By path from the package, or from the Snakefile's folder. The longest match counts.
SOURCE = {
    "recordings": ("evaluate/ingest.py", "evaluate/leaks", "settings/subset.py"),
    "features": ("decompose", "vectors.py", "features", "rules/features.smk", "scripts/features"),
    "training": (
        *("models", "pipeline", "diagnose", "evaluate", "wording.py"),
        *("rules/common.smk", "rules/paths", "rules/training.smk", "scripts/training"),
        *("rules/gpu.smk", "workflow/devices.py"),
    ),
    "results": (
        "model.py",
        "evaluate/crosscheck.py",
        "evaluate/tables.py",
        "evaluate/giveaways.py",
        "evaluate/stored.py",
        "evaluate/feature_tables.py",
        "rules/results.smk",
        "rules/catalog.smk",
        "scripts/results",
    ),
    "report": ("report", "analyze/views.py", "analyze/cycles.py", "rules/report.smk", "scripts/report"),
    # Settings reach a job as values, and those are in its digest.
    NO_STAGE: (
        *("settings", "config.py", "cli", "analyze", "monitor", "training.py", "snakemake"),
        *("rules/resources.smk", "rules/publishing.smk", "scripts/publishing"),
    ),
}
DEPENDENCIES = {
    "features": ("numba",),
    "training": ("keras", "tensorflow", "scikit-learn"),
    "results": ("vmdpy", "emd-signal", "librosa"),
    "report": ("jinja2", "matplotlib"),
    NO_STAGE: (
        *("snakemake", "snakemake-executor-plugin-slurm", "snakemake-interface-logger-plugins"),
        *("typer", "rich", "psutil", "watchdog"),
    ),
}
_SUFFIXES = (".py", ".smk", ".j2")


def stage_of(path: Path) -> str:
    stages = {name: stage for stage, names in SOURCE.items() for name in names}
    places = (place.as_posix() for place in (path, *path.parents))
    return next((stages[place] for place in places if place in stages), STAGES[0])


def code_digests(home: Path) -> dict[str, str]:
    """`home` is the Snakefile's folder."""
    facts: dict[str, list[Any]] = defaultdict(list, {STAGES[0]: [sys.version_info[:2]]})
    for root, folder in ((PACKAGE, ""), (home, "rules"), (home, "scripts")):
        for file in sorted(path for path in (root / folder).rglob("*") if path.suffix in _SUFFIXES):
            path = file.relative_to(root)
            facts[stage_of(path)].append([path.as_posix(), content_digest(file)])
    stages = {name: stage for stage, names in DEPENDENCIES.items() for name in names}
    for requirement in metadata.requires("enginediag") or ():
        name = re.split(r"[^\w.-]", requirement)[0].lower()
        if not re.search(r"extra == .(test|bench)", requirement):
            with suppress(metadata.PackageNotFoundError):
                facts[stages.get(name, STAGES[0])].append([name, metadata.version(name)])
    return {stage: digest(*(facts[own] for own in STAGES[: place + 1])) for place, stage in enumerate(STAGES)}
