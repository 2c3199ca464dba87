"""The wall time that a finished project would take on more cores, from the job times in its logs.

python benchmarks/many_cores.py PROJECT

Jobs start as soon as their inputs, the checkpoints that planned them and a core are free. Snakemake's own
time is left out. The cluster has a core for every job, and each job first waits in the queue.
"""

import heapq
import re
import sys
from contextlib import chdir
from pathlib import Path

from enginediag.workflow.graph import Job
from enginediag.workflow.plan import Plan

from enginediag.config import load_config

QUEUE_S = 30
LOCAL_RULES = ("survey", "choose", "score", "result")


def seconds(job: Job) -> float:
    name = job.output.removeprefix("results/") if job.rule == "result" else job.name
    (log,) = Path("results/cache/logs").glob(f"*/{name}.log")
    return float(re.findall(r"done in ([\d.]+) s", log.read_text())[-1])


def prerequisites(plan: Plan) -> dict[str, set[str]]:
    jobs = plan.graph.jobs
    needs = {output: set(job.files) for output, job in jobs.items()}
    for output, job in jobs.items():
        if job.rule not in ("simulate", "ingest", "survey"):
            needs[output].add(plan.sources.survey)
        if job.rule == "extract":
            feature = job.name.rpartition("-")[0]
            needs[output] |= {
                o
                for o, other in jobs.items()
                if other.rule == "choose" and other.name.rpartition("-")[0] == feature
            }
    return needs


def wall_time(needs: dict[str, set[str]], costs: dict[str, float], cores: int) -> float:
    now, running, done, waiting = 0.0, [], set(), list(needs)
    while waiting or running:
        for output in [output for output in waiting if needs[output] <= done][: cores - len(running)]:
            waiting.remove(output)
            heapq.heappush(running, (now + costs[output], output))
        now, output = heapq.heappop(running)
        done.add(output)
    return now


if __name__ == "__main__":
    with chdir(sys.argv[1]):
        plan = Plan(load_config(Path()))
        plan.explore()
        costs = {output: seconds(job) for output, job in plan.graph.jobs.items()}
    needs, jobs = prerequisites(plan), plan.graph.jobs
    for cores in (1, 2, 16):
        print(f"{cores} cores: {wall_time(needs, costs, cores):.0f} s")
    queued = {
        output: cost + QUEUE_S * (jobs[output].rule not in LOCAL_RULES) for output, cost in costs.items()
    }
    print(f"cluster: {wall_time(needs, queued, len(jobs)):.0f} s")
    longest = max(costs, key=costs.__getitem__)
    print(f"{len(jobs)} jobs; the longest is {longest} at {costs[longest]:.0f} s")
