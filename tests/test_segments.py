import numpy as np
import pytest

from enginediag.diagnose.changes import most_changed
from enginediag.diagnose.decision import Votes, decide
from enginediag.diagnose.findings import Findings
from enginediag.diagnose.segments import machine_off, running_windows
from enginediag.diagnose.stretches import lasting
from enginediag.features.vitals import DIP, LEVEL, RPM, WIDTH

HEALTHY = np.array([True, False])


def running(levels, rpm=np.nan, unfamiliar=(), quietest_db=0.0):
    rows, numbers = np.zeros((len(levels), WIDTH), np.float32), np.arange(len(levels))
    rows[:, LEVEL], rows[:, DIP], rows[:, RPM] = levels, levels, rpm
    odd = np.isin(numbers, unfamiliar)
    off = machine_off(rows, odd, quietest_db, 0.5)
    return np.flatnonzero(running_windows(rows, numbers, len(rows), off, odd, 700)).tolist()


def test_quiet_ends_and_their_ramps_are_left_out():
    assert running([-40, -40, -8, -3, 0, 0, 0, 0, -5, -40]) == [4, 5, 6, 7]


def test_a_run_up_at_full_level_is_left_out():
    assert running([-40, 0, 0, 0, 0, 0, 0], rpm=[np.nan, 300, 500, 800, 800, 800, 800]) == [3, 4, 5, 6]


def test_cranking_is_left_out_though_it_is_steady():
    assert running([-40, -6, -6, -6, 0, 0, 0, 0, 0], unfamiliar=[0, 1, 2, 3]) == [4, 5, 6, 7, 8]


def test_a_healthy_stretch_far_quieter_than_a_fault_is_not_a_stop():
    assert running([0, 0, 0, 0, 30, 30, 30]) == list(range(7))


def test_a_quieter_fault_at_either_end_is_kept():
    assert running([-6, -6, -6, 0, 0, 0, 0, -6, -6], unfamiliar=[0, 1, 2, 7, 8]) == list(range(9))


def test_a_low_gain_throughout_leaves_everything_in():
    assert running([-30] * 6) == list(range(6))


@pytest.mark.parametrize("stray", [0.02, 0.1, 0.3])
def test_stray_windows_alarm_no_more_in_an_hour_than_in_five_seconds(stray):
    rng = np.random.default_rng(0)
    short, long = (
        np.mean([bool(lasting(rng.random(n) < stray, 0.5)) for _ in range(300)]) for n in (10, 7200)
    )
    assert long <= max(short, 0.03)


def verdict(fault_probability, novelty, changed=0):
    """Of two states, where each window is as near to the fault as can be."""
    numbers, p = np.arange(len(novelty)), np.array(fault_probability)
    of_windows = np.tile(np.column_stack([novelty, np.full(len(p), 0.5)]), (2, 1, 1))
    of_changed = np.outer(changed * np.ones(len(p)), [1, 1])
    findings = Findings(0.5, numbers, numbers[:0], of_windows, of_windows.mean(axis=1), of_changed)
    return decide(findings, Votes.of(numbers, 0.5, np.column_stack([1 - p, p])), HEALTHY)


def test_a_second_of_a_fault_in_ten_minutes_becomes_the_verdict():
    p = np.full(1200, 0.01)
    p[700:702] = 0.99
    found = verdict(p, np.full(1200, 0.6))
    assert (found.diagnosis(["ok", "leak"], True), found.places) == ("leak", slice(700, 702))


def test_a_stretch_that_only_the_detector_sees_is_unknown():
    assert verdict([0.01] * 10, [0.6] * 7 + [1.6] * 3).diagnosis(["ok", "leak"], True) == "unknown"


