"""Speed from the signal alone, against rota-order, in time and in error.

python benchmarks/bench_speed.py [DATA], where DATA holds diesel/ and engine/. The peer is GPL and no
dependency: `pip install --no-deps --target PEER rota-order`, and put PEER on PYTHONPATH.
"""

import sys
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from rota.speed import rpm_from_ridge

from enginediag.arrays import Floats
from enginediag.io.read import read
from enginediag.signals.speed import Speed
from enginediag.signals.tracking import track_speed
from enginediag.simulate import simulate_take, true_speed

RATE = 50_000
HALF_ORDERS = np.arange(1, 25) / 2  # a four-stroke's lines, as our comb has them

Take = tuple[Floats, float, Speed]
Tracker = Callable[[Floats, float, float], Speed]  # from a signal, its rate and its mean rpm


def peer(near: bool = False, **options: object) -> Tracker:
    def track(x: Floats, sample_rate: float, rpm: float) -> Speed:
        limits = (0.75 * rpm, 1.25 * rpm) if near else (400, 6000)
        with warnings.catch_warnings(action="ignore"):
            found = rpm_from_ridge(x, sample_rate, limits, **options)
        return Speed(found.t, found.rpm)

    return track


TRACKERS: dict[str, Tracker] = {
    "ours": lambda x, sample_rate, _: track_speed(x, sample_rate=sample_rate),
    "peer, defaults": peer(),
    "peer, half orders": peer(orders=HALF_ORDERS),
    "ours, near": lambda x, sample_rate, rpm: track_speed(x, sample_rate=sample_rate, near_rpm=rpm),
    "peer, half orders, near": peer(near=True, orders=HALF_ORDERS),
}


def simulated(ramp: float) -> Iterator[Take]:
    for state, rpm in (("normal", 800), ("misfire_3", 1500)):
        options = {"duration_s": 10, "ramp": ramp, "seed": 11}
        for x in simulate_take(state, rpm, 1, sample_rate=RATE, **options).values():
            yield x, RATE, true_speed(state, rpm, 1, **options)


def stated(path: Path, rpm: int, **options: object) -> Take:
    recording = read(path, **options)
    return recording.samples, recording.sample_rate, Speed(np.zeros(1), np.full(1, rpm))


def sets(data: Path | None) -> Iterator[tuple[str, list[Take]]]:
    yield "simulated, steady", list(simulated(0))
    yield "simulated, 40% run-up", list(simulated(0.4))
    if data:
        channels = [(rpm, str(column)) for rpm in (1500, 2100) for column in range(1, 6)]
        yield (
            "`diesel`",
            [stated(data / f"diesel/{n}.csv", n, channel=c, sample_rate=1e4) for n, c in channels],
        )
        yield "`engine`", [stated(path, int(path.stem[-7:-3])) for path in sorted(data.glob("engine/*.wav"))]


def measure(track: Tracker, takes: list[Take]) -> str:
    errors, seconds = [], 0.0
    for x, sample_rate, truth in takes:
        start = time.process_time()
        found = track(x, sample_rate, truth.rpm.mean())
        seconds += time.process_time() - start
        errors.append(100 * np.abs(found.rpm / np.interp(found.time_s, truth.time_s, truth.rpm) - 1))
    medians = np.array([np.median(error) for error in errors])
    pace = sum(len(x) / sample_rate for x, sample_rate, _ in takes) / seconds
    return (
        f"{pace:.0f} | {np.sum(medians < 1)} of {len(takes)} | {np.median(medians):.2f} | "
        f"{medians.max():.2f} | {np.concatenate(errors).max():.2f}"
    )


if __name__ == "__main__":
    print(
        "| Takes | Tracker | Times real time | Within 1% | Median take, % | Worst take, % | Worst moment, % |"
    )
    print("|---|---|--:|--:|--:|--:|--:|")
    for name, takes in sets(Path(sys.argv[1]) if sys.argv[1:] else None):
        for tracker, track in TRACKERS.items():
            print(f"| {name} | {tracker} | {measure(track, takes)} |", flush=True)
