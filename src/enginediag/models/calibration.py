"""The chance that a named state is right, from what held-out verdicts like it came to."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from enginediag.arrays import Floats
from enginediag.models.arrays import sigmoid

SURE = 0.8
_SURE_AND_WRONG = 0.02  # the share of held-out verdicts that may be both
TYPICAL_NOVELTY = 0.7


class Cues(NamedTuple):
    """What a recording itself shows of how far to trust its verdict."""

    probability: float  # the named state's, averaged over the windows
    agreement: float
    novelty: float  # against the strict limit of the named state's own takes


def logit(scores: ArrayLike) -> Floats:
    bounded = np.clip(scores, 1e-3, 1 - 1e-3)
    return np.log(bounded / (1 - bounded))


def _terms(cues: Sequence[Cues]) -> Floats:
    """Each rises with trust, and varies by about 1 or more."""
    probability, agreement, novelty = np.array(cues, float).T
    return np.column_stack([logit(probability), 4 * agreement, -4 * np.log(np.clip(novelty, 0.3, 3))])


def fit_calibration(cues: Sequence[Cues], right: Sequence[bool], takes: int) -> dict[str, Any]:
    """A logistic fit. The verdicts come from so many `takes`, and are worth no more than that many.

    A few takes, all right, give a cautious confidence and never 1.
    """
    from scipy.optimize import minimize

    if not cues:
        return {"slopes": [0.0] * 3, "intercept": 0.0, "lowest": 1.0, "highest": 1.0}
    terms, weight = _terms(cues), takes / len(cues)
    centre = terms.mean(axis=0)
    hits, misses = weight * sum(right), weight * (len(right) - sum(right))
    targets = np.where(right, (hits + 1) / (hits + 2), 1 / (misses + 2))

    def loss(line: Floats) -> float:
        z = (terms - centre) @ line[:-1] + line[-1]
        return weight * np.sum(np.logaddexp(0, z) - targets * z) + 0.5 * np.sum(line[:-1] ** 2)

    # No better cue ever earns less confidence.
    *slopes, intercept = minimize(loss, np.zeros(4), bounds=[(0, None)] * 3 + [(None, None)]).x
    wrong = np.sort(((terms - centre) @ slopes + intercept)[~np.array(right)])[::-1]
    if len(wrong) > (allowed := int(_SURE_AND_WRONG * len(right))):
        intercept -= max(wrong[allowed] - logit(SURE - 0.01), 0)
    return {
        "slopes": [float(slope) for slope in slopes],
        "intercept": float(intercept - centre @ slopes),
        "lowest": min(own.probability for own in cues),
        "highest": max(own.probability for own in cues),
    }


def confidence(calibration: dict[str, Any], cues: Cues, typical_novelty: float = TYPICAL_NOVELTY) -> float:
    """Outside the held-out probabilities it rises no further, and falls in proportion."""
    seen = cues._replace(
        probability=float(np.clip(cues.probability, calibration["lowest"], calibration["highest"]))
    )
    chance = sigmoid(_terms([seen])[0] @ calibration["slopes"] + calibration["intercept"])
    return min(
        float(chance * min(1.0, cues.probability / calibration["lowest"])),
        at_most(cues.novelty, typical_novelty),
    )


def at_most(novelty: float, typical: float = TYPICAL_NOVELTY) -> float:
    """The confidence that a recording can earn. No held-out take shows what an untrained fault does."""
    return typical / max(novelty, typical)
