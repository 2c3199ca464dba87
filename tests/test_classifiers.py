import logging
import subprocess
import sys
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.svm import SVC

from enginediag.errors import InputError
from enginediag.models.arrays import sigmoid
from enginediag.models.backend import keras
from enginediag.models.base import TrainingSet
from enginediag.models.heads import dbn, svm
from enginediag.models.heads.elm import Elm
from enginediag.models.heads.forest import Forest
from enginediag.models.sequence.classifiers import Cnn1d, Lstm, LstmHead, Rnn
from enginediag.settings import models as settings

CEPSTRA, EMBEDDING = (6, 5), (64,)
QUICK = {"units": 12, "epochs": 8, "learning_rate": 0.02}
NETWORKS = {
    Lstm: (settings.LstmSettings(**QUICK), CEPSTRA),
    Rnn: (settings.RnnSettings(**QUICK), CEPSTRA),
    Cnn1d: (settings.Cnn1dSettings(**QUICK, filters=8), CEPSTRA),
    LstmHead: (settings.LstmHeadSettings(**QUICK), EMBEDDING),
}
PLAIN = {
    svm.Svm: (settings.SvmSettings(), CEPSTRA),
    Forest: (settings.ForestSettings(trees=20), EMBEDDING),
    Elm: (settings.ElmSettings(), EMBEDDING),
    dbn.Dbn: (settings.DbnSettings(epochs=30), EMBEDDING),
}
ALL = NETWORKS | PLAIN


def windows(shape, *, n=90, n_states=3, noise=0.5, seed=1):
    """Three takes a state, far from zero and on very different scales, with one constant feature."""
    states, takes = np.arange(n) * n_states // n, np.arange(n) * 3 * n_states // n
    x = np.random.default_rng(0).normal(size=(n_states, *shape))[states]
    x += noise * np.random.default_rng(seed).normal(size=x.shape)
    x = (x + 50) * np.geomspace(1e-3, 1e3, shape[-1])
    x[..., 0] = 0.1
    return TrainingSet(x.astype(np.float32), states, takes, takes, np.zeros_like(takes))


@cache
def fitted(kind):
    options, shape = ALL[kind]
    return kind.fit(windows(shape), options, 0), windows(shape, seed=2)


@pytest.mark.parametrize("kind", ALL)
class TestEveryClassifier:
    def test_learns(self, kind):
        model, unseen = fitted(kind)
        probabilities = model.probabilities(unseen.x)
        assert probabilities.dtype == np.float64
        np.testing.assert_allclose(probabilities.sum(axis=1), 1, atol=1e-12)
        assert np.mean(probabilities.argmax(axis=1) == unseen.states) > 0.95

    def test_a_seed_repeats(self, kind):
        model, unseen = fitted(kind)
        options, shape = ALL[kind]
        again = kind.fit(windows(shape), options, 0)
        np.testing.assert_array_equal(again.probabilities(unseen.x), model.probabilities(unseen.x))

    def test_saving_changes_nothing(self, kind, tmp_path):
        model, unseen = fitted(kind)
        model.save(tmp_path)
        loaded = kind.load(tmp_path)
        np.testing.assert_array_equal(loaded.probabilities(unseen.x), model.probabilities(unseen.x))
        assert loaded.parameter_count == model.parameter_count

    def test_the_batch_changes_nothing(self, kind):
        model, unseen = fitted(kind)
        together = model.probabilities(np.concatenate([unseen.x] * 7))[-90:]
        for rows in (slice(0), slice(41, 42), slice(5, 50)):
            np.testing.assert_allclose(
                model.probabilities(unseen.x[rows]), together[rows], rtol=0, atol=1e-10
            )

    def test_bad_features_are_refused(self, kind):
        model, unseen = fitted(kind)
        with pytest.raises(InputError, match="shape"):
            model.probabilities(unseen.x[..., 1:])
        with pytest.raises(InputError, match="NaN"):
            model.probabilities(unseen.x * np.nan)


@pytest.mark.parametrize("kind", PLAIN)
@pytest.mark.parametrize("n", [2, 5])
def test_a_handful_of_windows_in_two_states_is_learned(kind, n):
    options, shape = PLAIN[kind]
    training = windows(shape, n=n, n_states=2)
    probabilities = kind.fit(training, options, 0).probabilities(training.x)
    np.testing.assert_array_equal(probabilities.argmax(axis=1), training.states)


