"""Which jobs each change reruns. The tests are one history of one project, so their order matters."""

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
    ROOT,
    attempt,
    cli,
    command,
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
COSTLY = {"ingest", "sweep", "extract", "fit", "fit_head", "fit_detector", "diagnose"}
TARGETS = ["results/tables/comparison.csv", "results/tables/quality.csv", "results/diagnoses.csv"]


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    project = tmp_path_factory.mktemp("reruns")
    rows = make_project(project, CONFIG)
    assert run(project, "--dry-run") == {}
    run(project)
    return SimpleNamespace(project=project, rows=rows)


def costly(story, *targets, **options):
    write_manifest(story.project, story.rows)
    return {rule: count for rule, count in run(story.project, *targets, **options).items() if rule in COSTLY}


def test_nothing_changed(story):
    assert run(story.project) == {}


def test_order_notes_and_comments(story):
    story.rows[:] = [row | {"notes": "cold start"} for row in reversed(story.rows)]
    with (story.project / "config.yaml").open("a") as file:
        file.write("# a comment\n")
    assert costly(story) == {}
    assert table(story.project, "tables/quality.csv")[0]["notes"] == "cold start"


def test_unlabelled_recording_added(story):
    story.rows.append(record(story.project, "worn", 5) | {"label": ""})
    assert costly(story) == {"diagnose": 1}


def test_a_bad_unlabelled_file_costs_only_its_own_verdict(story):
    write_manifest(story.project, [*story.rows, {"path": "absent.wav", "label": ""}])
    result = attempt(story.project)
    assert result.returncode != 0 and "absent.wav" in result.stdout
    assert [row["diagnosis"] for row in table(story.project, "diagnoses.csv")] == ["", "worn"]


def test_held_out_windows_teach_their_fold_nothing(story):
    """The replacement is another state's sound, and older than the file that it replaces."""
    fits = story.project / "results/cache/fit"

    def learned(folders):
        return {tuple(path.read_bytes() for path in sorted(folder.glob("model/*"))) for folder in folders}

    before = set(fits.iterdir())
    soundfile.write(story.project / "worn_1.wav", hum("loose", 1), 8000)
    os.utime(story.project / "worn_1.wav", (1e9, 1e9))
    jobs = costly(story, *TARGETS)
    assert (jobs["ingest"], jobs["sweep"], jobs["fit"]) == (1, 1, 3)
    # Of two folds and the final model, only the fold that holds the recording out is as it was.
    assert len(learned(set(fits.iterdir()) - before) & learned(before)) == 1


def test_labelled_recording_added(story):
    story.rows.append(record(story.project, "healthy", 2))
    jobs = costly(story, *TARGETS)
    assert (jobs["ingest"], jobs["sweep"], jobs["extract"], jobs["fit"]) == (1, 1, 2, 3)


def test_label_corrected_and_row_removed(story):
    story.rows[:] = [row for row in story.rows if row["path"] != "healthy_0.wav"]
    next(row for row in story.rows if row["path"] == "worn_1.wav")["label"] = "loose"
    shutil.rmtree(story.project / ".snakemake")  # as people do; no result may go stale for it
    jobs = costly(story, TARGETS[0])
    assert table(story.project, "tables/comparison.csv")[0]["split"] == "time"
    jobs |= costly(story)
    assert "ingest" not in jobs and "sweep" not in jobs
    assert "healthy_0" not in str(outcome(story.project))
    features = pd.read_parquet(story.project / "results/features/vmmfcc.parquet")
    assert sorted(set(features.recording)) == ["healthy_1.wav", "healthy_2.wav", "worn_0.wav", "worn_1.wav"]


def test_pipeline_added(story):
    write_config(story.project, CONFIG | {"pipelines": ["vmmfcc/svm", "spectrum/linear"]})
    assert costly(story) == {"fit": 3, "diagnose": 1}  # the detector has extracted the spectra


def test_a_clean_run_on_one_core_agrees_even_after_a_kill(story, tmp_path):
    clean = shutil.copytree(story.project, tmp_path / "clean", ignore=shutil.ignore_patterns("results", ".*"))
    victim = subprocess.Popen(command(clean, cores=1), stderr=subprocess.DEVNULL, start_new_session=True)
    while not any(clean.glob("results/cache/logs/extract/*")):
        assert victim.poll() is None
        time.sleep(0.05)
    os.killpg(victim.pid, signal.SIGKILL)
    victim.wait()
    run(clean, cores=1)
    assert outcome(clean) == outcome(story.project)


def test_library_code_reruns_its_stage_and_what_follows(story, tmp_path):
    clone = shutil.copytree(ROOT, tmp_path / "clone", ignore=shutil.ignore_patterns(".*", "results"))
    with (clone / "src/enginediag/features/cepstral/mapping.py").open("a") as file:
        file.write("EDITED = True\n")
    assert costly(story, TARGETS[0], root=clone) == {"fit": 2}


def test_prune_deletes_only_what_is_unused(story):
    run(story.project)
    own = story.project / "results/cache/fit/my notes.txt"
    own.touch()
    before = outcome(story.project)
    assert cli("prune", story.project).returncode == 0
    assert len(list(story.project.glob("results/cache/ingest/*"))) == 4
    assert own.exists() and outcome(story.project) == before and run(story.project) == {}
