"""The questions of bench_trust.py on simulated takes: `python benchmarks/bench_trust_simulated.py [PART...]`.

The parts are dead, tutorial, seconds and rooms. No verdict is on a take that was trained on.
"""

import sys
import tempfile
import warnings
from collections import defaultdict
from functools import lru_cache
from itertools import product

import numpy as np
import pandas as pd
import soundfile
from scipy.signal import fftconvolve

import enginediag as ed
from enginediag.arrays import Floats
from enginediag.model import Model
from enginediag.signals.disturbances import TESTS
from enginediag.simulate import simulate_take

RATE, SURE, SEED = 20_000, 0.8, 23
CHANNELS = ("accelerometer", "microphone")
DEAD = ("misfire_1", "misfire_3", "misfire_6")
FAULTS = ("blocked_intake", "misfire_3", "misfire_6", "low_fuel_supply", "fuel_leak")


@lru_cache(100)
def _simulated(state: str, rpm: int, take: int, seconds: float) -> dict[str, Floats]:
    return simulate_take(state, rpm, take, duration_s=seconds, seed=SEED)


def simulated(
    state: str, rpm: int, take: int, channel: str = "accelerometer", seconds: float = 4.0
) -> Floats:
    return _simulated(state, rpm, take, seconds)[channel]


def train_simulated(
    takes: list[tuple[str, int, int]],
    channel: str = "accelerometer",
    column: str = "condition",
    **settings: object,
) -> Model:
    """The speed goes into the manifest's `column`."""
    with tempfile.TemporaryDirectory() as folder:
        rows = [
            {"path": f"{folder}/{n}.wav", "label": state, column: rpm}
            for n, (state, rpm, _) in enumerate(takes)
        ]
        for row, take in zip(rows, takes, strict=True):
            soundfile.write(row["path"], simulated(*take, channel), RATE, "FLOAT")
        return ed.train(pd.DataFrame(rows), "combined/linear", **settings)


def print_dead() -> None:
    def passed(
        models: list[Model], states: tuple[str, ...], speeds: tuple[int, ...], takes: int, channel: str
    ) -> str:
        own = [
            simulated(state, rpm, 50 + take, channel)
            for state in states
            for rpm in speeds
            for take in range(takes)
        ]
        verdicts = [model.diagnose(ed.Recording(x, RATE)) for model in models for x in own]
        sure = sum(v.diagnosis not in (*states, "unknown") and v.confidence >= SURE for v in verdicts)
        return f"{sum(v.healthy for v in verdicts)} of {len(verdicts)}" + f", {sure} sure and wrong" * bool(
            sure
        )

    print("| Simulated: trained on | Channel | Tested on | Called healthy |\n|---|---|---|--:|")
    for channel in CHANNELS:
        for count, speeds in ((1, (600, 800, 1000)), (3, (600, 800, 1000)), (2, (800,)), (3, (800,))):
            plans = [
                [("normal", rpm, 3 * draw + take) for rpm in speeds for take in range(count)]
                for draw in range(4)
            ]
            models = [train_simulated(plan, channel) for plan in plans]
            trained = f"| healthy, {count} at each of {len(speeds)} speeds | {channel}"
            print(
                f"{trained} | healthy | {passed(models, ('normal',), speeds, 18 // len(speeds), channel)} |"
            )
            print(f"{trained} | dead cylinders | {passed(models, DEAD, speeds, 1, channel)} |")


def print_tutorial() -> None:
    """So small a model differs much from draw to draw, so each draw has takes of its own on both sides."""
    cases = [(state, None) for state in ("normal", *FAULTS)] + [("normal", name) for name in TESTS]
    heads = " | ".join(name or state for state, name in cases)
    print(f"| Simulated: called healthy (and surely), of 48 | {heads} |")
    print("|---|" + "--:|" * len(cases))
    for channel, speeds in product(CHANNELS, ((700, 800, 900), (700, 800, 900, 1000, 1100))):
        counts, rng = np.zeros((len(cases), 2), int), np.random.default_rng(SEED)
        for draw in range(100, 116):
            model = train_simulated([*product(("normal", "misfire_1"), speeds, [draw])], channel, "rpm")
            for (place, (state, name)), rpm in product(enumerate(cases), (750, 800, 850)):
                x = simulated(state, rpm, 100 + draw, channel)
                x = TESTS[name](rng)(x, RATE, rng) if name else x
                verdict = model.diagnose(ed.Recording(x, RATE), rpm=rpm)
                counts[place] += verdict.healthy, verdict.healthy and verdict.confidence >= SURE
        cells = " | ".join(f"{passed} ({sure})" for passed, sure in counts)
        print(f"| {channel}, {len(speeds)} speeds | {cells} |", flush=True)


