"""Planning and a no-op rerun of the default pipelines on many short simulated recordings.

python benchmarks/scale.py [RECORDINGS]

Snakemake's cost does not depend on what the files hold. So only the jobs that planning reads from really
run, here in one process; the other outputs are empty.
"""

import shutil
import sys
from contextlib import chdir
from pathlib import Path

import numpy as np
import soundfile
from enginediag.lookup import load
from enginediag.workflow.graph import PendingError
from enginediag.workflow.plan import Plan
from enginediag.workflow.runner import publish
from projects import OUT, run_project

from enginediag.config import load_config

HOME, RATE = OUT / "scale", 4000


def make(plan: Plan, output: str) -> None:
    if not Path(output).exists():
        job = plan.graph.jobs[output]
        for file in job.files:
            make(plan, file)
        Path(output).parent.mkdir(parents=True, exist_ok=True)
        load(job.function)(Path(output), **job.inputs, **job.arguments)


def make_checkpoints(plan: Plan) -> None:
    for output in plan.results:
        while output not in plan.graph.jobs:
            try:
                plan.result(output)
            except PendingError as pending:
                make(plan, pending.job.output)


def fake_the_rest(plan: Plan) -> None:
    for job in plan.graph.jobs.values():  # inputs come first
        if not (output := Path(job.output)).exists():
            draft = Path("draft")
            draft.touch() if output.suffix else draft.mkdir()
            output.parent.mkdir(parents=True, exist_ok=True)
            publish(draft, output, job.key)


if __name__ == "__main__":
    count, rng = int(sys.argv[1]) if sys.argv[1:] else 2000, np.random.default_rng(0)
    shutil.rmtree(HOME, ignore_errors=True)
    HOME.mkdir(parents=True)
    for take in range(count):
        soundfile.write(HOME / f"{take}.wav", 0.1 * rng.standard_normal(RATE // 2), RATE)
    rows = [f"{take}.wav,state {take % 4}" for take in range(count)]
    (HOME / "recordings.csv").write_text("\n".join(["path,label", *rows]))
    costs = {"Planning a new project": run_project(HOME, {}, "--dry-run")}
    with chdir(HOME):
        make_checkpoints(plan := Plan(load_config(Path())))
        costs["Planning all that follows the sweeps"] = run_project(HOME, {}, "--dry-run")
        fake_the_rest(plan)
    costs["A rerun with nothing to do"] = run_project(HOME, {})
    assert "Nothing to be done" in (HOME / "run.log").read_text()
    print(f"| {count} recordings, {len(plan.graph.jobs)} jobs | Wall, s | Peak, MB |\n|---|--:|--:|")
    for work, cost in costs.items():
        print(f"| {work} | {cost.wall_s:.1f} | {cost.peak_mb:.0f} |")
