"""Which work each change reruns. The tests are one history of one project, so their order matters."""

import os
import shutil
import signal
import subprocess
import time
from types import SimpleNamespace

import pandas as pd
import pytest
import soundfile
from projects import (
    QUICK,
    RATE,
    attempt,
    cli,
    clone,
    command,
    costly_work,
    hum,
    make_project,
    outcome,
    record,
    run,
    table,
    write_config,
    write_manifest,
)

CONFIG = QUICK | {"pipelines": ["vmmfcc/svm"], "evaluation": {"folds": 2}}
COMPARISON = "results/tables/comparison.csv"


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    project = tmp_path_factory.mktemp("reruns")
    rows = make_project(project, CONFIG)
    assert run(project, "--dry-run") == {}
    run(project)
    return SimpleNamespace(project=project, rows=rows)


def costly(story, *targets, **options):
    write_manifest(story.project, story.rows)
    return costly_work(story.project, *targets, **options)


def test_nothing_changed(story):
    assert run(story.project) == {}


def test_a_copy_of_the_project_reruns_nothing(story, tmp_path):
    copy = shutil.copytree(story.project, tmp_path / "copy", copy_function=shutil.copyfile)
    for raw in copy.glob("*.wav"):
        raw.touch()
    assert run(copy) == {}


def test_order_notes_and_comments(story):
    story.rows[:] = [row | {"notes": "cold start"} for row in reversed(story.rows)]
    with (story.project / "config.yaml").open("a") as file:
        file.write("# a comment\n")
    assert costly(story) == {}
    assert table(story.project, "tables/quality.csv")[0]["notes"] == "cold start"


def test_unlabelled_recording_added(story):
    story.rows.append(record(story.project, "worn", 5) | {"label": ""})
    write_manifest(story.project, story.rows)
    jobs = run(story.project)
    assert set(jobs) == {"diagnose", "diagnoses", "report", "publish_file", "all_diagnosed", "all"}


def test_a_bad_unlabelled_file_costs_only_its_own_verdict(story):
    write_manifest(story.project, [*story.rows, {"path": "absent.wav", "label": ""}])
    result = attempt(story.project)
    assert result.returncode != 0 and "absent.wav" in result.stdout
    assert [row["diagnosis"] for row in table(story.project, "diagnoses.csv")] == ["", "worn"]


def test_a_raw_file_edited_in_place_with_its_size_and_time_kept(story):
    raw = story.project / "worn_1.wav"
    before = raw.stat()
    with raw.open("r+b") as file:
        file.seek(1000)
        file.write(bytes(64))
    os.utime(raw, ns=(before.st_atime_ns, before.st_mtime_ns))
    jobs = costly(story, COMPARISON)
    assert (jobs["ingest"], jobs["sweep"], jobs["fit"]) == (1, 1, 2)


def test_labelled_recording_added(story):
    story.rows.append(record(story.project, "healthy", 2))
    jobs = costly(story, COMPARISON)
    assert (jobs["ingest"], jobs["sweep"], jobs["extract"], jobs["fit"]) == (1, 1, 2, 2)


def test_only_the_added_recording_is_disturbed_anew(story):
    tables = "results/cache/extract_copies/vmmfcc/**/*.npy"
    before = set(story.project.glob(tables))
    run(story.project, "results/tables/robustness.csv")
    assert len(before) == 4 and len(set(story.project.glob(tables)) - before) == 2  # and the edited one


def test_label_corrected_and_row_removed(story):
    story.rows[:] = [row for row in story.rows if row["path"] != "healthy_0.wav"]
    soundfile.write(story.project / "worn_1.wav", hum("loose", 1), RATE)
    os.utime(story.project / "worn_1.wav", (1e9, 1e9))
    assert costly(story, COMPARISON)["ingest"] == 1  # replaced by an older file
    next(row for row in story.rows if row["path"] == "worn_1.wav")["label"] = "loose"
    shutil.rmtree(story.project / ".snakemake")  # as people do; no result may go stale for it
    jobs = costly(story, COMPARISON)
    assert table(story.project, "tables/comparison.csv")[0]["split"] == "time"
    jobs |= costly(story)
    assert "ingest" not in jobs and "sweep" not in jobs
    assert "healthy_0" not in str(outcome(story.project))
    features = pd.read_parquet(story.project / "results/features/vmmfcc.parquet")
    assert sorted(set(features.recording)) == ["healthy_1.wav", "healthy_2.wav", "worn_0.wav", "worn_1.wav"]


def test_pipeline_added(story):
    changes = {"pipelines": ["vmmfcc/svm", "spectrum/linear", "cwt/svm"]}
    write_config(story.project, CONFIG | changes)
    # The pictures' shorter window changes nothing for the others.
    assert costly(story) == {"extract": 8, "fit": 6, "diagnose": 2}


def test_going_back_to_an_earlier_setting_is_free(story):
    write_config(story.project, CONFIG)
    assert costly(story) == {}
    assert [row["pipeline"] for row in table(story.project, "tables/comparison.csv")] == ["vmmfcc/svm"]


def test_a_clean_run_on_one_core_agrees_even_after_a_kill(story, tmp_path):
    clean = shutil.copytree(story.project, tmp_path / "clean", ignore=shutil.ignore_patterns("results", ".*"))
    victim = subprocess.Popen(command(clean, cores=1), stderr=subprocess.DEVNULL, start_new_session=True)
    while not any(clean.glob("results/cache/logs/extract/**/*.log")):
        assert victim.poll() is None
        time.sleep(0.05)
    os.killpg(victim.pid, signal.SIGKILL)
    victim.wait()
    run(clean, cores=1)
    assert outcome(clean) == outcome(story.project)


def test_jobs_that_outlive_a_killed_snakemake_do_not_end_the_next_run_early(tmp_path):
    make_project(tmp_path, {"pipelines": ["spectrum/linear"]})
    victim = subprocess.Popen(command(tmp_path, COMPARISON), stderr=subprocess.DEVNULL)
    while not any(tmp_path.glob("results/cache/logs/ingest/*.log")):
        assert victim.poll() is None
        time.sleep(0.005)
    victim.kill()
    while not any(tmp_path.glob("results/cache/ingest/*")):
        time.sleep(0.05)
    assert run(tmp_path, COMPARISON)["ingest"] == 0 and table(tmp_path, "tables/comparison.csv")


def test_library_code_reruns_its_stage_and_what_follows(story, tmp_path):
    root = clone(tmp_path)
    with (root / "src/enginediag/models/heads/svm.py").open("a") as file:
        file.write("EDITED = True\n")
    assert costly(story, COMPARISON, root=root) == {"fit": 2, "fit_detector": 1}


def test_prune_deletes_only_what_is_unused(story):
    run(story.project)
    own = story.project / "results/cache/fit/my notes.txt"
    own.touch()
    before = outcome(story.project)
    assert cli("prune", story.project).returncode == 0
    assert len(list(story.project.glob("results/cache/fit/*/*/*/fold1"))) == 1
    assert own.exists() and outcome(story.project) == before and run(story.project) == {}
    write_config(story.project, CONFIG | {"svm": {"folds": 2}})
    assert costly(story, COMPARISON) == {"fit": 2}
