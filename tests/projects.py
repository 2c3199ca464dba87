"""Tiny projects, and Snakemake run on them as a user runs it."""

import csv
import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import soundfile
import yaml

ROOT = Path(__file__).resolve().parents[1]
RATE = 8000
TONES_HZ = {"healthy": 300, "worn": 1100, "loose": 2300}
SHARDED = {"ingest": "json", "sweep": "npy", "extract": "npy", "diagnose": "json"}
QUICK = {
    "mapping": {"k_range": [2, 3]},
    "denoising": {"k_range": [2, 3]},
    "lstm": {"epochs": 2, "units": 8},
    "cnn": {"epochs": 1},
}


def hum(state, take, seconds=2.0, rate=RATE):
    """Simulated: a tone for each state, over a rumble and a hiss that all share."""
    rng = np.random.default_rng([TONES_HZ[state], take])
    time = np.arange(round(seconds * rate)) / rate
    tones = [np.sin(2 * np.pi * hertz * time + rng.uniform(0, 6)) for hertz in (70, TONES_HZ[state])]
    return 0.2 * sum(tones) + 0.02 * rng.standard_normal(len(time))


def record(project, state, take, **options):
    name = f"{state}_{take}.wav"
    soundfile.write(project / name, hum(state, take, **options), options.get("rate", RATE))
    return {"path": name, "label": state}


def write_manifest(project, rows):
    with (project / "recordings.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, list({column: None for row in rows for column in row}))
        writer.writeheader()
        writer.writerows(rows)


def write_config(project, config):
    (project / "config.yaml").write_text(yaml.safe_dump(config))


def make_project(project, config, states=("healthy", "worn"), takes=2):
    project.mkdir(parents=True, exist_ok=True)
    rows = [record(project, state, take) for state in states for take in range(takes)]
    write_manifest(project, rows)
    write_config(project, config)
    return rows


def command(project, *arguments, cores=2, root=ROOT):
    paths = ["--snakefile", root / "Snakefile", "--directory", project]
    return [sys.executable, "-m", "snakemake", *arguments, *paths, "--cores", str(cores)]


def attempt(project, *arguments, cores=2, root=ROOT):
    return subprocess.run(
        command(project, *arguments, cores=cores, root=root),
        env=os.environ | {"PYTHONPATH": str(root / "src")},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def run(project, *arguments, **options):
    """How many jobs of each rule ran."""
    result = attempt(project, *arguments, **options)
    assert result.returncode == 0, result.stdout[-6000:]
    return Counter(re.findall(r"Finished jobid: \d+ \(Rule: (\w+)\)", result.stdout))


def costly_work(project, *arguments, **options):
    """What a run computed: recordings for the sharded stages, and jobs for the others."""

    def done():
        files = {
            stage: project.glob(f"results/cache/{stage}/**/*.{suffix}") for stage, suffix in SHARDED.items()
        }
        return {(stage, file, file.stat().st_mtime_ns) for stage, own in files.items() for file in own}

    before = done()
    jobs = run(project, *arguments, **options)
    fits = {rule: count for rule, count in jobs.items() if rule.startswith("fit")}
    return dict(Counter(stage for stage, _, _ in done() - before)) | fits


def clone(folder):
    for name in ("src", "rules", "scripts", "profiles", "envs"):
        shutil.copytree(ROOT / name, folder / "clone" / name)
    shutil.copy(ROOT / "Snakefile", folder / "clone")
    return folder / "clone"


def cli(*arguments):
    return subprocess.run(
        [Path(sys.executable).with_name("enginediag"), *arguments], capture_output=True, text=True
    )


def table(project, name):
    with (project / "results" / name).open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def outcome(project):
    """Every table and prediction, times aside."""
    results = project / "results"
    tables = {
        str(name): [{k: v for k, v in row.items() if k not in TIMES} for row in table(project, name)]
        for name in (path.relative_to(results) for path in results.rglob("*.csv"))
        if name.parts[0] not in ("cache", "retired")
    }
    return tables | {path.name: path.read_bytes() for path in results.glob("predictions/*/*.parquet")}


TIMES = {"sweep_s", "extract_s", "train_s", "ours_s", "reference_s", "speed_ratio"}
