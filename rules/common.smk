# Hands the library's plan to Snakemake.

import gc
import os
import shlex
import sys
from pathlib import Path

from snakemake.exceptions import IncompleteCheckpointException

from enginediag.config import load_config
from enginediag.errors import InputError
from enginediag.workflow.graph import PendingError
from enginediag.workflow.housekeeping import lock_project, record_use
from enginediag.workflow.plan import Plan
from enginediag.workflow.receipts import outdating_inputs


def plainly(function, *arguments):
    """Bad input ends the run with its message alone. A plan that needs a checkpoint waits for it."""
    try:
        return function(*arguments)
    except InputError as error:
        sys.exit(f"Error: {error}")
    except PendingError as pending:
        getattr(checkpoints, pending.job.rule).get(name=pending.job.name)
        raise


sys.executable = shlex.quote(sys.executable)  # Snakemake puts it into shell commands as it is
gc.set_threshold(500_000)  # planning makes many objects and frees few
# Left alone, glibc returns each batch's memory and faults it in again, which costs a job a fifth of its time.
os.environ.setdefault(
    "GLIBC_TUNABLES", "glibc.malloc.mmap_threshold=0x2000000:glibc.malloc.top_pad=0x4000000"
)
plan = plainly(lambda: Plan(load_config(Path(), config)))
held_locks = []


def every_result(wildcards):
    return plainly(plan.targets)


def planned(wildcards):
    """Intermediates have the wildcard `name`, and results the wildcard `result`."""
    if name := wildcards.get("name"):
        return plainly(plan.intermediate, name)
    return plan.graph.jobs[plainly(plan.result, f"results/{wildcards.result}")]


def job_files(wildcards):
    # Snakemake submits a running group again if a checkpoint ends meanwhile, so grouped runs go in stages.
    grouped = workflow.group_settings and workflow.group_settings.overwrite_groups
    try:
        job = planned(wildcards)
        staging = plainly(plan.staging_inputs, job) if grouped else []
    except IncompleteCheckpointException:
        # Snakemake would take an old result as final, and never run the checkpoint that it waits for.
        if result := wildcards.get("result"):
            workflow.dag.forcefiles.add(f"results/{result}")
        raise
    return job.files + staging + outdating_inputs(job.output, job.key)


def job_call(wildcards, output):
    """Taking `output` keeps this param, which can be large, out of Snakemake's records."""
    job = planned(wildcards)
    return {
        "function": job.function,
        "output": job.output,
        "key": job.key,
        "arguments": job.inputs | job.arguments,
    }


def growing(base, per_mb):
    """A resource that grows with the megabytes of signal that the job covers, and with each retry."""

    def resource(wildcards, attempt):
        try:
            return round(attempt * (base + per_mb * planned(wildcards).size_mb))
        except IncompleteCheckpointException:  # a dry run asks before the job is planned
            return base

    return resource


def lift_default_rate_limit():
    """Under a limit, each finished job leaves a timer that wakes the scheduler every second from then on.

    After some hundreds of jobs that takes most of a core. A limit that the user set stays.
    """
    limiter = workflow.scheduler.job_rate_limiter
    if limiter and (limiter.max_jobs, limiter.timespan) == (100, 1):
        workflow.scheduler.job_rate_limiter = None


wildcard_constraints:
    name="[A-Za-z0-9-]+",
