import logging
import subprocess
import sys
import zipfile
from dataclasses import replace

import keras
import numpy as np
import pytest
import tensorflow as tf

from enginediag.errors import InputError
from enginediag.models.base import TrainingSet
from enginediag.models.cnn.classifier import FILE_NAME, Cnn
from enginediag.models.cnn.export import keras_twin
from enginediag.models.cnn.moments import PatchMoments
from enginediag.models.cnn.training import Trainer
from enginediag.models.cnn.weights import Weights
from enginediag.models.cnn_pictures import JET
from enginediag.settings.models import CnnSettings

QUICK = CnnSettings(epochs=8, batch_size=5, learning_rate=1e-3)


def banded_pictures(count, seed=0):
    """Simulated: noise with a flat floor, where pooling meets ties, and a bright band placed by the state."""
    x = np.random.default_rng(seed).integers(0, 128, (count, 227, 227), dtype=np.uint8)
    states = np.arange(count) % 6
    x[:, 190:, 40:] = 0
    for picture, state in zip(x, states, strict=True):
        picture[30 * state : 30 * state + 30] += 128
    return TrainingSet(x, states, states, states, states)


def uneven_weights():
    """Weights with gammas of both signs, and no zero biases to hide a mistake."""
    rng = np.random.default_rng(1)
    weights = Weights.initial(6, rng)
    for _, gamma, _ in weights.blocks:
        gamma *= rng.choice([-1, 1], gamma.size) * rng.uniform(0.5, 1.5, gamma.size)
    for *_, bias in weights.blocks + weights.dense:
        bias += rng.normal(0, 0.3, bias.size)
    return weights


def trainer_of(weights, data, **settings):
    return Trainer(weights, data.x, data.states, CnnSettings(**settings), np.random.default_rng(0))


def distance(ours, theirs):
    return np.linalg.norm(ours - np.asarray(theirs)) / np.linalg.norm(theirs)


def without_convolution_biases(model):
    biases = {id(layer.bias) for layer in model.layers if hasattr(layer, "filters")}
    return [variable for variable in model.trainable_variables if id(variable) not in biases]


def keras_loss_and_gradients(model, x, states):
    with tf.GradientTape() as tape:
        loss = keras.losses.SparseCategoricalCrossentropy()(states, model(JET[x], training=True))
    return float(loss), tape.gradient(loss, without_convolution_biases(model))


@pytest.fixture(scope="module")
def data():
    return banded_pictures(12)


@pytest.fixture(scope="module")
def cnn(data):
    return Cnn.fit(data, QUICK, seed=0)


@pytest.fixture
def double_precision():
    """In float32, Keras's own rounding moves its gradients by up to 3%: too much for a reference."""
    policy = keras.config.dtype_policy()
    keras.config.set_dtype_policy("float64")
    yield
    keras.config.set_dtype_policy(policy)


def test_colour_map_is_jet():
    assert JET[[0, 31, 95, 159, 223, 255]].tolist() == [
        [0, 0, 33 / 64],
        [0, 0, 1],
        [0, 1, 1],
        [1, 1, 0],
        [1, 0, 0],
        [0.5, 0, 0],
    ]


def test_patch_moments_equal_those_of_explicit_patches(data):
    padded = np.pad(JET[data.x[[2, 0]]].astype(float), [(0, 0), (2, 2), (2, 2), (0, 0)])
    patches = np.lib.stride_tricks.sliding_window_view(padded, (5, 5, 3), axis=(1, 2, 3)).reshape(-1, 75)
    sums, products = PatchMoments(data.x[:3]).of(np.array([2, 0]))
    np.testing.assert_allclose(sums, patches.sum(axis=0), rtol=1e-7)
    np.testing.assert_allclose(products, patches.T @ patches, rtol=1e-7)


@pytest.mark.parametrize("batch", [[7, 1, 4, 2], [3]])
def test_loss_and_gradients_equal_keras(data, batch, double_precision):
    weights = uneven_weights()
    trainer = trainer_of(weights, data, dropout=0)
    trainer.loss_and_gradients(np.arange(6))  # leaves its values in the buffers
    loss, gradients = trainer.loss_and_gradients(np.array(batch))
    twin = keras_twin(weights, dropout=0)
    keras_loss, keras_gradients = keras_loss_and_gradients(twin, data.x[batch], data.states[batch])
    assert loss == pytest.approx(keras_loss, rel=1e-5)
    errors = [distance(*pair) for pair in zip(gradients, keras_gradients, strict=True)]
    assert max(errors) < 1e-4


def test_adam_steps_equal_keras(data, double_precision):
    weights, start = uneven_weights(), uneven_weights()
    twin, adam = keras_twin(weights, dropout=0), keras.optimizers.Adam(1e-4)
    trainer, variables = (
        trainer_of(weights, data, dropout=0, learning_rate=1e-4),
        without_convolution_biases(twin),
    )
    for batch in np.arange(12).reshape(3, 4):
        loss, gradients = keras_loss_and_gradients(twin, data.x[batch], data.states[batch])
        adam.apply(gradients, variables)
        assert trainer.step(batch) == pytest.approx(loss, rel=1e-4)
    errors = [
        distance(a - o, b.numpy() - o)
        for a, b, o in zip(weights.trainable, variables, start.trainable, strict=True)
    ]
    assert max(errors) < 2e-3


