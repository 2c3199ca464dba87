import numpy as np
import pytest

from enginediag.models.base import TrainingSet
from enginediag.pipeline.fusion import fuse, fusion_weights, inner_probabilities

TAKES = np.repeat(np.arange(18), 5)
STATES, SPEEDS = TAKES % 3, TAKES // 6


def member(separation, groups=SPEEDS, seed=0, missing=()):
    """Every take has a quirk of its own, which a leak between folds would pass off as skill."""
    rng = np.random.default_rng(seed)
    x = separation * np.eye(20)[STATES] + rng.normal(size=(18, 20))[TAKES] + 0.1 * rng.normal(size=(90, 20))
    x[list(missing)] = np.nan
    return inner_probabilities(TrainingSet(x, STATES, TAKES, groups, SPEEDS))


@pytest.mark.parametrize("groups", [SPEEDS, SPEEDS % 2, TAKES])
def test_inner_folds_test_every_window_without_a_leak(groups):
    useful, useless = member(12, groups), member(0, groups)
    assert useful.sum(axis=1) == pytest.approx(1)
    assert (useful.argmax(axis=1) == STATES).all()
    assert (useless.argmax(axis=1) == STATES).mean() < 0.6


def test_windows_that_cannot_be_tested_are_nan():
    assert np.flatnonzero(np.isnan(member(12, missing=[3, 50])).any(axis=1)).tolist() == [3, 50]
    assert np.isnan(member(12, missing=range(90))).all()
    assert np.isnan(member(12, groups=0 * TAKES)).all()
    one_take_of_a_state = member(12, groups=np.where(STATES == 1, 99, TAKES))
    assert (np.isnan(one_take_of_a_state).all(axis=1) == (STATES == 1)).all()


def test_useless_members_get_next_to_no_weight():
    members = [member(12), *(member(0, seed=seed) for seed in range(30)), member(12, missing=range(90))]
    weights = fusion_weights(members, STATES, TAKES)
    assert weights.sum() == pytest.approx(1)
    assert weights[0] > 0.99 and weights[-1] == 0


def test_members_that_were_never_tested_share_alike():
    assert fusion_weights([np.full((90, 3), np.nan)] * 2, STATES, TAKES).tolist() == [0.5, 0.5]


def test_a_long_take_counts_no_more_than_a_short_one():
    takes, states = np.r_[np.zeros(50, int), 1], np.zeros(51, int)
    sure, unsure = np.array([1.0, 0.0]), np.array([0.6, 0.4])
    members = [np.where((takes == best)[:, None], sure, unsure) for best in (0, 1)]
    assert fusion_weights(members, states, takes) == pytest.approx([0.5, 0.5])


def test_one_member_passes_through_unchanged():
    only = member(1, missing=[4])
    np.testing.assert_array_equal(fuse([only], fusion_weights([only], STATES, TAKES)), only)


def test_a_missing_member_leaves_its_rows_to_the_others():
    a, b, c, lost = [1.0, 0.0], [0.0, 1.0], [0.4, 0.6], [np.nan, np.nan]
    members = [np.array(rows) for rows in ([a, lost, lost, lost], [b, b, lost, lost], [c, c, c, lost])]
    np.testing.assert_allclose(fuse(members, np.array([0.75, 0.25, 0])), [[0.75, 0.25], b, c, lost])