def print_seconds() -> None:
    """A fault's second comes at the end, and across three windows."""
    print("| Simulated: the model knows | Recording | Named | Called healthy | Of |\n|---|---|--:|--:|--:|")
    for known in (("normal", "misfire_1", *FAULTS), ("normal", "misfire_1"), ("normal",)):
        counts = defaultdict(list)
        for channel in CHANNELS:
            model = train_simulated([*product(known, (700, 800, 900), [300])], channel, "rpm")
            for rpm, take in product((750, 800, 850), (301, 302, 303)):
                x = simulated("normal", rpm, take, channel, 60)
                others = [simulated("normal", rpm, 10 * take + number, channel) for number in range(5)]
                cases = [
                    ("healthy, 6 s", "normal", [x[: 6 * RATE]]),
                    ("healthy, 60 s", "normal", [x]),
                    ("healthy, 6 s less 1,024 samples", "normal", [x[:50_000], x[51_024 : 6 * RATE]]),
                    ("healthy, five takes joined", "normal", others),
                    ("healthy, 1 s from another take", "normal", [x[: 5 * RATE], others[0][:RATE]]),
                ]
                for fault in FAULTS:
                    second = simulated(fault, rpm, take, channel)[:RATE]
                    around = ([x[: 5 * RATE], second], [x[:55_000], second, x[3 * RATE : 5 * RATE]])
                    cases += [("1 s faulty", fault, parts) for parts in around]
                for case, state, parts in cases:
                    verdict = model.diagnose(ed.Recording(np.concatenate(parts), RATE))
                    counts[case].append([verdict.diagnosis == state, verdict.healthy, 1])
        for case, own in counts.items():
            print(
                f"| {len(known)} of 7 states | {case} | {' | '.join(map(str, np.sum(own, axis=0)))} |",
                flush=True,
            )


def print_rooms() -> None:
    """Trained with no room, and heard in rooms whose diffuse reverberation falls by 60 dB in 0.4 s."""
    states, rng, time_s = (
        ("normal", "misfire_1", *FAULTS),
        np.random.default_rng(SEED),
        np.arange(8000) / RATE,
    )
    model = train_simulated([*product(states[:2], (700, 800, 900), [400])], "microphone", "rpm")
    print("| Simulated: direct sound | Healthy: right | Trained fault: right | Untrained: healthy |")
    print("|---|--:|--:|--:|")
    for direct_db in (15, 10, 5, 0):
        counts = np.zeros((3, 2), int)
        for (place, state), rpm, take in product(enumerate(states), (750, 800, 850), range(401, 407)):
            room = rng.standard_normal(len(time_s)) * 10 ** (-3 * time_s / 0.4) * (time_s > 0.004)
            room *= 10 ** (-direct_db / 20) / np.linalg.norm(room)
            x = simulated(state, rpm, take, "microphone")
            verdict = model.diagnose(ed.Recording(x + fftconvolve(x, room)[: len(x)], RATE))
            counts[min(place, 2)] += verdict.diagnosis == state if place < 2 else verdict.healthy, 1
        print(
            f"| {direct_db} dB | {' | '.join(f'{some} of {total}' for some, total in counts)} |", flush=True
        )


PARTS = {"dead": print_dead, "tutorial": print_tutorial, "seconds": print_seconds, "rooms": print_rooms}

if __name__ == "__main__":
    if not set(sys.argv[1:]) <= set(PARTS):
        sys.exit(__doc__)
    warnings.simplefilter("ignore", UserWarning)  # a fold of few takes may give its labels away
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
        print()
