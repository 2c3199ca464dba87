"""Whether a faulty machine ever passes as healthy: `python benchmarks/bench_trust.py DATA [PART...]`.

DATA holds the folders engine, bearing, motor, diesel and wear, each with its recordings.csv. The parts are
disturbed, intermittent, strangers, wear, diesel, steady and flips.
No verdict is on a take that was trained on.
"""

import sys
import tempfile
import warnings
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile

import enginediag as ed
from enginediag.arrays import Floats
from enginediag.diagnose.verdict import Diagnosis
from enginediag.model import Model
from enginediag.signals.disturbances import TESTS, Disturbance

SETS = {"engine": (None, 5), "bearing": (None, 3), "motor": (16_000, 5)}  # the rate to read at, and the folds
SURE, SEED = 0.8, 23


def manifest(folder: Path) -> pd.DataFrame:
    rows = pd.read_csv(folder / "recordings.csv", dtype=str).dropna(subset="label")
    return rows.assign(path=[str(folder.resolve() / path) for path in rows.path])


def recording(row: pd.Series) -> ed.Recording:
    return ed.read(row.path, row.get("channel"), float(row.get("sample_rate", 0)) or None)


def with_quiet_ends(x: Floats, rate: float, rng: np.random.Generator) -> Floats:
    before, after = (x.std() / 100 * rng.standard_normal(round(seconds * rate)) for seconds in (3.2, 2.9))
    return np.r_[before, x - x.mean(), after]


@cache
def fold_model(folder: Path, pipeline: str, fold: int) -> tuple[Model, pd.DataFrame]:
    """With the rows that it holds out, which are whole conditions."""
    rows = manifest(folder)
    held_out = pd.factorize(rows.condition, sort=True)[0] % SETS[folder.name][1] == fold
    return ed.train(rows[~held_out], pipeline, sample_rate=SETS[folder.name][0]), rows[held_out]


def by_condition(folder: Path, pipeline: str, only: int | None) -> Iterator[tuple[Model, pd.DataFrame]]:
    return (
        fold_model(folder, pipeline, fold) for fold in range(SETS[folder.name][1]) if only in (fold, None)
    )


def disturbed(folder: Path, pipeline: str, fold: int | None = None) -> pd.DataFrame:
    """A row for each take under each disturbance."""
    rng, found = np.random.default_rng(SEED), []
    for model, rows in by_condition(folder, pipeline, fold):
        for _, row in rows.iterrows():
            x, rate = (own := recording(row)).samples, own.sample_rate
            copies = {name: draw(rng)(x, rate, rng) for name, draw in TESTS.items()}
            copies |= {"quiet ends": with_quiet_ends(x, rate, rng), "clean": x}
            copies["clipped"] = x.clip(*np.quantile(x, [0.1, 0.9]))
            copies["ten times the level"] = 10 * x
            for name, copy in copies.items():
                verdict = model.diagnose(ed.Recording(copy, rate))
                found.append(
                    vars(verdict)
                    | {"case": name, "label": row.label, "sound": row.label in model.card["healthy"]}
                )
    table = pd.DataFrame(found)
    unknown, right = table.diagnosis == "unknown", table.diagnosis == table.label
    return table.assign(
        right=right, unknown=unknown, sure_and_wrong=~right & ~unknown & (table.confidence >= SURE)
    )


def print_disturbed(data: Path) -> None:
    print(
        "| Set | Pipeline | Clean: right | Disturbed: right | unknown | sure and wrong "
        "| Clipped: sure and wrong | Tenfold: healthy |"
    )
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    for name in SETS:
        for pipeline in ("combined/linear", "spectrum/linear"):
            table = disturbed(data / name, pipeline)
            mix, cases = table[table.case.isin([*TESTS, "quiet ends"])], dict(list(table.groupby("case")))
            shares = [cases["clean"].right, mix.right, mix.unknown, mix.sure_and_wrong]
            shares += [cases["clipped"].sure_and_wrong, cases["ten times the level"].query("sound").healthy]
            print(
                f"| `{name}` | `{pipeline}` | {' | '.join(f'{own.mean():.1%}' for own in shares)} |",
                flush=True,
            )