def test_gradient_with_dropout_is_the_slope_of_the_loss(data):
    def evaluate(nudge):
        weights = uneven_weights()
        weights.dense[0][1] += nudge
        return trainer_of(weights, replace(data, x=data.x[:3]), dropout=0.5).loss_and_gradients(np.arange(3))

    of_bias = evaluate(0)[1][-5]
    rise = evaluate(0.01 * of_bias)[0] - evaluate(-0.01 * of_bias)[0]
    assert rise == pytest.approx(0.02 * of_bias @ of_bias, rel=1e-3)


def test_settled_statistics_are_those_of_the_whole_training_set(data, double_precision):
    weights = uneven_weights()
    trainer_of(weights, data, batch_size=5).settle()
    as_one_batch = keras_twin(weights, dropout=0)(JET[data.x], training=True)
    np.testing.assert_allclose(Cnn(weights).probabilities(data.x), as_one_batch, atol=1e-5)


def test_learns_unseen_pictures(cnn):
    unseen = banded_pictures(12, seed=1)
    probabilities = cnn.probabilities(unseen.x)
    assert probabilities.argmax(axis=1).tolist() == unseen.states.tolist()
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, rtol=1e-12)


def test_a_seed_fixes_the_fit_from_a_memory_map_too(cnn, data, tmp_path, caplog):
    np.save(tmp_path / "x.npy", data.x)
    with caplog.at_level(logging.INFO, "enginediag"):
        again = Cnn.fit(replace(data, x=np.load(tmp_path / "x.npy", mmap_mode="r")), QUICK, seed=0)
    assert len(caplog.records) == QUICK.epochs
    assert np.array_equal(again.embed(data.x), cnn.embed(data.x))
    assert not np.array_equal(Cnn.fit(data, QUICK, seed=1).embed(data.x), cnn.embed(data.x))


def test_a_prediction_does_not_depend_on_its_batch(cnn, data):
    alone = [cnn.probabilities(picture[None])[0] for picture in data.x]
    assert np.array_equal(cnn.probabilities(data.x[::-1])[::-1], alone)
    assert cnn.probabilities(data.x[:0]).shape == (0, 6)


def test_activations_cover_every_layer(cnn, data):
    layers = cnn.activations(data.x[:2])
    assert [values.shape for values in layers.values()] == [(2, d) for d in (968, 972, 784, 980, 32, 64, 6)]
    assert np.array_equal(layers["dense 2"], cnn.embed(data.x[:2]))
    maps = JET[data.x[:2]]
    for layer in keras_twin(cnn.weights, dropout=0).layers[:16]:
        maps = layer(maps)
    averaged = np.reshape(maps, (2, 7, 2, 7, 2, 20)).mean(axis=(2, 4))
    np.testing.assert_allclose(layers["block 4"], averaged.reshape(2, -1), atol=1e-4)


def test_exported_model_opens_in_plain_keras(cnn, data, tmp_path):
    cnn.save(tmp_path)
    Cnn.load(tmp_path).export(tmp_path)
    model = keras.models.load_model(tmp_path / "cnn.keras")
    assert sum(np.prod(array.shape) for array in model.trainable_weights) == cnn.parameter_count == 134_214
    np.testing.assert_allclose(model(JET[data.x]), cnn.probabilities(data.x), atol=1e-5)


def test_a_new_process_predicts_the_same_without_tensorflow(cnn, data, tmp_path):
    cnn.save(tmp_path)
    np.save(tmp_path / "x.npy", data.x)
    script = (
        "import sys, pathlib, numpy as np; from enginediag.models.cnn.classifier import Cnn;"
        "np.save('p.npy', Cnn.load(pathlib.Path()).probabilities(np.load('x.npy')));"
        "assert not {'tensorflow', 'keras'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert np.array_equal(np.load(tmp_path / "p.npy"), cnn.probabilities(data.x))


def test_refuses_a_missing_damaged_or_different_file(tmp_path):
    def refused(cause):
        with pytest.raises(InputError, match=f"{cause}.*Train the model again"):
            Cnn.load(tmp_path)

    refused("No such file")
    (tmp_path / FILE_NAME).write_bytes(b"PK\x03\x04 cut short")
    refused("not a zip file")
    zipfile.ZipFile(tmp_path / FILE_NAME, "w").close()
    refused("not a file in the archive")
    weights = uneven_weights()
    weights.dense[0][0][0, 0] = np.nan
    Cnn(weights).save(tmp_path)
    refused("NaN")
    weights.blocks[1][0] = np.zeros((5, 5, 8, 12), np.float32)
    Cnn(weights).save(tmp_path)
    refused("other shapes")


def test_refuses_bad_input(cnn, data):
    for x in (data.x.astype(float), data.x[0], data.x[:, :100]):
        with pytest.raises(InputError, match="uint8 pictures"):
            cnn.probabilities(x)
    with pytest.raises(InputError, match="what `embed` returns"):
        cnn.probabilities_from(np.zeros((2, 32)))
    with pytest.raises(InputError, match="a state for each"):
        Cnn.fit(replace(data, x=data.x[:3]), QUICK, seed=0)
    with pytest.raises(InputError, match="Lower its learning_rate"):
        Cnn.fit(data, replace(QUICK, learning_rate=1e30), seed=0)
    many = replace(data, x=np.broadcast_to(data.x[0], (3000, 227, 227)), states=np.arange(3000) % 2)
    with pytest.raises(InputError, match="batch_size"):
        Cnn.fit(many, CnnSettings(batch_size=3000), seed=0)
