"""Keras runs in a child process, which neither touches its caller nor is swayed by it."""

import json
import logging
import os
import subprocess
import sys
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import pytest

from enginediag.errors import InputError
from enginediag.models.backend import build_keras_file, keep_keras_loaded
from enginediag.models.base import TrainingSet
from enginediag.models.sequence.classifiers import Cnn1d
from enginediag.settings.models import Cnn1dSettings

STATES = np.arange(12) % 2
TRAINING = TrainingSet(np.random.default_rng(0).normal(size=(12, 6, 5)), STATES, STATES, STATES, STATES)
QUICK = Cnn1dSettings(filters=4, units=6, epochs=2, batch_size=5)
CALLER = f"""
import gc, logging, os, random, sys, numpy as np
from pathlib import Path
sys.path.append({str(Path(__file__).parent)!r})
from test_backend import *
"""


def weights(network):
    return np.concatenate([array.ravel() for layer in network.layers for array in layer.weights])


def children():
    return set(psutil.Process().children())


@pytest.fixture(scope="module")
def expected():
    """The weights for seeds 0 and 1, from a child that stays for the other tests."""
    with keep_keras_loaded():
        yield [weights(Cnn1d.fit(TRAINING, QUICK, seed)) for seed in (0, 1)]


def test_a_caller_with_its_own_keras_neither_changes_nor_is_changed(expected, tmp_path):
    home, notebook, temporary = (tmp_path / name for name in ("keras home", "a notebook", "temp é"))
    for folder in (home, notebook, temporary):
        folder.mkdir()
    odd = {"image_data_format": "channels_first", "floatx": "float64", "epsilon": 0.1, "backend": "jax"}
    (home / "keras.json").write_text(json.dumps(odd))
    script = f"""{CALLER}
import keras
from enginediag.models.cnn.classifier import Cnn, Weights
os.chdir(sys.argv[1])
sys.path.insert(0, sys.argv[1])
for name in ("random", "keras", "json"):
    Path(name + ".py").write_text("raise SystemExit('a file of the user was imported')")
os.environ |= dict(KERAS_BACKEND="torch", TF_USE_LEGACY_KERAS="1", TF_NUM_INTRAOP_THREADS="2")
def state():
    generators = random.getstate(), np.random.get_state()[1].tolist(), np.random.get_state()[2]
    collector = gc.isenabled(), gc.get_threshold(), gc.get_freeze_count()
    return dict(os.environ), generators, collector, keras.config.floatx(), os.getcwd(), list(sys.path)
before = state()
with keep_keras_loaded():
    Cnn(Weights.initial(2, np.random.default_rng(0))).export(Path())
    network = Cnn1d.fit(TRAINING, QUICK, np.int64(1))
network.probabilities(TRAINING.x)
np.save("weights.npy", weights(network))
assert state() == before and keras.config.floatx() == "float64" and not children()
"""
    changed = {"KERAS_HOME": str(home), "KERAS_BACKEND": "tensorflow", "TMPDIR": str(temporary)}
    subprocess.run([sys.executable, "-c", script, notebook], env=os.environ | changed, check=True)
    np.testing.assert_array_equal(np.load(notebook / "weights.npy"), expected[1])
    config = zipfile.ZipFile(notebook / "cnn.keras").read("config.json")
    assert b"channels_last" in config and b"channels_first" not in config and b"float64" not in config
    assert not list(temporary.iterdir())


def test_a_kept_child_is_reused_and_its_progress_is_logged(expected, caplog):
    before = children()
    with caplog.at_level(logging.INFO, "enginediag"):
        np.testing.assert_array_equal(weights(Cnn1d.fit(TRAINING, QUICK, 0)), expected[0])
    assert [message.split(":")[0] for message in caplog.messages] == ["epoch 1 of 2", "epoch 2 of 2"]
    assert before and children() == before


def test_threads_fit_side_by_side(expected):
    with ThreadPoolExecutor(2) as threads:
        networks = threads.map(lambda seed: Cnn1d.fit(TRAINING, QUICK, seed), (0, 1))
    np.testing.assert_array_equal([weights(network) for network in networks], expected)
    assert not np.array_equal(*expected)


def test_divergence_comes_back_as_bad_input(expected):
    with pytest.raises(InputError, match=r"diverged in epoch 1\. Lower learning_rate"):
        Cnn1d.fit(TRAINING, replace(QUICK, learning_rate=1e38), 0)


def test_a_crash_says_what_the_child_printed(expected):
    with pytest.raises(RuntimeError, match=r"(?s)status 1.*No module named 'absent'"):
        build_keras_file("absent:task")


def test_a_killed_caller_leaves_no_child_and_no_files(tmp_path):
    script = f"""{CALLER}
logging.basicConfig(level=logging.INFO, stream=sys.stdout)
Cnn1d.fit(TRAINING, replace(QUICK, epochs=10**6), 0)
"""
    command, environment = [sys.executable, "-c", script], os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as caller:
        try:
            assert b"epoch 1 of" in caller.stdout.readline()
            (child,) = psutil.Process(caller.pid).children()
        finally:
            caller.kill()

    def running():
        with suppress(psutil.NoSuchProcess):
            return child.status() != psutil.STATUS_ZOMBIE

    deadline = time.monotonic() + 60
    while running() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not running() and not list(tmp_path.iterdir())
