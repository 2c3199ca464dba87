"""How well the detector tells the unfamiliar from the known: `python benchmarks/bench_novelty.py DATA`.

DATA holds the folders engine, bearing and motor, each with its recordings.csv.
"""

import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import soxr
from numpy.typing import NDArray
from sklearn.metrics import roc_auc_score

from enginediag.evaluate.dataset import number
from enginediag.features.spectrum import spectrum_features, without_tilt
from enginediag.io.manifest import read_manifest
from enginediag.io.read import read
from enginediag.models.base import TrainingSet
from enginediag.models.novelty import Detector

RATES = {"engine": 44_000, "bearing": 51_200, "motor": 16_000}
COMMON_RATE = 16_000
NOISE_LEVELS = (1e-5, 1e-3, 0.1, 10.0)


@dataclass(frozen=True)
class Take:
    x: NDArray[np.float32]
    label: str = ""
    condition: str = ""


def features(samples: NDArray[np.float64], rate: int) -> NDArray[np.float32]:
    length = rate // 2
    windows = samples[: len(samples) // length * length].reshape(-1, length)
    return without_tilt(spectrum_features(windows - windows.mean(axis=1, keepdims=True), rate))


@cache
def load(folder: Path, rate: int) -> list[Take]:
    takes = []
    for entry in read_manifest(folder / "recordings.csv"):
        recording = read(entry.path, entry.channel, entry.sample_rate)
        samples = recording.samples
        if recording.sample_rate != rate:
            samples = soxr.resample(samples, recording.sample_rate, rate)
        takes.append(Take(features(samples, rate), entry.label, entry.columns["condition"]))
    return takes


def noises(rate: int) -> dict[str, list[Take]]:
    white = np.random.default_rng(0).normal(size=(len(NOISE_LEVELS), 5 * rate))
    spectra = np.fft.rfft(white)
    pink = np.fft.irfft(spectra / np.sqrt(np.arange(spectra.shape[1]).clip(1)))
    levels = np.array(NOISE_LEVELS)[:, None]
    signals = {
        "silence": 0 * white[:1],
        "white noise": levels * white,
        "pink noise": levels * pink / pink.std(),
    }
    return {name: [Take(features(row, rate)) for row in rows] for name, rows in signals.items()}


def scores(known: list[Take], tested: list[Take], rate: int) -> NDArray[np.float64]:
    index = np.repeat(np.arange(len(known)), [len(take.x) for take in known])
    states = number([take.label for take in known])[index]
    conditions = number([take.condition for take in known])[index]
    x = np.vstack([take.x for take in known])
    detector = Detector.fit(TrainingSet(x, states, index, conditions, conditions), rate)
    return np.array([detector.score(take.x) for take in tested])


def unseen_condition_scores(takes: list[Take], rate: int, left_out: str = "") -> NDArray[np.float64]:
    """Each take's score from a detector that saw neither its condition nor the state `left_out`."""
    result = np.zeros(len(takes))
    for condition in {take.condition for take in takes}:
        known = [take for take in takes if take.condition != condition and take.label != left_out]
        tested = [row for row, take in enumerate(takes) if take.condition == condition]
        result[tested] = scores(known, [takes[row] for row in tested], rate)
    return result


def print_flagged(data: Path) -> None:
    print("| Trained on | Rate, Hz | Tested on | Unknown | Scores |\n|---|--:|---|--:|--:|")
    for name, own_rate in RATES.items():
        for rate in dict.fromkeys([own_rate, COMMON_RATE]):
            known = load(data / name, rate)
            # Slower recordings are refused before they reach the detector.
            others = {
                other: load(data / other, rate) for other in RATES if other != name and RATES[other] >= rate
            }
            found = {"known states, unseen speed": unseen_condition_scores(known, rate)}
            found |= {what: scores(known, takes, rate) for what, takes in (noises(rate) | others).items()}
            for what, score in found.items():
                span = f"{score.min():.2f} to {score.max():.2f}"
                print(f"| {name} | {rate} | {what} | {(score > 1).sum()} of {len(score)} | {span} |")


def print_left_out_states(data: Path, rate: int) -> None:
    takes = load(data / "bearing", rate)
    labels, conditions = np.array([(take.label, take.condition) for take in takes]).T
    rows = {}
    for state in np.unique(labels):
        score, new = unseen_condition_scores(takes, rate, state), labels == state
        folds = [conditions == condition for condition in np.unique(conditions)]
        by_fold = np.mean([roc_auc_score(new[fold], score[fold]) for fold in folds])
        rows[state] = [roc_auc_score(new, score), by_fold, np.mean(score[new] > 1), np.mean(score[~new] > 1)]
    rows["mean"] = np.mean(list(rows.values()), axis=0)
    print(f"\n| Left out of bearing, {rate} Hz | AUROC, pooled | AUROC, by fold | Flagged | False alarms |")
    print("|---|--:|--:|--:|--:|")
    for state, row in rows.items():
        print("| {} | {:.3f} | {:.3f} | {:.0%} | {:.0%} |".format(state, *row))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    print_flagged(Path(sys.argv[1]))
    for bearing_rate in (RATES["bearing"], COMMON_RATE):
        print_left_out_states(Path(sys.argv[1]), bearing_rate)
