"""Several sensors and a measured speed, on simulated recordings."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from projects import costly_work, table, write_config

import enginediag as ed
from enginediag.io import read
from enginediag.simulate import simulate_take

RATE = 12000
STATES = ("normal", "misfire_1", "blocked_intake")
ENGINE = {"strokes": 4, "cylinders": 6}
SENSORS = {"head": 1, "mic": 2, "loose cable": 3}


def channels(state, take):
    both = simulate_take(state, 900, take, duration_s=2, sample_rate=RATE)
    hiss = np.random.default_rng([take, len(state)]).normal(size=2 * RATE)
    return np.column_stack([both["accelerometer"], both["microphone"], hiss])


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("sensors"), []
    for state in STATES:
        for take in range(4):
            soundfile.write(folder / f"{state}{take}.wav", channels(state, take), RATE, "FLOAT")
            rows.append({"path": f"{state}{take}.wav", "label": state})
    pd.DataFrame(rows).to_csv(folder / "recordings.csv", index=False)
    return folder / "recordings.csv"


def test_adding_a_sensor_runs_only_its_own_work_and_a_useless_one_costs_nothing(manifest):
    project, config = manifest.parent, {"pipelines": ["spectrum/svm"], "evaluation": {"folds": 2}}
    write_config(project, config | {"sensors": {"mic": 2}})
    first = costly_work(project, "results/tables/comparison.csv")
    alone = float(table(project, "tables/comparison.csv")[0]["accuracy"])
    write_config(project, config | {"sensors": {"mic": 2, "loose cable": 3}})
    assert costly_work(project, "results/tables/comparison.csv") == first
    costly_work(project)
    useless, mic = table(project, "tables/sensors.csv")
    assert (mic["pipeline"], mic["sensor"], float(mic["accuracy"])) == ("spectrum/svm", "mic", alone)
    fused = float(table(project, "tables/comparison.csv")[0]["accuracy"])
    assert float(useless["accuracy"]) < 0.55 and fused > alone - 0.03 and alone > 0.7
    assert "Worth mounting: &#39;mic&#39;." in (project / "results/report.html").read_text()
    assert (project / "results/features/spectrum.mic.parquet").exists()


def test_a_file_is_parsed_once_for_all_its_sensors(manifest, monkeypatch):
    opened, list_channels = [], read.list_channels
    monkeypatch.setattr(
        read, "list_channels", lambda path, *rest: opened.append(path) or list_channels(path, *rest)
    )
    ed.compare(manifest, ["mfcc/linear"], sensors=SENSORS)
    assert sorted(opened) == sorted(manifest.parent.glob("*.wav"))


@pytest.mark.parametrize("dead", [0.0, 1e-4])
def test_a_model_remembers_its_channels_and_outlives_a_dead_sensor(manifest, tmp_path, dead):
    ed.train(manifest, "combined/linear", sensors={"head": 1, "mic": 2}, machine=ENGINE).save(
        tmp_path / "model"
    )
    model, new = ed.load_model(tmp_path / "model"), channels("misfire_1", 9)
    soundfile.write(tmp_path / "new.wav", new, RATE, "FLOAT")
    assert model.diagnose(tmp_path / "new.wav").nearest_state == "misfire_1"
    new[:, 0] = dead * new[:, 2]
    verdict = model.diagnose({"head": ed.Recording(new[:, 0], RATE), "mic": ed.Recording(new[:, 1], RATE)})
    assert verdict.nearest_state == "misfire_1" and any("'head' is dead" in text for text in verdict.warnings)
    with pytest.raises(ed.InputError, match="for each of the model's sensors: head, mic"):
        model.diagnose(ed.Recording(new[:, 1], RATE))


def test_a_single_sensors_channel_is_remembered_but_not_demanded(manifest, tmp_path):
    rows = pd.read_csv(manifest).assign(
        channel=2, path=lambda rows: [manifest.parent / name for name in rows.path]
    )
    model, new = ed.train(rows), channels("misfire_1", 9)
    soundfile.write(tmp_path / "all.wav", new, RATE, "FLOAT")
    soundfile.write(tmp_path / "mono.wav", new[:, 1], RATE, "FLOAT")
    assert (
        model.diagnose(tmp_path / "all.wav").probabilities
        == model.diagnose(tmp_path / "mono.wav").probabilities
    )


def test_sensors_may_differ_in_file_rate_and_unit(manifest, tmp_path):
    rows = pd.read_csv(manifest).assign(path=lambda rows: [manifest.parent / name for name in rows.path])
    for number, path in enumerate(rows.path):
        slow = soundfile.read(path)[0][:-50:2, 1]
        np.savetxt(tmp_path / f"{number}.csv", slow, "%.5f", header=f"X{number}_FE_time [Pa]", comments="")
    rows["path[Fan]"], rows["sample_rate[fan]"] = [tmp_path / f"{n}.csv" for n in rows.index], RATE / 2
    model = ed.train(rows, sensors={"head": 1, "fan": "*_FE_time"})
    mountings = [
        (own.mounting.channel, own.mounting.sample_rate, own.mounting.unit) for own in model.sensors.values()
    ]
    assert mountings == [("1", RATE, ""), ("*_FE_time", RATE / 2, "Pa")]
    with pytest.raises(
        ed.InputError, match=r"'sample_rate\[fan\]' names no sensor|'path\[fan\]' names no sensor"
    ):
        ed.train(rows, sensors={"head": 1, "fin": 2})


def test_an_encoder_names_the_cylinder_on_another_engine(tmp_path):
    def write(state, engine):
        options = {"duration_s": 2, "sample_rate": RATE, "engine": engine, "pulses_per_rev": 60}
        take = simulate_take(state, 700 + 50 * engine, engine, **options)
        path = Path(tmp_path, f"{state}{engine}.wav")
        soundfile.write(
            path, np.column_stack([take[n] for n in ("accelerometer", "encoder", "cam")]), RATE, "FLOAT"
        )
        return {"path": path, "label": state, "channel": 1}

    states = ("normal", "misfire_1", "misfire_3", "misfire_6")
    rows = pd.DataFrame([write(state, engine) for state in states for engine in (1, 2, 3, 4)])
    speed = {"tacho": 2, "pulses_per_rev": 60, "reference": 3}
    model = ed.train(rows, "orders/linear", machine=ENGINE, speed=speed)
    assert [model.diagnose(write(state, 5)["path"]).nearest_state for state in states] == list(states)
    with pytest.raises(ed.InputError, match="trained with a tacho"):
        model.diagnose(ed.read(rows.path[0], 1))


def test_without_a_speed_orders_are_refused_and_combined_is_the_spectrum(manifest):
    rows = pd.read_csv(manifest).assign(
        channel=3, path=lambda rows: [manifest.parent / name for name in rows.path]
    )
    with pytest.raises(ed.InputError, match="orders/linear needs a speed"):
        ed.compare(rows, ["orders/linear"])
    model = ed.train(rows, "combined/linear")
    assert [part.recipe.name for part in model.sensors[""].parts] == ["spectrum"]
