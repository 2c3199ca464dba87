import runpy
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from enginediag.models.novelty import Detector
from scipy import signal

from enginediag.errors import InputError
from enginediag.features.spectrum import spectrum_features, without_tilt
from enginediag.models.base import TrainingSet
from enginediag.simulate import simulate_take

RATE = 20_000


def rows(samples):
    return without_tilt(spectrum_features(samples.reshape(-1, RATE // 2), RATE))


@cache
def simulated(state, take):
    return simulate_take(state, 800, take, duration_s=4, sample_rate=RATE)["accelerometer"]


def white(seed):
    return np.random.default_rng(seed).normal(size=4 * RATE)


def fit(takes, states=None):
    index = np.repeat(np.arange(len(takes)), [len(take) for take in takes])
    states = 0 * index if states is None else np.array(states)[index]
    return Detector.fit(TrainingSet(np.vstack(takes), states, index, index, 0 * index), RATE)


@pytest.fixture(scope="module")
def healthy():
    return fit([rows(simulated("normal", take)) for take in range(4)])


@pytest.fixture(scope="module")
def benchmark():
    return runpy.run_path(Path(__file__).parents[1] / "benchmarks" / "bench_novelty.py")


def test_a_healthy_only_project_passes_new_takes_and_flags_faults(healthy):
    assert np.mean([healthy.score(rows(simulated("normal", take))) > 1 for take in range(4, 18)]) <= 0.15
    for fault in ("misfire_1", "misfire_3", "misfire_6", "blocked_intake"):
        assert healthy.score(rows(simulated(fault, 0))) > 1


def test_short_recordings_get_wider_limits(healthy):
    x = np.vstack([rows(simulated("normal", take)) for take in range(4, 10)])
    assert np.mean(healthy.window_scores(x) > 1) <= 0.15
    assert healthy.score(x[:1]) == pytest.approx(healthy.window_scores(x)[0])


def test_gain_leaves_the_score_alone(healthy):
    samples = simulated("normal", 5)
    assert healthy.score(rows(30 * samples)) == pytest.approx(healthy.score(rows(samples)), abs=1e-4)


@pytest.mark.parametrize("level", [0, 1e-6, 1e3])
def test_silence_and_noise_are_unknown(healthy, level):
    x = rows(level * white(0))
    assert 1 < healthy.score(x) < np.inf
    assert (healthy.window_scores(x) > 1).all()


def test_a_machine_that_sounds_like_noise_is_still_known():
    detector = fit([rows(white(seed)) for seed in range(4)])
    assert max(detector.score(rows(white(seed))) for seed in range(4, 10)) < 1
    assert detector.score(rows(signal.lfilter([1], [1, -0.9], white(10)))) > 1
    assert detector.score(rows(0 * white(0))) > 1


def test_changed_bands_find_an_added_whine(healthy):
    samples = simulated("normal", 5)
    whine = 2 * samples.std() * np.sin(2 * np.pi * 4000 * np.arange(len(samples)) / RATE)
    first, second = healthy.changed_bands(rows(0.1 * (samples + whine)), count=2)
    assert first["low_hz"] < 4000 < first["high_hz"]
    assert first["change_db"] > 10 > abs(second["change_db"])


def test_one_take_a_state_falls_back_on_time_blocks():
    takes = [rows(simulated(state, 0)) for state in ("normal", "misfire_3")]
    detector = fit(takes, [0, 1])
    assert max(map(detector.score, takes)) < 1 < detector.score(rows(white(0)))


def test_too_little_data_is_refused(healthy):
    x = rows(white(0))
    with pytest.raises(InputError, match="Record longer takes"):
        fit([x[:1]])
    with pytest.raises(InputError, match="shorter than one window"):
        healthy.score(x[:0])


def test_two_thousand_takes_make_a_small_file_that_scores_the_same(tmp_path):
    x = rows(simulated("normal", 0))
    detector = fit(
        x[:2] + np.random.default_rng(0).normal(0, 0.1, (2000, 2, x.shape[1])), np.arange(2000) % 3
    )
    detector.save(tmp_path)
    stored = Detector.load(tmp_path)
    assert (tmp_path / "novelty.npz").stat().st_size < 1e6
    assert stored.score(x) == detector.score(x)
    assert stored.changed_bands(x) == detector.changed_bands(x)


@pytest.mark.parametrize("name", ["engine", "bearing", "motor"])
def test_real_machines_know_themselves_and_nothing_else(shared, benchmark, name):
    rate = benchmark["COMMON_RATE"]
    sets = {other: benchmark["load"](shared / "data" / other, rate) for other in benchmark["RATES"]}
    known = sets.pop(name)
    strangers = [take for takes in (sets | benchmark["noises"](rate)).values() for take in takes]
    assert benchmark["scores"](known, strangers, rate).min() > 1
    assert np.mean(benchmark["unseen_condition_scores"](known, rate) > 1) <= 0.15
