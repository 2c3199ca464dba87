"""Scores of pooled held-out predictions."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from enginediag.arrays import Indices
from enginediag.evaluate.dataset import Dataset
from enginediag.grouping import grouped

Z_95 = 1.959964
SIGN_FLIPS = 20_000


def wilson_interval(share: float, n: int) -> tuple[float, float]:
    spread = Z_95**2 / n
    centre = (share + spread / 2) / (1 + spread)
    half = math.sqrt(spread * share * (1 - share) + spread**2 / 4) / (1 + spread)
    return max(0.0, centre - half), min(1.0, centre + half)


def score(
    data: Dataset, windows: Indices, probabilities: NDArray[np.float64], units: Indices | None = None
) -> dict[str, Any]:
    """`units` says what each of the dataset's windows was held out with. A take counts once in each unit."""
    truth, recording = data.window_state[windows], data.recording[windows]
    predicted = probabilities.argmax(axis=1)
    right = predicted == truth
    confusion = np.zeros((len(data.states),) * 2, int)
    np.add.at(confusion, (truth, predicted), 1)
    counts = confusion.sum(axis=1)
    recalls = {
        data.states[state]: confusion[state, state] / counts[state] for state in np.flatnonzero(counts)
    }
    unit = 0 if units is None else units[windows] * len(data.recordings)
    verdicts, first, _ = grouped(probabilities, unit + recording)
    verdict_right = verdicts.argmax(axis=1) == truth[first]
    takes = unit + data.take[recording]
    by_take, first_of_take, _ = grouped(right, takes)
    low, high = wilson_interval(right.mean(), len(by_take))
    return {
        "accuracy": right.mean(),
        "balanced_accuracy": np.mean(list(recalls.values())),
        "ci_low": low,
        "ci_high": high,
        "recording_accuracy": verdict_right.mean(),
        "chance": 1 / len(data.states),
        "majority": counts.max() / counts.sum(),
        "held_out_takes": len(by_take),
        "held_out_windows": len(windows),
        "states": data.states,
        "untested": [state for state in data.states if state not in recalls],
        "state_accuracy": recalls,
        "confusion": confusion.tolist(),
        "take_accuracy": dict(zip(map(str, takes[first_of_take]), by_take.tolist(), strict=True)),
        "verdict_scores": verdicts.max(axis=1).tolist(),
        "verdict_right": verdict_right.tolist(),
    }


def lead_p_value(first: dict[str, float], second: dict[str, float]) -> float:
    """Two-sided paired sign-flip test on two scores' `take_accuracy`: how often noise gives such a lead."""
    gaps = np.array([first[take] - second[take] for take in sorted(first.keys() & second.keys())])
    rng = np.random.default_rng(0)
    flipped = np.zeros(SIGN_FLIPS)
    for gap in gaps[gaps != 0]:
        flipped += gap * rng.choice([-1, 1], SIGN_FLIPS)
    return float((np.sum(abs(flipped) >= abs(gaps.sum()) - 1e-12) + 1) / (SIGN_FLIPS + 1))
