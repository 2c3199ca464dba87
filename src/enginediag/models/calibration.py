"""From a verdict's mean probability to the chance that it is right, by Platt's method."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from enginediag.models.arrays import sigmoid


def _logit(scores: ArrayLike) -> NDArray[np.float64]:
    bounded = np.clip(scores, 1e-3, 1 - 1e-3)
    return np.log(bounded / (1 - bounded))


def fit_calibration(scores: list[float], right: list[bool]) -> dict[str, float]:
    """Fitted on held-out verdicts. A few takes, all right, give a cautious confidence and never 1."""
    from scipy.optimize import minimize

    x, hits = _logit(scores), sum(right)
    targets = np.where(right, (hits + 1) / (hits + 2), 1 / (len(right) - hits + 2))

    def loss(line: NDArray[np.float64]) -> float:
        z = line[0] * x + line[1]
        return np.sum(np.logaddexp(0, z) - targets * z) + line[0] ** 2

    # A surer classifier never earns less confidence.
    slope, intercept = minimize(loss, [0.0, 0.0], bounds=[(0, None), (None, None)]).x
    return {
        "slope": float(slope),
        "intercept": float(intercept),
        "lowest": min(scores),
        "highest": max(scores),
    }


def confidence(calibration: dict[str, float], score: float) -> float:
    """Outside the held-out scores there is no evidence: it rises no further, and falls in proportion."""
    seen = np.clip(score, calibration["lowest"], calibration["highest"])
    chance = sigmoid(calibration["slope"] * _logit(seen) + calibration["intercept"])
    return float(chance * min(1.0, score / calibration["lowest"]))