def test_a_faint_fault_in_noisy_votes_is_found_and_noise_alone_seldom_is():
    def found(shift, count):
        odds = np.random.default_rng(count).normal(-1.5, 1.5, (100, count))
        odds[:, -6:] += shift
        return np.mean([bool(verdict(1 / (1 + np.exp(-own)), [0.6] * count).faults) for own in odds])

    assert found(4, 20) > 0.9 and found(0, 20) <= 0.05 and found(0, 1200) <= 0.05


def test_votes_that_drift_together_seldom_alarm_in_ten_seconds_or_in_ten_minutes():
    def alarms(count):
        noise = np.random.default_rng(0).normal(0, 1.4, (100, count + 1))
        odds = noise[:, 1:] + 0.4 * noise[:, :-1] - 3
        return np.mean([bool(verdict(1 / (1 + np.exp(-own)), [0.6] * count).faults) for own in odds])

    assert alarms(20) <= 0.05 and alarms(1200) <= 0.05


def test_a_stray_vote_does_not_excuse_a_stretch_that_the_detector_sees():
    assert verdict([0.01] * 8 + [0.99, 0.01], [0.6] * 3 + [3] * 2 + [0.6] * 5).places == slice(3, 5)


def test_a_second_of_a_fault_is_named_where_it_fills_only_one_window():
    found = verdict([0.01] * 4 + [0.05, 0.99, 0.05] + [0.01] * 4, [0.6] * 11)
    assert (found.diagnosis(["ok", "leak"], True), found.places) == ("leak", slice(4, 7))


@pytest.mark.parametrize(("healthy", "said"), [(0.4, "unknown"), (0.6, "ok")])
def test_healthy_must_be_likelier_than_the_faults_together(healthy, said):
    numbers, novelty = np.arange(8), np.full((2, 8, 3), 0.6)
    votes = Votes.of(numbers, 0.5, np.tile([healthy, (1 - healthy) / 2, (1 - healthy) / 2], (8, 1)))
    findings = Findings(0.5, numbers, numbers[:0], novelty, novelty[:, 0], np.zeros((8, 3)))
    found = decide(findings, votes, np.arange(3) == 0)
    assert (found.nearest, found.diagnosis(["ok", "lean", "rich"], True)) == (0, said)


def test_a_faint_fault_throughout_has_no_healthy_rest():
    found = verdict([0.6, 0.4, 0.6, 0.6, 0.4, 0.6, 0.6, 0.999, 0.999, 0.6], [0.6] * 10)
    assert (found.diagnosis(["ok", "leak"], True), found.rest) == ("leak", None)


@pytest.mark.parametrize(
    ("probability", "novelty", "said"), [(0.3, 0.9, "ok"), (0.6, 0.9, "leak"), (0.1, 1.2, "unknown")]
)
def test_a_second_that_differs_from_the_rest_must_earn_healthy_by_itself(probability, novelty, said):
    votes = [0.1, 0.4] * 5 + [probability] * 2
    assert verdict(votes, [0.8] * 12).diagnosis(["ok", "leak"], True) == "ok"
    assert (
        verdict(votes, [0.8] * 12, np.r_[[0] * 10, novelty, novelty]).diagnosis(["ok", "leak"], True) == said
    )


def test_a_changed_second_is_found_and_a_knock_or_chance_is_not():
    def found(count, shifted, by, seed=0):
        rows = np.random.default_rng(seed).normal(size=(count, WIDTH)).astype(np.float32)
        rows[shifted] += by * np.random.default_rng(99).normal(size=WIDTH)
        return most_changed(rows, np.zeros(WIDTH), 0.5)

    assert found(40, slice(7, 9), 1) == slice(7, 9)
    assert sum(bool(found(40, 7, 1, seed)) for seed in range(40)) <= 2
    for count in (12, 600):
        assert sum(bool(found(count, 0, 0, seed)) for seed in range(40)) <= 2


def test_one_odd_window_is_no_fault():
    assert verdict([0.01] * 9 + [0.99], [0.6] * 9 + [3]).diagnosis(["ok", "leak"], True) == "ok"
