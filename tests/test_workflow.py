"""The default pipelines from raw files to a diagnosis."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import soundfile
from projects import (
    QUICK,
    TIMES,
    cli,
    costly_work,
    hum,
    make_project,
    record,
    run,
    table,
    write_config,
    write_manifest,
)

import enginediag as ed
from enginediag.signals.take import Signal, Take

PIPELINES = ["vmmfcc/lstm", "vmd-cwt/cnn-svm", "spectrum/linear", "combined/linear"]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = tmp_path_factory.mktemp("workflow") / "my project $(x) {y} 测试"
    rows = make_project(project, QUICK)
    write_manifest(project, [*rows, record(project, "worn", 7) | {"label": ""}])
    work = costly_work(project)
    assert (work["ingest"], work["sweep"], work["fit"], work["fit_head"]) == (4, 8, 15, 3)
    return project


def test_comparison_names_its_split_and_counts_takes(project):
    rows = table(project, "tables/comparison.csv")
    assert [row["pipeline"] for row in rows] == PIPELINES
    assert {(row["split"], row["held_out_takes"], row["chance"]) for row in rows} == {
        ("recording", "4", "0.5")
    }
    assert float(rows[2]["accuracy"]) == 1
    assert float(rows[2]["ci_low"]) == pytest.approx(0.5101, abs=1e-4)


def test_every_pipeline_is_tested_under_disturbances_and_the_best_is_copied(project):
    rows = pd.read_csv(project / "results/tables/robustness.csv")
    assert rows.groupby("pipeline", sort=False).size().to_dict() == dict.fromkeys(PIPELINES, 8)
    assert rows.query("pipeline == 'combined/linear'").accuracy.tolist() == [1] * 8
    best = ed.load_model(project / "results/models/best")
    assert (
        best.card["pipeline"] == "combined/linear"
        and best.diagnose(project / "worn_7.wav").diagnosis == "worn"
    )


def test_the_library_gives_the_workflows_numbers(project, tmp_path):
    compared = ed.compare(project / "recordings.csv", **QUICK)
    compared.to_csv(tmp_path / "table.csv", index=False)
    ours, theirs = (
        pd.read_csv(f) for f in (tmp_path / "table.csv", project / "results/tables/comparison.csv")
    )
    pd.testing.assert_frame_equal(
        *(own.drop(columns=TIMES & set(own)) for own in (ours, theirs)), check_exact=True
    )
    trained = ed.train(project / "recordings.csv", "vmd-cwt/cnn-svm", **QUICK)
    stored = ed.load_model(project / "results/models/vmd-cwt/cnn-svm")
    assert trained.diagnose(project / "worn_7.wav") == stored.diagnose(project / "worn_7.wav")


@pytest.mark.parametrize("pipeline", PIPELINES)
def test_predictions_hold_out_whole_takes_and_give_the_table(project, pipeline):
    predictions = pd.read_parquet(project / f"results/predictions/{pipeline}.parquet")
    assert predictions.groupby("recording").fold.nunique().to_list() == [1] * 4
    assert np.allclose(predictions[["p_healthy", "p_worn"]].sum(axis=1), 1)
    row = table(project, "tables/comparison.csv")[PIPELINES.index(pipeline)]
    assert float(row["accuracy"]) == pytest.approx((predictions.label == predictions.predicted).mean())


@pytest.mark.parametrize("pipeline", PIPELINES[:3])
def test_diagnosis_extracts_the_features_of_training(project, pipeline):
    features = pd.read_parquet(project / f"results/features/{pipeline.split('/')[0]}.parquet")
    stored = features[features.recording == "worn_1.wav"].features
    parts = ed.load_model(project / "results/models" / pipeline).sensors[""].parts
    take = Take({"": Signal.of(ed.read(project / "worn_1.wav"))})
    fresh = np.hstack([part.recipe.transform(take, "") for part in parts])
    assert [bytes(row) for row in stored] == [row.tobytes() for row in fresh]


def test_a_copied_model_agrees_with_the_workflow_and_survives_a_bad_file(project, tmp_path):
    model = shutil.copytree(project / "results/models/vmd-cwt/cnn-svm", tmp_path / "model")
    result = cli("diagnose", model, tmp_path / "absent.wav", project / "worn_7.wav", "--json")
    absent, verdict = json.loads(result.stdout)
    assert result.returncode == 1 and "absent.wav" in absent["error"] and "Traceback" not in result.stderr
    row = table(project, "diagnoses.csv")[1]
    assert (verdict["diagnosis"], verdict["confidence"]) == (row["diagnosis"], float(row["confidence"]))


def test_verdicts_on_familiar_and_unfamiliar_sound(project):
    model = ed.load_model(project / "results/models/spectrum/linear")
    import soxr

    take = hum("worn", 9)
    assert model.diagnose(ed.Recording(take, 8000)).diagnosis == "worn"
    assert model.diagnose(ed.Recording(soxr.resample(take, 8000, 44100), 44100)).diagnosis == "worn"
    for samples in (np.zeros(16000), np.random.default_rng(0).normal(size=16000), hum("loose", 0)):
        assert model.diagnose(ed.Recording(samples, 8000)).diagnosis == "unknown"
    with pytest.raises(ed.InputError, match="below the model's 8000 Hz"):
        model.diagnose(ed.Recording(take, 4000))
    with pytest.raises(ed.InputError, match="shorter than one window"):
        model.diagnose(ed.Recording(take[:100], 8000))


@pytest.mark.parametrize("pipeline", PIPELINES[:3])
def test_no_verdict_imports_tensorflow(project, pipeline):
    code = (
        "import sys, enginediag as ed; ed.load_model(sys.argv[1]).diagnose(sys.argv[2]); print(*sys.modules)"
    )
    arguments = [project / "results/models" / pipeline, project / "worn_7.wav"]
    modules = subprocess.check_output([sys.executable, "-c", code, *arguments], text=True).split()
    assert "enginediag.diagnose.verdict" in modules and "tensorflow" not in modules


def test_an_lstm_setting_reruns_the_lstm_alone(project):
    write_config(project, QUICK | {"lstm": {"epochs": 1, "units": 8}})
    assert run(project, "results/tables/comparison.csv") == {
        "fit": 2,
        "score": 1,
        "trial_table": 1,
        "publish_file": 1,
    }


def test_studies_share_their_fits(project):
    heads = [f"vmd-cwt/cnn-{head}" for head in ("svm", "rf", "elm", "lstm", "dbn", "softmax")]
    study = {"head_repeats": 1, "snr_db": [60, -20]}
    write_config(
        project, QUICK | {"studies": ["heads", "noise"], "study": study, "pipelines": PIPELINES[2:3]}
    )
    jobs = run(project, "results/tables/heads.csv", "results/tables/noise.csv")
    assert (jobs["fit"], jobs["extract"], jobs["fit_head"], jobs["add_noise"]) == (0, 0, 8, 2)
    assert [row["pipeline"] for row in table(project, "tables/heads.csv")] == heads
    clean, faint, loud = (float(row["accuracy"]) for row in table(project, "tables/noise.csv"))
    assert clean == faint > loud


def test_one_state_trains_the_detector_alone(tmp_path):
    rows = make_project(tmp_path, {}, states=["healthy"], takes=4)
    new = [record(tmp_path, state, 8) | {"label": ""} for state in ("healthy", "worn")]
    gappy = hum("healthy", 0)
    gappy[4000:12000] = 0
    soundfile.write(tmp_path / "healthy_0.wav", gappy, 8000)
    write_manifest(tmp_path, rows + new)
    assert run(tmp_path)["fit"] == 0
    healthy, worn = table(tmp_path, "diagnoses.csv")
    assert (healthy["diagnosis"], worn["diagnosis"]) == ("healthy", "unknown")
    assert ed.load_model(tmp_path / "results/models/best").card["pipeline"] == "spectrum/novelty"
    assert "Hz" in worn["changed_bands"] and "false alarms" in worn["validation"]
    assert [row["silent_windows"] for row in table(tmp_path, "tables/quality.csv")] == ["2", "0", "0", "0"]
