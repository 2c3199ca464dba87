"""Runs a project's workflow and measures it."""

import csv
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import yaml

ROOT = Path(__file__).resolve().parents[1]
OUT = ROOT / "benchmarks/out"
COMPARISON = "results/tables/comparison.csv"
ENGINEDIAG = [sys.executable, "-c", "from enginediag.cli import app; app()"]


@dataclass(frozen=True)
class Cost:
    wall_s: float
    cpu_s: float
    peak_mb: float  # of the largest process


def measure(command: list[object], log: Path | None = None) -> Cost:
    with (log or Path(os.devnull)).open("w") as file:
        start = time.perf_counter()
        process = subprocess.Popen([*map(str, command)], stdout=file, stderr=file)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed. See {log}.")
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def run_project(project: Path, config: dict[str, object], *arguments: str, cores: object = "all") -> Cost:
    project.mkdir(parents=True, exist_ok=True)
    (project / "config.yaml").write_text(yaml.safe_dump(config))
    return measure([*ENGINEDIAG, "run", project, *arguments, "--cores", cores], project / "run.log")


def comparison(project: Path) -> list[dict[str, str]]:
    with (project / COMPARISON).open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))