def test_plain_classifiers_load_without_heavy_imports(tmp_path):
    script = "import sys, pathlib\n"
    for kind in PLAIN:
        fitted(kind)[0].save(tmp_path)
        script += f"from {kind.__module__} import {kind.__name__} as k; k.load(pathlib.Path(sys.argv[1]))\n"
    script += "assert not {'tensorflow', 'keras', 'sklearn'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True)


@pytest.mark.parametrize(
    ("kind", "options", "count", "tolerance"),
    [
        (Lstm, settings.LstmSettings(), 128_105, 0),
        (Lstm, settings.LstmSettings(units=50), 34_055, 0),
        (Lstm, settings.LstmSettings(units=80), 83_285, 0),
        (Lstm, settings.LstmSettings(units=120), 182_525, 0),
        (Rnn, settings.RnnSettings(), 130_015, 0.05),
        (Cnn1d, settings.Cnn1dSettings(), 182_729, 0.05),
    ],
)
def test_parameter_counts_match_the_paper(kind, options, count, tolerance):
    network = kind.untrained(windows((32, 17), n_states=5), options, 0)
    assert abs(network.parameter_count - count) <= tolerance * count


@pytest.mark.parametrize("kind", NETWORKS)
def test_plain_keras_opens_the_file_and_agrees(kind, tmp_path):
    model, unseen = fitted(kind)
    model.save(tmp_path)
    (file,) = tmp_path.glob("*.keras")
    np.testing.assert_allclose(
        keras.models.load_model(file)(unseen.x), model.probabilities(unseen.x), atol=1e-5
    )


def test_training_equals_keras_fit(caplog):
    training = windows(CEPSTRA)
    options = settings.LstmSettings(units=12, epochs=6, decay_after=4, batch_size=90, dropout=0)
    with caplog.at_level(logging.INFO, logger="enginediag"):
        ours = Lstm.fit(training, options, 0).model
    stock = Lstm.untrained(training, options, 0).model
    stock.compile(keras.optimizers.Adam(1e-3), "sparse_categorical_crossentropy")
    schedule = keras.callbacks.LearningRateScheduler(lambda epoch: 1e-3 if epoch < 4 else 1e-4)
    history = stock.fit(training.x, training.states, batch_size=90, epochs=6, callbacks=[schedule], verbose=0)
    for got, expected in zip(ours.get_weights(), stock.get_weights(), strict=True):
        np.testing.assert_allclose(got, expected, atol=1e-5)
    logged = [float(message.split()[-1]) for message in caplog.messages if message.startswith("epoch")]
    np.testing.assert_allclose(logged, history.history["loss"], atol=1e-4)


def test_dropout_acts_in_training():
    model, unseen = fitted(Lstm)
    without = Lstm.fit(windows(CEPSTRA), replace(NETWORKS[Lstm][0], dropout=0), 0)
    assert not np.allclose(without.probabilities(unseen.x), model.probabilities(unseen.x), atol=1e-4)


def test_activations_run_from_the_standardised_input_to_the_softmax():
    layers = fitted(Lstm)[0].activations(windows(CEPSTRA).x)
    widths = [(name, values.shape[1]) for name, values in layers.items()]
    assert widths == [("input", 30), ("lstm_1", 72), ("lstm_2", 12), ("softmax", 3)]
    inputs = layers["input"].reshape(-1, 5)
    np.testing.assert_allclose(inputs.mean(axis=0), 0, atol=1e-4)
    np.testing.assert_allclose(inputs.std(axis=0), [0, 1, 1, 1, 1], atol=1e-4)


@pytest.mark.parametrize("n_states", [2, 4])
@pytest.mark.parametrize("kernel_rows", [0, 1000])
def test_svm_decides_as_scikit_learn_wherever_one_state_wins_all_its_pairs(
    n_states, kernel_rows, monkeypatch
):
    monkeypatch.setattr(svm, "_MAX_KERNEL_ROWS", kernel_rows)
    training, unseen = (windows((8,), n=200, n_states=n_states, noise=2, seed=seed) for seed in (1, 2))
    model = svm.Svm.fit(training, settings.SvmSettings(), 0)
    reference = SVC(C=model.c, gamma=model.gamma).fit(
        (training.x - model.mean) / model.scale, training.states
    )
    x = (unseen.x - model.mean) / model.scale
    votes = reference.decision_function(x)
    clear = np.abs(votes) > 0.01 if n_states == 2 else votes.max(axis=1) > n_states - 1.5
    assert clear.mean() > 0.9
    np.testing.assert_array_equal(model.probabilities(unseen.x).argmax(1)[clear], reference.predict(x)[clear])


