import numpy as np
import pytest

from enginediag.features.spectrum import spectrum_features
from enginediag.models.base import TrainingSet
from enginediag.models.heads.linear import Linear
from enginediag.simulate import simulate_take


def fit(x, states, takes):
    return Linear.fit(TrainingSet(np.float32(x), states, takes, takes, 0 * takes), None, 0)


def clusters(gap, seed=0):
    takes = np.repeat(np.arange(9), 20)
    states = takes // 3
    return np.random.default_rng(seed).normal(size=(180, 8)) + gap * np.eye(3, 8)[states], states, takes


def test_separate_states_are_told_apart_without_saturating():
    x, states, _ = clusters(50, seed=1)
    probabilities = fit(*clusters(50)).probabilities(x)
    np.testing.assert_array_equal(probabilities.argmax(axis=1), states)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert 0.9 < probabilities.max(axis=1).mean() < 0.999


def test_states_that_are_alike_get_no_confidence():
    assert fit(*clusters(0)).probabilities(clusters(0, seed=1)[0]).max(axis=1).mean() < 0.45


def test_what_differs_between_takes_of_a_state_is_ignored():
    takes = np.repeat(np.arange(6), 30)
    states = takes // 3
    speeds = np.array([0, 10, 20, 10, 20, 30])[takes]
    x = np.column_stack([states, speeds]) + np.random.default_rng(0).normal(0, 0.2, (180, 2))
    assert fit(x, states, takes).probabilities(np.array([[0, 50], [1, -20]])).argmax(axis=1).tolist() == [
        0,
        1,
    ]


@pytest.mark.parametrize("n_states", [1, 2])
def test_one_window_a_state_and_constant_features_fit(n_states):
    x, states = np.eye(n_states, 5), np.arange(n_states)
    np.testing.assert_allclose(np.diag(fit(x, states, states).probabilities(x)), 1, atol=0.01)


def test_a_stored_model_predicts_the_same(tmp_path):
    x, states, takes = clusters(2)
    model = fit(x, states, takes)
    model.save(tmp_path)
    np.testing.assert_array_equal(Linear.load(tmp_path).probabilities(x), model.probabilities(x))
    assert model.parameter_count == 3 * 9


def test_it_names_the_misfiring_cylinder_of_the_simulated_diesel_at_an_unseen_speed():
    def rows(speeds):
        cells = [(f"misfire_{cylinder}", rpm, 0) for cylinder in (1, 3, 6) for rpm in speeds]
        samples = np.array([simulate_take(*cell, duration_s=4)["accelerometer"] for cell in cells])
        takes = np.repeat(np.arange(len(cells)), 8)
        return spectrum_features(samples.reshape(len(takes), -1), 20_000), takes // len(speeds), takes

    x, states, _ = rows([800])
    assert np.mean(fit(*rows([600, 1000])).probabilities(x).argmax(axis=1) == states) >= 0.9
