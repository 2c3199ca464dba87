"""Bad input stops the workflow before any training, with a message and no traceback."""

import numpy as np
import pytest
import soundfile
from projects import RATE, attempt, hum, make_project, write_config, write_manifest

FILES = {
    "mixed rate": (hum("worn", 5), 16000, "sample_rate: 8000"),
    "ambiguous channel": (np.column_stack([hum("worn", 5), hum("worn", 6)]), RATE, "channel"),
    "NaN": (np.where(np.arange(16000) == 99, np.nan, hum("worn", 5)), RATE, "NaN"),
    "dead channel": (np.full(16000, 0.25), RATE, "is dead"),
    "too short": (hum("worn", 5, seconds=0.3), RATE, "shorter than one window"),
}


def refusal(project):
    result = attempt(project)
    assert result.returncode != 0 and "Traceback" not in result.stdout
    assert not (project / "results/cache/fit").exists()
    (message,) = {line for line in result.stdout.splitlines() if line.startswith("Error: ")}
    return message


@pytest.mark.parametrize("fault", FILES)
def test_bad_recording(tmp_path, fault):
    samples, rate, cause = FILES[fault]
    rows = make_project(tmp_path, {}, takes=1)
    soundfile.write(tmp_path / "bad.wav", samples, rate, "FLOAT")
    write_manifest(tmp_path, [*rows, {"path": "bad.wav", "label": "worn"}])
    message = refusal(tmp_path)
    assert "bad.wav" in message and cause in message


def test_missing_file_and_missing_rate(tmp_path):
    rows = make_project(tmp_path, {}, takes=1)
    write_manifest(tmp_path, [*rows, {"path": "bad.csv", "label": "worn"}])
    assert "bad.csv: no such file" in refusal(tmp_path)
    np.savetxt(tmp_path / "bad.csv", hum("worn", 5))
    assert "sample_rate" in refusal(tmp_path)


def test_a_trimmed_and_rescaled_copy_is_the_same_data(tmp_path):
    rows = make_project(tmp_path, {}, takes=1)
    soundfile.write(tmp_path / "worn_0.wav", hum("worn", 0, seconds=6), RATE)
    samples, _ = soundfile.read(tmp_path / "worn_0.wav")
    soundfile.write(tmp_path / "copy.wav", samples[1234:] / 2, RATE, "FLOAT")
    write_manifest(tmp_path, [*rows, {"path": "copy.wav", "label": "worn"}])
    assert "worn_0.wav: it holds the same data as copy.wav" in refusal(tmp_path)


def test_bad_config(tmp_path):
    make_project(tmp_path, {"lstm": {"epoch": 3}})
    assert "Did you mean 'epochs'?" in refusal(tmp_path)
    write_config(tmp_path, {"evaluation": {"split": "path"}, "pipelines": ["spectrum/lstm"]})
    assert "no classifier of spectrum" in refusal(tmp_path)