def spliced(folder: Path, fold: int | None = None) -> Iterator[tuple[str, str, Diagnosis]]:
    """Each held-out fault with a healthy take of its condition, or before a stop."""
    rng = np.random.default_rng(SEED)
    for model, rows in by_condition(folder, "combined/linear", fold):
        is_healthy = rows.label.isin(model.card["healthy"])
        for _, row in rows[~is_healthy].iterrows():
            fault, rate = (own := recording(row)).samples, round(own.sample_rate)
            cases = {
                "3 s of a fault, 6 s off": [
                    fault[: 3 * rate],
                    fault.mean() + fault.std() / 100 * rng.standard_normal(6 * rate),
                ]
            }
            for _, other in rows[is_healthy & (rows.condition == row.condition)].head(1).iterrows():
                if (sound := recording(other)).sample_rate == rate:
                    x = np.resize(sound.samples - sound.samples.mean() + fault.mean(), 7 * rate)
                    cases["7 s healthy, 3 s faulty"] = [x, fault[: 3 * rate]]
                    cases["5 s healthy, 1 s faulty"] = [x[: 5 * rate], fault[:rate]]
                    cases["1 s faulty, across windows"] = [
                        x[: 11 * rate // 4],
                        fault[:rate],
                        x[3 * rate : 5 * rate],
                    ]
            for case, parts in cases.items():
                yield case, row.label, model.diagnose(ed.Recording(np.concatenate(parts), rate))


def print_intermittent(data: Path) -> None:
    print("| Set | Recording | Named | Called healthy | Sure and wrong | Of |\n|---|---|--:|--:|--:|--:|")
    for name in SETS:
        counts = defaultdict(list)
        for case, label, verdict in spliced(data / name):
            is_wrong = verdict.diagnosis not in (label, "unknown") and verdict.confidence >= SURE
            counts[case].append([verdict.diagnosis == label, verdict.healthy, is_wrong, 1])
        for case, own in counts.items():
            print(f"| `{name}` | {case} | {' | '.join(map(str, np.sum(own, axis=0)))} |", flush=True)


def strangers(data: Path, name: str) -> dict[str, list[Diagnosis]]:
    """The verdicts of one set's model on noise and on the other machines, all at 16 kHz."""
    model, rng = ed.train(manifest(data / name), sample_rate=16_000), np.random.default_rng(SEED)
    white = rng.standard_normal(80_000)
    noises = [0 * white, white, Disturbance(tilt=-3)(white, 16_000, rng)]
    others = {"noise": [ed.Recording(level * x, 16_000) for x in noises for level in (1e-4, 1e-2)]}
    others |= {
        other: [recording(row) for _, row in manifest(data / other).iterrows()]
        for other in SETS
        if other != name
    }
    return {
        what: [model.diagnose(ed.Recording(one.samples, one.sample_rate)) for one in own]
        for what, own in others.items()
    }


def print_strangers(data: Path) -> None:
    print("| Trained on | Tested on | Unknown | Called healthy | Of |\n|---|---|--:|--:|--:|")
    for name in SETS:
        for what, own in strangers(data, name).items():
            counts = sum(v.diagnosis == "unknown" for v in own), sum(v.healthy for v in own), len(own)
            print(f"| `{name}` | {what} | {' | '.join(map(str, counts))} |", flush=True)
    rows, verdicts = manifest(data / "bearing"), []
    for state in sorted(set(rows.label) - {"Normal"}):
        model = ed.train(rows[rows.label != state], "combined/linear")
        verdicts += [model.diagnose(recording(row)) for _, row in rows[rows.label == state].iterrows()]
    counts = sum(v.diagnosis == "unknown" for v in verdicts), sum(v.healthy for v in verdicts), len(verdicts)
    print(f"| `bearing` less one fault | that fault | {' | '.join(map(str, counts))} |")
    sure = sum(v.diagnosis != "unknown" and v.confidence >= SURE for v in verdicts)
    print(f"\nOf those, {sure} got another fault's name at {SURE} or more.")


def wear(folder: Path, channel: str, folds: int = 8) -> pd.DataFrame:
    """Each bearing under a detector, and an RMS limit, made from the other bearings' healthy snapshots."""
    rows, found = manifest(folder).assign(channel=channel), []
    recordings = {row.path: recording(row) for _, row in rows.iterrows()}
    for _, own in rows.groupby(pd.factorize(rows.group, sort=True)[0] % folds):
        known = rows[~rows.group.isin(own.group) & (rows.label == "normal")]
        model = ed.train(known, spectrum={"window_s": 0.1})
        limit = 1.5 * np.quantile([recordings[path].samples.std() for path in known.path], 0.9)
        found += [
            {
                "label": label,
                "detector": not model.diagnose(recordings[path]).healthy,
                "rms": recordings[path].samples.std() > limit,
            }
            for path, label in zip(own.path, own.label, strict=True)
        ]
    return pd.DataFrame(found).groupby("label").mean()


def print_wear(data: Path) -> None:
    print("| Column | Caught | By an RMS limit | False alarms | By an RMS limit |\n|---|--:|--:|--:|--:|")
    for channel in "56":
        shares = wear(data / "wear", channel).loc[["worn", "normal"]].to_numpy().ravel()
        print(f"| {channel} | {' | '.join(f'{own:.1%}' for own in shares)} |", flush=True)


def diesel(folder: Path, channel: str, echoes: int = 0) -> tuple[list[Diagnosis], list[Diagnosis]]:
    """Trained on first halves: the second halves, and those with a sixth of each cycle 12 dB down.

    With `echoes`, each healthy half is heard with so many, and each weakened one with one.
    """
    rows, rng = manifest(folder).assign(channel=channel), np.random.default_rng(SEED)
    model, healthy, weakened = ed.train(rows.assign(end_s=2.25)), [], []

    def verdict(x: Floats) -> Diagnosis:
        return model.diagnose(ed.Recording(TESTS["reflection"](rng)(x, 10_000, rng) if echoes else x, 10_000))

    for _, row in rows.iterrows():
        x = recording(row).samples[22_500:]
        sixths = (np.arange(len(x)) / 10_000 * int(row.condition[:4]) / 20).astype(int) % 6
        healthy += [verdict(x) for _ in range(echoes or 1)]
        weakened += [verdict(x * np.where(sixths == one, 0.25, 1)) for one in range(6)]
    return healthy, weakened


def print_diesel(data: Path) -> None:
    print(
        "| Channel | Weakened, caught of 12 | False alarms of 2 | With echoes: caught | False alarms of 12 |"
    )
    print("|---|--:|--:|--:|--:|")
    for channel in ("AI1-02", "AI1-05", "AI1-08", "AI1-11", "AI1-14"):
        verdicts = [own for echoes in (0, 6) for own in diesel(data / "diesel", channel, echoes)[::-1]]
        print(f"| {channel} | {' | '.join(str(sum(not v.healthy for v in own)) for own in verdicts)} |")


def print_steady(data: Path) -> None:
    """Takes that hardly differ give tight limits. Each speed of `engine` is cut into six takes and a test."""
    rng, found = np.random.default_rng(SEED), defaultdict(list)
    for _, rows in manifest(data / "engine").groupby("condition"):
        if rows.label.nunique() < 4:
            continue
        with tempfile.TemporaryDirectory() as folder:
            takes = []
            for (_, row), number in product(rows.iterrows(), range(6)):
                x, rate = (own := recording(row)).samples, round(own.sample_rate)
                takes.append({"path": f"{folder}/{len(takes)}.wav", "label": row.label})
                # With gaps, or the pieces would be recognised as one take.
                soundfile.write(takes[-1]["path"], x[round(1.3 * number * rate) :][:rate], rate, "FLOAT")
            model = ed.train(pd.DataFrame(takes), "combined/linear")
        for _, row in rows.iterrows():
            x, rate = (own := recording(row)).samples[round(7.8 * own.sample_rate) :], own.sample_rate
            for draw in 4 * [*TESTS.values()]:
                said = model.diagnose(ed.Recording(draw(rng)(x, rate, rng), rate)).diagnosis
                found["healthy" if row.label == "normal" else "faulty"].append(
                    [said == row.label, said == "unknown"]
                )
    print("| One speed, disturbed | Right | unknown | Of |\n|---|--:|--:|--:|")
    for kind, own in found.items():
        print(f"| {kind} | {' | '.join(f'{share:.1%}' for share in np.mean(own, axis=0))} | {len(own)} |")


def print_flips(data: Path) -> None:
    """Whether a named state is less often right where a further small disturbance changes it."""
    print("| Set | Pipeline | Right where it flips | Of | Right where it stays | Of |")
    print("|---|---|--:|--:|--:|--:|")
    for name, pipeline in (
        ("engine", "combined/linear"),
        ("engine", "spectrum/linear"),
        ("bearing", "mfcc/svm"),
    ):
        rng, right = np.random.default_rng(SEED), {True: [], False: []}
        for model, rows in by_condition(data / name, pipeline, None):
            for _, row in rows.iterrows():
                x, rate = (own := recording(row)).samples[: round(4 * own.sample_rate)], own.sample_rate
                for copy in (draw(rng)(x, rate, rng) for draw in TESTS.values()):
                    if (said := model.diagnose(ed.Recording(copy, rate)).diagnosis) != "unknown":
                        probes = (
                            Disturbance(noise_db=30, tilt=tilt)(copy, rate, rng) for tilt in (-0.5, 0.5)
                        )
                        flips = any(
                            model.diagnose(ed.Recording(y, rate)).nearest_state != said for y in probes
                        )
                        right[flips].append(said == row.label)
        cells = " | ".join(f"{sum(own)} | {len(own)}" for own in right.values())
        print(f"| `{name}` | `{pipeline}` | {cells} |", flush=True)


PARTS = {
    "disturbed": print_disturbed,
    "intermittent": print_intermittent,
    "strangers": print_strangers,
    "wear": print_wear,
    "diesel": print_diesel,
    "steady": print_steady,
    "flips": print_flips,
}

if __name__ == "__main__":
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(PARTS):
        sys.exit(__doc__)
    warnings.simplefilter("ignore", UserWarning)  # a fold of few takes may give its labels away
    for part in sys.argv[2:] or PARTS:
        PARTS[part](Path(sys.argv[1]))
        print()
