"""Recordings right for the spectrum, the orders and their fusion, with whole conditions held out.

python benchmarks/orders_accuracy.py [DATA], where DATA holds engine/, bearing/ and motor/.
"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

import numpy as np
import soxr

from enginediag.arrays import Floats, Singles
from enginediag.features.orders.rows import order_features
from enginediag.features.orders.speed import speed_of
from enginediag.features.spectrum import spectrum_features
from enginediag.io.manifest import read_manifest
from enginediag.io.read import read
from enginediag.models.base import TrainingSet
from enginediag.models.heads.linear import Linear
from enginediag.pipeline.fusion import fuse, fusion_weights, inner_probabilities
from enginediag.pipeline.pipeline import where_described
from enginediag.settings.machine import MachineSettings
from enginediag.signals.speed import Speed
from enginediag.signals.tacho import tacho_speed
from enginediag.simulate import FAULTS, simulate_take

SEEDS = range(40, 45)  # which the features were not developed on
RATE, WINDOW_S, FOLDS = 20000, 0.5, 5
SPEEDS, SENSORS = (600, 800, 1000), ("microphone", "accelerometer")
DIESEL, PLAIN = MachineSettings(4, 6), MachineSettings()


@dataclass(frozen=True)
class Take:
    state: str
    condition: str
    members: tuple[Singles, ...]


def features(x: Floats, rate: float, speed: Speed, strokes: int | None) -> tuple[Singles, Singles]:
    length = round(WINDOW_S * rate)
    windows = x[: len(x) // length * length].reshape(-1, length)
    centres_s = (np.arange(len(windows)) + 0.5) * WINDOW_S
    spectrum = spectrum_features(windows - windows.mean(axis=1, keepdims=True), rate)
    return spectrum, order_features(x, rate, speed, centres_s, WINDOW_S, strokes=strokes)


def tracked(x: Floats, rate: float, machine: MachineSettings, rpm: float | None) -> tuple[Singles, Singles]:
    return features(x, rate, speed_of(x, rate, machine, rpm), machine.strokes)


def with_useless_sensor(takes: list[Take]) -> list[Take]:
    """Two more members, which hold the features of some other take."""
    others = [takes[number] for number in np.random.default_rng(0).permutation(len(takes))]
    return [
        replace(
            take, members=take.members + tuple(map(np.resize, other.members, map(np.shape, take.members)))
        )
        for take, other in zip(takes, others, strict=True)
    ]


def scores(takes: list[Take]) -> list[float]:
    """For the spectrum, the orders, both, and both beside a useless sensor."""
    take_of = np.repeat(np.arange(len(takes)), [len(take.members[0]) for take in takes])
    truths = np.unique([take.state for take in takes], return_inverse=True)[1]
    states, groups = truths[take_of], np.unique([t.condition for t in takes], return_inverse=True)[1][take_of]
    members = [np.vstack(rows) for rows in zip(*(t.members for t in with_useless_sensor(takes)), strict=True)]
    choices = (slice(0, 1), slice(1, 2), slice(0, 2), slice(None))
    votes = np.zeros((len(choices), len(takes), truths.max() + 1))
    for fold in np.unique(groups % FOLDS):
        test = groups % FOLDS == fold
        inner, outer = [], []
        for x in members:
            sets = [
                TrainingSet(x[rows], states[rows], take_of[rows], groups[rows], groups[rows])
                for rows in (~test, ~test & np.isfinite(x).all(axis=1))
            ]
            inner.append(inner_probabilities(sets[0]))
            outer.append(where_described(Linear.fit(sets[1]).probabilities, x[test], votes.shape[2]))
        for vote, chosen in zip(votes, choices, strict=True):
            weights = fusion_weights(inner[chosen], states[~test], take_of[~test])
            np.add.at(vote, take_of[test], np.nan_to_num(fuse(outer[chosen], weights)))
    return (100 * np.mean((votes.argmax(axis=2) == truths) & votes.any(axis=2), axis=1)).tolist()


def simulated(seed: int) -> dict[str, list[Take]]:
    sets: dict[str, list[Take]] = {}
    for state, rpm, number in product(FAULTS, SPEEDS, (1, 2)):
        for sensor, x in simulate_take(state, rpm, number, duration_s=6, seed=seed).items():
            take = Take(state, str(rpm), tracked(x, RATE, DIESEL, rpm))
            sets.setdefault(f"Simulated, 7 states, unseen speed, {sensor}", []).append(take)
    states = ("normal", "normal", "misfire_1", "misfire_3", "misfire_6")
    for engine, (number, state), rpm in product(range(4 * seed, 4 * seed + 4), enumerate(states), SPEEDS):
        channels = simulate_take(state, rpm, number, seed=seed, engine=engine, pulses_per_rev=60)
        crank = tacho_speed(
            channels["encoder"], sample_rate=RATE, pulses_per_rev=60, reference=channels["cam"]
        )
        for sensor in SENSORS:
            take = Take(state.split("_")[0], str(engine), tracked(channels[sensor], RATE, DIESEL, rpm))
            sets.setdefault(f"Simulated, misfire or not, unseen engine, {sensor}", []).append(take)
            take = Take(state, str(engine), features(channels[sensor], RATE, crank, 4))
            sets.setdefault(f"Simulated, which cylinder, unseen engine, {sensor} and encoder", []).append(
                take
            )
    return sets


def real(data: Path) -> Iterator[tuple[str, list[Take]]]:
    for name, machine, to_rate in (
        ("engine", MachineSettings(4), None),
        ("bearing", PLAIN, None),
        ("motor", PLAIN, 16000),
    ):
        told, untold = [], []
        for entry in read_manifest(data / name / "recordings.csv"):
            recording = read(entry.path, channel=entry.channel, sample_rate=entry.sample_rate)
            rate, condition = to_rate or recording.sample_rate, entry.columns["condition"]
            x = soxr.resample(recording.samples, recording.sample_rate, rate)
            told.append(Take(entry.label, condition, tracked(x, rate, machine, int(condition.rstrip("rpm")))))
            untold.append(Take(entry.label, condition, tracked(x, rate, PLAIN, None)))
        yield f"`{name}`, its condition given as rpm", told
        yield f"`{name}`, nothing given", untold


if __name__ == "__main__":
    print("| Takes | Spectrum | Orders | Fused | With a useless sensor |\n|---|--:|--:|--:|--:|")
    by_seed = [{name: scores(takes) for name, takes in simulated(seed).items()} for seed in SEEDS]
    for name in by_seed[0]:
        columns = np.transpose([found[name] for found in by_seed])
        print(
            f"| {name} |",
            *(f"{c.mean():.0f} ({c.min():.0f} to {c.max():.0f}) |" for c in columns),
            flush=True,
        )
    for name, takes in real(Path(sys.argv[1])) if sys.argv[1:] else ():
        print(f"| {name} |", *(f"{score:.0f} |" for score in scores(takes)), flush=True)
