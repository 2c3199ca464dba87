"""A stored model scored on new recordings."""

import json

import pandas as pd
import pytest
import soundfile
import soxr
from projects import RATE, cli, make_project, record

import enginediag as ed


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("evaluate")
    make_project(folder, {}, takes=4)
    ed.train(folder / "recordings.csv").save(folder / "model")
    return folder


def listing(folder, rows):
    pd.DataFrame(rows).to_csv(folder / "new.csv", index=False)
    return folder / "new.csv"


def test_rates_confusion_unseen_states_and_a_bad_file(folder):
    sounds = [("healthy", "OK"), ("healthy", "healthy"), ("loose", "healthy"), ("worn", "healthy")]
    sounds += [("worn", "worn"), ("healthy", "worn"), ("loose", "<loose>")]
    rows = [record(folder, sound, take) | {"label": label} for take, (sound, label) in enumerate(sounds, 10)]
    manifest = listing(folder, [*rows, {"path": "absent.wav", "label": "worn"}, {"path": "later.wav"}])
    result = cli("evaluate", folder / "model", manifest, "--json", "--report", folder / "page.html")
    found = json.loads(result.stdout)
    assert result.returncode == 1 and "absent.wav" in result.stderr and "Traceback" not in result.stderr
    rates = [
        found[name]
        for name in ("recording_accuracy", "missed_fault_rate", "false_alarm_rate", "unknown_rate")
    ]
    assert rates == [4 / 7, 1 / 3, 2 / 4, 2 / 7]
    assert (
        found["details"]["missed_fault_rate"]["ci_low"]
        < 1 / 3
        < found["details"]["missed_fault_rate"]["ci_high"]
    )
    assert found["confusion"]["healthy"] == {"healthy": 2, "worn": 1, "unknown": 1}
    assert found["unseen_states"] == ["<loose>"] and len(found["verdicts"]) == 8
    assert vars(ed.load_model(folder / "model").evaluate(manifest)) == found
    page = (folder / "page.html").read_text()
    assert "&lt;loose&gt;" in page and "<loose>" not in page and "absent.wav" in page
    assert "Missed faults: 1 of 3 (33%" in cli("evaluate", folder / "model", manifest).stdout


@pytest.mark.parametrize(
    "copy",
    [lambda x: (x, RATE), lambda x: (-x[3000:] / 4, RATE), lambda x: (soxr.resample(x, RATE, 44100), 44100)],
    ids=["renamed", "trimmed", "resampled"],
)
def test_a_training_recording_is_refused(folder, copy):
    soundfile.write(folder / "again.wav", *copy(soundfile.read(folder / "worn_2.wav")[0]))
    manifest = listing(folder, [record(folder, "worn", 20), {"path": "again.wav", "label": "worn"}])
    with pytest.raises(ed.InputError, match=r"was trained on 'again\.wav', in"):
        ed.load_model(folder / "model").evaluate(manifest)


def test_the_page_never_replaces_a_recording(folder):
    before = (folder / "worn_0.wav").read_bytes()
    manifest = listing(folder, [record(folder, "worn", 20)])
    assert cli("evaluate", folder / "model", manifest, "--report", folder / "worn_0.wav").returncode == 1
    assert (folder / "worn_0.wav").read_bytes() == before
