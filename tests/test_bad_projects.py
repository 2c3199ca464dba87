"""Bad input stops the workflow before any training, with a message and no traceback."""

import re

import numpy as np
import pytest
import soundfile
from projects import RATE, attempt, hum, make_project, write_config, write_manifest

import enginediag as ed

FILES = {
    "stereo.wav": (np.column_stack([hum("worn", 5), hum("worn", 6)]), "channel"),
    "nan.wav": (np.where(np.arange(16000) == 99, np.nan, hum("worn", 5)), "NaN"),
    "flat.wav": (np.full(16000, 0.25), "is dead"),
    "short.wav": (hum("worn", 5, seconds=0.3), "shorter than one window"),
}


def refusal(project):
    result = attempt(project)
    assert result.returncode != 0 and "Traceback" not in result.stdout
    assert not (project / "results/cache/fit").exists()
    (message,) = set(re.findall(r"^Error: .*(?:\n  \S.*)*", result.stdout, re.M))
    return message


def test_every_bad_recording_is_named_at_once_and_tried_again(tmp_path):
    rows = make_project(tmp_path, {}, takes=1)
    for name, (samples, _) in FILES.items():
        soundfile.write(tmp_path / name, samples, RATE, "FLOAT")
    for name in ("one.csv", "two.csv"):
        np.savetxt(tmp_path / name, hum("worn", len(rows := [*rows, {"path": name, "label": "worn"}])))
    write_manifest(tmp_path, [*rows, *({"path": name, "label": "worn"} for name in (*FILES, "absent.wav"))])
    count, *lines = refusal(tmp_path).splitlines()
    causes = {name: cause for name, (_, cause) in FILES.items()}
    causes |= {"absent.wav": "no such file", "one.csv": "sample_rate", "two.csv": "sample_rate"}
    assert "7 rows" in count and len(lines) == 6
    for name, cause in causes.items():
        assert any(name in line and cause in line for line in lines)
    soundfile.write(tmp_path / "absent.wav", hum("worn", 8), 2 * RATE)
    write_manifest(tmp_path, [*rows[:2], {"path": "absent.wav", "label": "worn"}])
    assert re.search(r"absent\.wav: .* Set `sample_rate: 8000`", refusal(tmp_path))


def test_every_bad_cell_of_a_manifest_is_named_at_once(tmp_path):
    (tmp_path / "list.csv").write_text("path,label,scale\na.wav,x,0\nb.wav,x,\nc.wav,x,0\nd.wav,x,much\n")
    with pytest.raises(
        ed.InputError, match=r"3 rows .*\n  Row 2, Row 4: A scale of 0 .*\n  Row 5: scale 'much'"
    ):
        ed.train(tmp_path / "list.csv")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"sample_rate": 44_000_000}, "resampling upward adds nothing"),
        ({"cepstra": {"filters": 100}}, "mel filters empty"),
        ({"healthy": "helthy"}, "Did you mean 'healthy'"),
        ({"sensors": {"head": "2"}}, "no channel '2'"),
    ],
)
def test_settings_that_can_only_be_mistakes(tmp_path, settings, cause):
    make_project(tmp_path, {})
    with pytest.raises(ed.InputError, match=cause):
        ed.compare(tmp_path / "recordings.csv", ["mfcc/linear"], **settings)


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
