"""The path that a GPU takes, run on the processor. No test here shows that a card works."""

import io
import json
import logging
import re
import zipfile
from dataclasses import replace

import numpy as np
import pytest
import yaml
from projects import ROOT, attempt, make_project
from test_classifiers import NETWORKS, windows
from test_cnn import banded_pictures

from enginediag.config import parse_config
from enginediag.errors import InputError
from enginediag.evaluate.trials import Member
from enginediag.models import backend, devices
from enginediag.models.base import TrainingSet
from enginediag.models.cnn.classifier import Cnn
from enginediag.models.cnn.training import Trainer
from enginediag.models.cnn.weights import Weights
from enginediag.models.heads.svm import Svm
from enginediag.models.sequence.classifiers import Cnn1d, Lstm
from enginediag.settings.models import CnnSettings
from enginediag.workflow.devices import has_gpu
from enginediag.workflow.variants import Variants


@pytest.fixture(scope="module", autouse=True)
def one_keras_process():
    with backend.keep_keras_loaded():
        yield


@pytest.fixture
def card_files(monkeypatch, tmp_path):
    """A folder that stands for /dev. No machine has a card 99, so TensorFlow finds none."""
    monkeypatch.setattr(devices, "CARD_FILES", {tmp_path: "nvidia[0-9]*"})
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "99")
    devices._why_unusable.cache_clear()
    yield tmp_path
    devices._why_unusable.cache_clear()


def dark_and_bright(count, seed=0):
    x = np.random.default_rng(seed).integers(0, 128, (count, 227, 227), np.uint8)
    states = np.arange(count) % 2
    x[states == 1] += 128
    return TrainingSet(x, states, states, states, states)


def test_the_cnn_learns_and_is_stored_and_settled_as_ever(tmp_path):
    pictures, settings = dark_and_bright(4), CnnSettings(epochs=10, learning_rate=1e-4)
    cnn = Cnn.fit_with_keras(pictures, settings, 0, on_gpu=False)
    cnn.save(tmp_path)
    assert [file.name for file in tmp_path.iterdir()] == ["cnn.npz"]
    unseen = dark_and_bright(12, seed=1)
    assert Cnn.load(tmp_path).probabilities(unseen.x).argmax(axis=1).tolist() == unseen.states.tolist()
    settled = Weights.from_arrays(cnn.weights.arrays)
    Trainer(settled, pictures.x, pictures.states, settings, np.random.default_rng(0)).settle()
    np.testing.assert_equal(cnn.weights.statistics, settled.statistics)


def test_keras_takes_the_step_that_our_kernels_take():
    """Adam's first step is the gradient's sign, which single precision flips for a few weights."""
    pictures, settings = banded_pictures(3), CnnSettings(epochs=1, learning_rate=1e-4, dropout=0.0)
    start = Weights.initial(3, np.random.default_rng(0))
    ours, theirs = Cnn.fit(pictures, settings, 0), Cnn.fit_with_keras(pictures, settings, 0, on_gpu=False)
    for first, a, b in zip(start.trainable, ours.weights.trainable, theirs.weights.trainable, strict=True):
        assert np.mean(np.abs(a - b) < 0.1 * np.abs(a - first)) > 0.95


def layout(network):
    """Without the names, which Keras numbers."""
    archive = zipfile.ZipFile(io.BytesIO(network.keras_file))
    assert not json.loads(archive.read("config.json")).get("compile_config")
    shapes = [(one.kind, one.config.get("activation"), *map(np.shape, one.weights)) for one in network.layers]
    return archive.namelist(), shapes


def test_a_sequence_network_learns_and_is_stored_as_ever(tmp_path):
    settings, shape = NETWORKS[Lstm]
    Lstm.fit_with_keras(windows(shape), settings, 0, on_gpu=False).save(tmp_path)
    network, unseen = Lstm.load(tmp_path), windows(shape, seed=2)
    assert np.mean(network.probabilities(unseen.x).argmax(axis=1) == unseen.states) > 0.95
    assert layout(network) == layout(Lstm.fit(windows(shape), replace(settings, epochs=1), 0))


def test_the_trial_fit_runs():
    assert len(backend.compute_arrays("enginediag.models.keras_fit:trial_fit")) == 4


def test_the_rate_decays_on_time_and_divergence_is_bad_input():
    settings, shape = NETWORKS[Cnn1d]
    with pytest.raises(InputError, match=r"diverged in epoch 3\. Lower learning_rate"):
        Cnn1d.fit_with_keras(windows(shape), replace(settings, decay_after=2, decay=1e39), 0, on_gpu=False)


