"""Coverage of the interval and false leads of the paired test, in seeded simulations."""

import itertools
import sys
import time

import numpy as np
from scipy.special import expit

from enginediag.evaluate.statistics import SIGNIFICANT, interval, lead

DESIGNS = {
    "2 units of 20": [20] * 2,
    "3 units of 20": [20] * 3,
    "3 units of 2": [2] * 3,
    "3 units of 40, 10 and 4": [40, 10, 4],
    "5 units of 4, 4, 4, 3 and 1": [4, 4, 4, 3, 1],
    "5 units of 100": [100] * 5,
    "10 units of 6": [6] * 10,
    "10 units, one of 50 and nine of 3": [50] + [3] * 9,
    "30 units of 1 to 30": list(range(1, 31)),
    "8 takes": [1] * 8,
    "30 takes": [1] * 30,
}
LOG_ODDS = (0, 1.5, 3, 5)  # 50% to 99% right on a typical unit
UNIT_EFFECTS = (0, 0.7, 1.5, 2.5)  # standard deviations of the log odds
WINDOWS = (1, 20)  # a take: a verdict, or a share
TAKE_EFFECT = 1.0


def shares(rng, units, log_odds, unit_effect, windows, trials):
    """(trials, takes): each take's share of windows right."""
    effects = rng.normal(0, unit_effect, (trials, units.max() + 1))[:, units]
    effects += rng.normal(0, TAKE_EFFECT, effects.shape)
    return rng.binomial(windows, expit(log_odds + effects)) / windows


def simulate(sizes, log_odds, unit_effect, windows, trials, seed=0):
    """Coverage, and the share of trials in which one of two equal pipelines leads (None: too small)."""
    rng = np.random.default_rng(seed)
    units = np.repeat(np.arange(len(sizes)), sizes)
    nodes, weights = np.polynomial.hermite_e.hermegauss(60)
    truth = np.average(expit(log_odds + np.hypot(unit_effect, TAKE_EFFECT) * nodes), weights=weights)
    first, second = (shares(rng, units, log_odds, unit_effect, windows, trials) for _ in range(2))
    covered = [low <= truth <= high for low, high in (interval(values, units) for values in first)]
    leads = [lead(a, b, units) for a, b in zip(first, second, strict=True)]
    return np.mean(covered), None if None in leads else np.mean(np.less(leads, SIGNIFICANT))


if __name__ == "__main__":
    trials = int(sys.argv[1]) if sys.argv[1:] else 1000
    print("| Design | Coverage, mean | Coverage, worst | False leads, worst |\n|---|--:|--:|--:|")
    for name, sizes in DESIGNS.items():
        cases = itertools.product(LOG_ODDS, UNIT_EFFECTS, WINDOWS)
        results = [simulate(sizes, *case, trials, seed) for seed, case in enumerate(cases)]
        coverage, false_leads = zip(*results, strict=True)
        worst = "too small" if None in false_leads else f"{max(false_leads):.1%}"
        print(f"| {name} | {np.mean(coverage):.1%} | {min(coverage):.1%} | {worst} |", flush=True)
    values, units = np.random.default_rng(0).random((2, 20_000)), np.arange(20_000) // 4
    start = time.process_time()
    interval(values[0], units), lead(*values, units)
    print(f"\nBoth on 20,000 takes: {1000 * (time.process_time() - start):.1f} ms")