@pytest.mark.parametrize("present", [(2,), (0, 3), (0, 2, 3)])
def test_svm_pairs_equal_lone_machines_and_an_absent_state_loses(present):
    rng = np.random.default_rng(0)
    states = rng.choice(present, 90)
    x = rng.normal(size=(90, 3)) + states[:, None]
    weights, biases = svm._fit_pairs(x, states, 4, kernel="linear", tol=1e-7)
    for margins, first, second in zip((x @ x.T @ weights + biases).T, *np.triu_indices(4, 1), strict=True):
        expected = (first in present) - (second in present)
        if first in present and second in present:
            rows = np.isin(states, (first, second))
            expected = SVC(kernel="linear", tol=1e-7).fit(x[rows], states[rows] == first).decision_function(x)
        np.testing.assert_allclose(margins, expected, atol=1e-3)


def test_svm_search_finds_the_width_that_a_fine_pattern_needs():
    x = np.random.default_rng(0).uniform(0, 4, (900, 2))
    states, takes = np.floor(x).astype(int).sum(axis=1) % 2, np.arange(600) // 50
    training = TrainingSet(x[:600], states[:600], takes, takes, 0 * takes)
    model = svm.Svm.fit(training, settings.SvmSettings(gamma=(0.01, 5, 10_000)), 0)
    assert model.gamma == 5 / 2
    assert np.mean(model.probabilities(x[600:]).argmax(axis=1) == states[600:]) > 0.85


def test_svm_is_unsure_when_features_only_tell_takes_apart():
    by_take = windows((16,), n=360, n_states=36, noise=0.1)
    training = replace(by_take, states=by_take.states % 2, groups=by_take.states)
    new_takes = windows((16,), n=200, n_states=200, noise=1).x
    assert svm.Svm.fit(training, settings.SvmSettings(), 0).probabilities(new_takes).max(axis=1).mean() < 0.7


def test_svm_folds_keep_groups_whole_or_fall_back_to_blocks():
    states = np.repeat([0, 1], 6)
    takes = np.repeat([0, 2, 4, 1, 3, 5], 2)
    speeds = np.tile([0, 0, 0, 1, 1, 1], 2)
    assert svm._assign_folds(states, takes, 3).tolist() == [0, 0, 1, 1, 2, 2] * 2
    assert svm._assign_folds(states, speeds, 3).tolist() == speeds.tolist()
    assert svm._assign_folds(states, states, 2).tolist() == [0, 0, 0, 1, 1, 1] * 2


def test_forest_equals_scikit_learn():
    training, unseen = (windows(EMBEDDING, noise=3, seed=seed) for seed in (1, 2))
    model = Forest.fit(training, settings.ForestSettings(trees=15, min_leaf=2), 4)
    reference = RandomForestClassifier(15, min_samples_leaf=2, random_state=4).fit(
        training.x, training.states
    )
    np.testing.assert_allclose(model.probabilities(unseen.x), reference.predict_proba(unseen.x), atol=1e-6)


@pytest.mark.parametrize("n", [100, 600])
def test_dbn_pretraining_finds_the_states_without_labels_and_fine_tuning_keeps_its_weights(n):
    training = windows(EMBEDDING, n=n)
    model = dbn.Dbn.fit(training, settings.DbnSettings(epochs=1, learning_rate=1e-9), 0)
    hidden = sigmoid((training.x - model.mean) / model.scale)
    layers = dbn._pretrain(hidden, settings.DbnSettings(), 0)
    for layer in layers:
        hidden = sigmoid(hidden @ layer[:-1] + layer[-1])
        centres = np.stack([hidden[training.states == state].mean(axis=0) for state in range(3)])
        assert np.ptp(centres, axis=0).max() > 0.3
    pretrained = np.concatenate(layers, axis=None)
    np.testing.assert_allclose(model.parameters[: len(pretrained)], pretrained, atol=1e-6)
