"""Training in memory, as in a notebook."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import soundfile
from projects import RATE, hum, make_project, record

import enginediag as ed
from enginediag.evaluate.in_memory import InMemory
from enginediag.evaluate.project import Project
from enginediag.io.manifest import read_manifest
from enginediag.models.backend import keep_keras_loaded
from enginediag.models.base import TrainingSet
from enginediag.models.catalog import CLASSIFIERS
from enginediag.settings.parsing import parse_settings
from enginediag.simulate import write_export

QUICK = {"epochs": 10, "learning_rate": 0.02}
CONFIG = parse_settings(
    dict.fromkeys(("lstm", "rnn", "cnn1d", "lstm_head", "dbn"), QUICK) | {"cnn": {"epochs": 8}}
)
SHAPES = {"flat": (64,), "sequence": (6, 5), "picture": (227, 227)}


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    folder = tmp_path_factory.mktemp("library")
    make_project(folder, {}, takes=3)
    return folder / "recordings.csv"


@pytest.fixture(scope="module")
def one_keras():
    with keep_keras_loaded():
        yield


@pytest.mark.parametrize(
    ("name", "shape"), [(name, shape) for name, kind in CLASSIFIERS.items() for shape in kind.takes]
)
def test_every_classifier_learns_every_shape_that_it_takes(name, shape, tmp_path, one_keras):
    kind, states = CLASSIFIERS[name], np.repeat([0, 1], 8)
    size = SHAPES["flat" if kind.base else shape]
    x = np.random.default_rng(0).integers(0, 100, (16, *size), np.uint8)
    x[8:] += 150
    x = x if len(size) == 2 and shape == "picture" else x.astype(np.float32)
    takes = np.arange(16) // 2
    settings = getattr(CONFIG, kind.section) if kind.section else None
    fitted = kind.code.fit(TrainingSet(x, states, takes, takes, 0 * takes), settings, 0)
    fitted.save(tmp_path)
    probabilities = kind.code.load(tmp_path).probabilities(x)
    np.testing.assert_array_equal(probabilities, fitted.probabilities(x))
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert probabilities.argmax(axis=1).tolist() == states.tolist()
    with pytest.raises(ed.InputError):
        fitted.probabilities(x[:, 1:])


def test_any_features_go_with_any_classifier_of_their_shape(manifest, monkeypatch):
    monkeypatch.chdir(manifest.parent)
    pipelines = ["spectrum/svm", "mfcc/linear", "combined/rf"]
    table = ed.compare(pd.read_csv(manifest), pipelines, evaluation={"folds": 2})
    assert table.pipeline.tolist() == pipelines and table.accuracy.min() > 0.9
    assert table.folds.tolist() == [2, 2, 2] and not (manifest.parent / "results").exists()
    with pytest.raises(ed.InputError, match="no classifier of cwt"):
        ed.compare(manifest, ["cwt/linear"])


def test_a_trained_model_is_saved_beside_other_files(manifest, tmp_path):
    model, new = ed.train(manifest, "mfcc/svm"), ed.Recording(hum("worn", 9), RATE)
    (tmp_path / "notes.txt").write_text("mine")
    ed.train(manifest, "spectrum/linear").save(tmp_path)
    model.save(tmp_path)
    assert ed.load_model(tmp_path).diagnose(new) == model.diagnose(new)
    assert (
        model.diagnose(new, rpm=1500).diagnosis == "worn" and (tmp_path / "notes.txt").read_text() == "mine"
    )


def test_one_state_gives_a_detector_that_needs_no_other_window(tmp_path):
    rows = [record(tmp_path, "healthy", take, seconds=0.1) for take in range(12)]
    frame = pd.DataFrame(rows).assign(path=lambda rows: [tmp_path / name for name in rows.path])
    model = ed.train(frame, spectrum={"window_s": 0.1})
    assert model.card["pipeline"] == "spectrum/novelty"
    assert model.diagnose(ed.Recording(hum("worn", 0, seconds=0.1), RATE)).diagnosis == "unknown"


def test_a_model_of_the_simulator_s_exports_says_so(tmp_path):
    paths = [tmp_path / f"{take}.txt" for take in range(2)]
    for take, path in enumerate(paths):
        write_export(path, "normal", 800, take, duration_s=1, sample_rate=RATE)
    card = ed.train(pd.DataFrame({"path": paths, "label": "normal", "channel": "microphone"})).card
    assert card["simulated"] and card["validation"].startswith("Trained on simulated data.")


def test_files_of_two_models_or_reordered_states_are_refused(manifest, tmp_path):
    ed.train(manifest).save(tmp_path / "model")
    ed.train(manifest, evaluation={"windows_per_state": 9}).save(tmp_path / "other")
    for name in ("linear.npz", "detector.npz", "model.json"):
        mixed = shutil.copytree(tmp_path / "model", tmp_path / name)
        shutil.copy(tmp_path / "other" / name, mixed)
        with pytest.raises(ed.InputError, match="mixed with another"):
            ed.load_model(mixed)
    card = json.loads((tmp_path / "model/model.json").read_text())
    (tmp_path / "model/model.json").write_text(json.dumps(card | {"states": card["states"][::-1]}))
    with pytest.raises(ed.InputError, match="in their order"):
        ed.load_model(tmp_path / "model")


def test_the_caller_is_left_as_it_was(manifest, tmp_path):
    (tmp_path / "keras.json").write_text('{"floatx": "float64", "image_data_format": "channels_first"}')
    code = """if True:
        import gc, os, random, sys, numpy as np, threadpoolctl, enginediag as ed
        def state():
            pools = [pool["num_threads"] for pool in threadpoolctl.threadpool_info()[:1]]
            collector = gc.get_threshold(), gc.get_freeze_count(), gc.isenabled()
            return dict(os.environ), collector, pools, random.getstate()
        before = state()
        model = ed.train(sys.argv[1], "mfcc/lstm", lstm={"epochs": 1}, evaluation={"holdout": 0.3})
        model.diagnose(sys.argv[2])
        assert state() == before and not {"tensorflow", "keras"} & set(sys.modules)
    """
    arguments = [sys.executable, "-c", code, manifest, manifest.parent / "worn_0.wav"]
    subprocess.run(arguments, env=os.environ | {"KERAS_HOME": str(tmp_path)}, check=True)


def test_held_out_windows_teach_their_fold_nothing(tmp_path):
    """One take is replaced by a sound that changes the K chosen from all data."""

    def learned():
        config = parse_settings(
            {"pipelines": ["vmmfcc/linear"], "mapping": {"k_range": [2, 6], "settled_share": 0.2}}
        )
        project = Project(config, read_manifest(tmp_path / "recordings.csv"))
        run, (member,) = InMemory(project), project.comparison[0].members
        folds = run.survey.folds("vmmfcc", config)
        held_out = {name: 3 in folds.data.recording[fold.test] for name, fold in folds.all.items()}
        fits = [fit.pipeline for fit in run.fits(member, list(held_out))]
        return held_out.values(), [
            (fit.recipe.choice, fit.recipe.selection, fit.classifier.weights.tobytes()) for fit in fits
        ]

    make_project(tmp_path, {})
    _, before = learned()
    time = np.arange(20 * RATE) / RATE
    chord = sum(np.sin(2 * np.pi * hertz * time) for hertz in (200, 900, 1700, 2500, 3300)) / 7
    soundfile.write(tmp_path / "worn_1.wav", chord + 0.01 * hum("loose", 0, seconds=20), RATE)
    held_out, after = learned()
    assert sum(held_out) == 1 and before[-1][0] != after[-1][0]
    assert [old == new for old, new in zip(before, after, strict=True)] == list(held_out)
