"""Models and feature tables of each format version, made from simulated sound, open and give what they gave.

Never regenerate tests/stored: a later format adds its own folder beside it.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from projects import RATE, hum

import enginediag as ed
from enginediag.features.table import read_batches, table_notes
from enginediag.simulate import simulate_take

STORED = Path(__file__).parent / "stored/v1"
EXPECTED = json.loads((STORED / "verdicts.json").read_text())
SECOND = json.loads((STORED.parent / "v2/verdicts.json").read_text())
THIRD = json.loads((STORED.parent / "v3/verdicts.json").read_text())


@pytest.mark.parametrize("name", EXPECTED)
def test_a_stored_model_gives_its_verdict(name):
    verdict = ed.load_model(STORED / name).diagnose(ed.Recording(hum("worn", 9), RATE))
    for field, expected in EXPECTED[name].items():
        assert getattr(verdict, field) == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("name", SECOND)
def test_a_model_of_version_2_gives_its_verdicts(name):
    model = ed.load_model(STORED.parent / "v2" / name)
    for state, fields in SECOND[name].items():
        recordings = {sensor: ed.Recording(hum(state, 9 + n), RATE) for n, sensor in enumerate(model.sensors)}
        verdict = model.diagnose(recordings)
        assert {field: getattr(verdict, field) for field in fields} == pytest.approx(fields, abs=2e-3)


@pytest.mark.parametrize("state", THIRD)
def test_a_model_of_version_3_gives_its_verdicts(state):
    x = simulate_take(state, 800, 9, sample_rate=RATE)["accelerometer"]
    verdict = ed.load_model(STORED.parent / "v3/engine").diagnose(ed.Recording(x, RATE), rpm=800)
    assert {field: getattr(verdict, field) for field in THIRD[state]} == pytest.approx(THIRD[state], abs=2e-3)


def test_a_model_of_version_1_can_be_saved_again(tmp_path):
    model, new = ed.load_model(STORED / "linear"), ed.Recording(hum("worn", 9), RATE)
    model.save(tmp_path)
    assert ed.load_model(tmp_path).diagnose(new) == model.diagnose(new)


def test_a_stored_feature_table_opens_whole():
    features = np.concatenate([batch["features"] for batch in read_batches(STORED / "vmmfcc.parquet")])
    assert features.shape[:2] == (16, 32) and np.isfinite(features).all()
    assert table_notes(STORED / "vmmfcc.parquet")["format_version"] == 1


def test_a_newer_or_incomplete_model_is_refused(tmp_path):
    model = shutil.copytree(STORED / "linear", tmp_path / "model")
    (model / "novelty.npz").unlink()
    with pytest.raises(ed.InputError, match="Copy the whole folder"):
        ed.load_model(model)
    (model / "model.json").write_text('{"format_version": 99}')
    with pytest.raises(ed.InputError, match="Upgrade"):
        ed.load_model(model)
