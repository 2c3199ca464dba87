"""Times our functions and their peers in one process, and prints the ratios."""

import os
import time
import tracemalloc
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

BUDGET_S = 0.5


@dataclass(frozen=True)
class Case:
    work: str
    size: str
    ours: Callable[[], object]
    peers: dict[str, Callable[[], object]] = field(default_factory=dict)


def best_seconds(call: Callable[[], object]) -> float:
    """The best of as many runs as fit the budget. A call slower than the budget runs once."""
    times: list[float] = []
    while sum(times) < BUDGET_S and len(times) < 200:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def peak_megabytes(call: Callable[[], object]) -> float:
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def print_table(cases: Iterable[Case]) -> None:
    """Peers that compile or trace on first use must be warmed up by whoever yields the case."""
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])  # some peers start threads whatever they are told
    print("| Work | Input | Ours, ms | Peak, MB | Peers, ms (times ours) |\n|---|---|--:|--:|---|")
    for case in cases:
        case.ours()
        ours, peak = best_seconds(case.ours), peak_megabytes(case.ours)
        peers = sorted((best_seconds(call), name) for name, call in case.peers.items())
        against = "; ".join(f"{name} {time * 1e3:,.2f} (**{time / ours:,.1f}x**)" for time, name in peers)
        print(f"| {case.work} | {case.size} | {ours * 1e3:,.3f} | {peak:.1f} | {against} |", flush=True)
