import numpy as np
import pytest

from enginediag.models.calibration import Cues, at_most, confidence, fit_calibration


def verdicts(seed, count, chance):
    """`chance` gives the chance of being right from the probability and the novelty."""
    rng = np.random.default_rng(seed)
    probability, novelty = rng.uniform(0.5, 1, count), rng.uniform(0.3, 0.7, count)
    cues = [Cues(p, 1.0, n) for p, n in zip(probability, novelty, strict=True)]
    return cues, rng.random(count) < chance(probability, novelty)


def confidences(chance):
    cues, right = verdicts(0, 2000, chance)
    calibration = fit_calibration(cues, right.tolist(), 300)
    cues, right = verdicts(1, 2000, chance)
    return np.array([confidence(calibration, own) for own in cues]), right


@pytest.mark.parametrize("chance", [lambda p, n: 2 * p - 1, lambda p, n: 1.75 - 2.5 * n])
def test_confidence_follows_whichever_cue_tells(chance):
    sure, right = confidences(chance)
    assert sure[right].mean() > sure[~right].mean() + 0.2
    assert sure.mean() == pytest.approx(right.mean(), abs=0.08)


def test_confidence_follows_held_out_accuracy_not_the_classifiers_own():
    assert confidences(lambda p, n: 0.3)[0] == pytest.approx(0.3, abs=0.06)


def test_few_verdicts_are_both_sure_and_wrong_even_where_no_cue_tells():
    sure, right = confidences(lambda p, n: 0.88)
    assert np.mean((sure >= 0.8) & ~right) <= 0.03


def test_copies_of_a_few_takes_do_not_pass_for_many_takes():
    cues = [Cues(0.99, 1.0, 0.6)] * 42
    assert 0.8 < confidence(fit_calibration(cues, [True] * 42, 6), cues[0]) < 0.9


def test_a_recording_at_its_limit_is_never_sure():
    assert at_most(0.5) == 1 and at_most(0.9) < 0.8
