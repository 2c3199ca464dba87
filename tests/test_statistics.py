import runpy

import numpy as np
import pytest
from projects import ROOT
from scipy import stats

from enginediag.evaluate.statistics import interval, lead

simulate = runpy.run_path(str(ROOT / "benchmarks/bench_statistics.py"))["simulate"]


@pytest.mark.parametrize(("right", "takes"), [(4, 4), (13, 16), (50, 100)])
def test_separate_takes_get_wilsons_interval(right, takes):
    expected = stats.binomtest(right, takes).proportion_ci(method="wilson")
    assert interval(1.0 * (np.arange(takes) < right), np.arange(takes)) == pytest.approx(tuple(expected))


@pytest.mark.parametrize("sizes", [[20] * 2, [20] * 3, [40, 10, 4], [6] * 10, [1] * 30])
@pytest.mark.parametrize(("log_odds", "unit_effect"), [(1.5, 1.5), (5, 1.5)])
def test_simulated_coverage_and_false_leads(sizes, log_odds, unit_effect):
    coverage, false_leads = simulate(sizes, log_odds, unit_effect, windows=20, trials=500)
    assert coverage >= 0.9
    assert false_leads is None or false_leads <= 0.07


def test_units_that_disagree_widen_the_interval():
    values = np.repeat([1.0, 0.8, 0.6], 20)
    by_engine, mixed = interval(values, np.arange(60) // 20), interval(values, np.arange(60) % 3)
    assert by_engine[0] < mixed[0] < interval(values, np.arange(60))[0] < values.mean()


def test_three_speeds_all_right_beat_guessing_between_two_states():
    assert interval(np.ones(6), np.arange(6) // 2)[0] > 0.5


def test_a_rate_of_zero_mirrors_all_right():
    units = np.arange(12) // 4
    assert interval(np.zeros(12), units) == pytest.approx((0, 1 - interval(np.ones(12), units)[0]))


def test_one_unit_or_none_says_little():
    assert interval(np.ones(50), np.zeros(50, int))[0] < 0.25
    assert interval(np.empty(0), np.empty(0, int)) == (0, 1)
    assert lead(np.ones(50), np.zeros(50), np.zeros(50, int)) is None
    assert lead(np.ones(40), np.zeros(40), np.arange(40) % 2) is None


def test_a_lead_is_the_t_test_of_equal_units():
    first = np.repeat([0.9, 0.5, 0.7, 1.0, 0.45], 20)
    expected = stats.ttest_1samp(first[::20], 0.5).pvalue
    assert lead(first, np.full(100, 0.5), np.arange(100) // 20) == pytest.approx(expected)


def test_one_take_more_in_each_of_three_units_is_no_lead():
    units, second = np.arange(60) // 20, 1.0 * (np.arange(60) % 20 > 0)
    assert lead(np.ones(60), second, units) > 0.2
    assert lead(second, second, units) == 1
    assert lead(np.ones(60), np.full(60, 0.5), units) < 0.05