@pytest.mark.parametrize(
    ("file", "visible", "cause"),
    [("nvidiactl", "0", "no NVIDIA card"), ("nvidia0", "", "hides every"), ("nvidia0", "-1", "hides every")],
)
def test_without_a_card_nothing_is_started(card_files, monkeypatch, file, visible, cause):
    (card_files / file).touch()
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    monkeypatch.setattr(backend, "_Child", None)
    assert devices.fitter(Cnn, "auto") == Cnn.fit and devices.fitter(Lstm, "auto") == Lstm.fit
    with pytest.raises(InputError, match=f"device is gpu, but .*{cause}.* auto or cpu"):
        devices.device_here("gpu")


def test_a_card_that_tensorflow_cannot_use_trains_nothing(card_files, caplog):
    (card_files / "nvidia0").touch()
    with caplog.at_level(logging.WARNING):
        assert devices.fitter(Cnn, "auto") == Cnn.fit
    assert "TensorFlow finds no GPU" in caplog.text
    with pytest.raises(InputError, match=r"device is gpu, but TensorFlow finds no GPU\. Install"):
        devices.device_here("gpu")


def test_only_networks_use_a_usable_card(card_files, monkeypatch):
    (card_files / "nvidia0").touch()
    monkeypatch.setattr(devices, "compute_arrays", lambda task, on_gpu: [])
    chosen = [devices.fitter(*given) for given in [(Cnn, "auto"), (Lstm, "gpu"), (Cnn, "cpu"), (Svm, "gpu")]]
    assert chosen == [Cnn.fit_with_keras, Lstm.fit_with_keras, Cnn.fit, Svm.fit]


def test_a_card_is_shared_and_the_users_choice_of_card_stands(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2")
    assert backend._environment(on_gpu=False)["CUDA_VISIBLE_DEVICES"] == "-1"
    environment = backend._environment(on_gpu=True)
    assert (environment["CUDA_VISIBLE_DEVICES"], environment["TF_FORCE_GPU_ALLOW_GROWTH"]) == ("2", "true")
    profile = yaml.safe_load((ROOT / "profiles/default/config.yaml").read_text())
    assert profile["resources"] == {"gpu_fits": backend.FITS_A_CARD}


@pytest.fixture
def variants_with(tmp_path, monkeypatch):
    make_project(tmp_path, {})
    monkeypatch.chdir(tmp_path)
    return lambda **given: Variants(parse_config(given), ROOT)


def test_a_fit_is_named_by_the_device_that_trains_it(variants_with):
    def fits(device, found):
        variants = variants_with(device=device)
        variants.has_gpu = found
        kinds = ("cnn-softmax", "cnn-svm", "cnn-lstm", "svm")
        names = [variants.fit(Member(variants.project.sensors[0], "cwt", k, variants.config)) for k in kinds]
        return names, [variants[name].config.device for name in names]

    on_cpu, on_gpu = fits("cpu", False), fits("gpu", True)
    assert fits("auto", False) == on_cpu and fits("auto", True) == on_gpu
    assert on_cpu[1] == ["cpu"] * 4 and on_gpu[1] == ["gpu", "cpu", "gpu", "cpu"]
    assert [a == b for a, b in zip(on_cpu[0], on_gpu[0], strict=True)] == [False, False, False, True]


def test_the_card_is_tried_only_where_it_can_be_used(variants_with, card_files, monkeypatch):
    (card_files / "nvidia0").touch()
    trials = []
    monkeypatch.setattr(devices, "compute_arrays", lambda task, on_gpu: trials.append(on_gpu))
    assert has_gpu(variants_with(device="gpu").project, elsewhere=True)
    assert not has_gpu(variants_with().project, elsewhere=True)
    assert not has_gpu(variants_with(pipelines=["spectrum/linear"]).project, elsewhere=False)
    assert not trials
    assert has_gpu(variants_with(pipelines=["cwt/cnn-svm"]).project, elsewhere=False) and trials == [True]


def test_the_workflow_refuses_gpu_without_one_and_asks_a_cluster_for_networks_only(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1")
    make_project(tmp_path, {"device": "gpu", "pipelines": ["cwt/cnn-svm", "cwt/cnn-lstm", "spectrum/linear"]})
    refused = attempt(tmp_path)
    assert refused.returncode and "device is gpu, but" in refused.stdout and "Traceback" not in refused.stdout

    assert attempt(tmp_path, "--until", "survey", "--config", "device=cpu").returncode == 0
    plan = attempt(tmp_path, "--dry-run", "--profile", ROOT / "profiles/slurm").stdout
    jobs = re.findall(r"output: results/cache/(\S+).*?resources: (.*?)\n", plan, re.DOTALL)
    asking = {"/".join(path.split("/")[:3]) for path, resources in jobs if "gpu=1" in resources}
    assert asking == {"fit/cwt/cnn-softmax", "fit_head/cwt/cnn-lstm"}
    assert "gpu_fits=1" not in plan and "fit/spectrum/linear" in plan
