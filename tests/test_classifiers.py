import io
import logging
import subprocess
import sys
import zipfile
from dataclasses import replace
from functools import cache

import keras
import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.svm import SVC

from enginediag.errors import InputError
from enginediag.models.arrays import sigmoid
from enginediag.models.backend import keep_keras_loaded
from enginediag.models.base import TrainingSet
from enginediag.models.heads import dbn, svm
from enginediag.models.heads.elm import Elm
from enginediag.models.heads.forest import Forest
from enginediag.models.sequence.architectures import untrained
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


@pytest.fixture(scope="module", autouse=True)
def one_keras_process():
    with keep_keras_loaded():
        yield


def through_file(kind, model, folder):
    model.save(folder / f"{kind.architecture}.keras")
    return kind.load(folder)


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


def test_classifiers_load_and_predict_without_heavy_imports(tmp_path):
    script = "import sys, pathlib, numpy\n"
    script += "import enginediag.models.cnn.classifier, enginediag.models.sequence.classifiers\n"
    script += "assert not {'numba', 'h5py', 'scipy'} & set(sys.modules)\n"
    for kind, (_, shape) in ALL.items():
        fitted(kind)[0].save(tmp_path)
        script += f"from {kind.__module__} import {kind.__name__} as k\n"
        script += f"k.load(pathlib.Path(sys.argv[1])).probabilities(numpy.ones({(1, *shape)}))\n"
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
def test_parameter_counts_match_the_paper(kind, options, count, tolerance, tmp_path):
    network = through_file(kind, untrained(kind.architecture, windows((32, 17)).x, 5, options), tmp_path)
    assert abs(network.parameter_count - count) <= tolerance * count


@pytest.mark.parametrize("kind", NETWORKS)
def test_plain_keras_opens_the_file_and_agrees_in_every_layer(kind, tmp_path):
    model, unseen = fitted(kind)
    model.save(tmp_path)
    (file,) = tmp_path.glob("*.keras")
    values, ours = unseen.x, model.activations(unseen.x)
    for layer in keras.models.load_model(file).layers:
        values = layer(values)
        if layer.name in ours:
            np.testing.assert_allclose(ours.pop(layer.name), np.reshape(values, (90, -1)), atol=1e-5)
    assert not ours
    np.testing.assert_allclose(values, model.probabilities(unseen.x), atol=1e-5)


@pytest.mark.parametrize("layout", ["channels_last", "channels_first"])
@pytest.mark.parametrize("shape", [(7, 5), (1, 1)])
def test_odd_lengths_and_the_layouts_of_version_1_agree_with_keras(layout, shape, tmp_path):
    x = np.random.default_rng(0).normal(size=(20, *shape)).astype(np.float32)
    before = keras.config.image_data_format()
    keras.config.set_image_data_format(layout)
    try:
        model = untrained("cnn1d", x, 3, NETWORKS[Cnn1d][0])
    finally:
        keras.config.set_image_data_format(before)
    np.testing.assert_allclose(through_file(Cnn1d, model, tmp_path).probabilities(x), model(x), atol=1e-5)


@pytest.mark.parametrize("kind", NETWORKS)
def test_a_networks_row_is_the_same_to_the_bit_in_any_batch(kind):
    model, unseen = fitted(kind)
    alone = [model.probabilities(row[None])[0] for row in unseen.x]
    np.testing.assert_array_equal(model.probabilities(np.asfortranarray(unseen.x[::-1]))[::-1], alone)


def test_training_equals_keras_fit(caplog):
    training = windows(CEPSTRA)
    options = settings.LstmSettings(units=12, epochs=6, decay_after=4, batch_size=90, dropout=0)
    with caplog.at_level(logging.INFO, logger="enginediag"):
        ours = [array for layer in Lstm.fit(training, options, 0).layers for array in layer.weights]
    keras.utils.set_random_seed(0)
    stock = untrained("lstm", training.x, 3, options)
    stock.compile(keras.optimizers.Adam(1e-3), "sparse_categorical_crossentropy")
    schedule = keras.callbacks.LearningRateScheduler(lambda epoch: 1e-3 if epoch < 4 else 1e-4)
    history = stock.fit(training.x, training.states, batch_size=90, epochs=6, callbacks=[schedule], verbose=0)
    for got, expected in zip(ours, stock.get_weights(), strict=True):
        np.testing.assert_allclose(got, expected, atol=1e-5)
    logged = [float(message.split()[-1]) for message in caplog.messages if message.startswith("epoch")]
    np.testing.assert_allclose(logged, history.history["loss"], atol=1e-4)


def test_networks_refuse_what_they_cannot_learn():
    options = NETWORKS[Lstm][0]
    with pytest.raises(InputError, match="cepstral features"):
        Lstm.fit(windows(EMBEDDING), options, 0)
    with pytest.raises(InputError, match="8 equal steps"):
        LstmHead.fit(windows((10,)), settings.LstmHeadSettings(), 0)
    with pytest.raises(InputError, match="a state for each"):
        Lstm.fit(replace(windows(CEPSTRA), states=np.arange(3)), options, 0)


def test_a_damaged_or_foreign_network_file_is_refused(tmp_path):
    def refused(cause):
        with pytest.raises(InputError, match=f"(?s)lstm.keras is not a readable network.*{cause}"):
            Lstm.load(tmp_path)

    def rewrite(member, change):
        with zipfile.ZipFile(io.BytesIO(whole)) as old, zipfile.ZipFile(path, "w") as new:
            for name in old.namelist():
                new.writestr(name, change(old.read(name)) if name == member else old.read(name))

    network, path = fitted(Lstm)[0], tmp_path / "lstm.keras"
    whole, kernel = network.keras_file, network.layers[1].weights[0]
    refused("No such file")
    path.write_bytes(whole[:-100])
    refused("not a zip")
    path.write_bytes(whole.replace(kernel.tobytes(), (kernel + 1).tobytes()))
    refused("CRC")
    rewrite("model.weights.h5", lambda data: data[:2000])
    refused("truncated")
    rewrite("model.weights.h5", lambda data: data.replace(kernel.tobytes(), (kernel * np.nan).tobytes()))
    refused("NaN")
    for old, new, cause in [
        (b'"go_backwards": false', b'"go_backwards": true', "go_backwards"),
        (b'"LSTM"', b'"GRU"', "no GRU layer"),
        (b'"Sequential"', b'"Functional"', "not a Sequential"),
        (b'"lstm_2"', b'"other"', "other"),
        (b"[null, 6, 5]", b"[null, 6, 4]", "shapes"),
    ]:
        rewrite("config.json", lambda data, old=old, new=new: data.replace(old, new))
        refused(cause)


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
