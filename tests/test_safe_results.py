"""No result is stale without saying so, and no file of the user's is lost. The tests share a project."""

import fcntl
import os
import signal
import subprocess
import time

import pytest
from projects import attempt, command, make_project, run, table, write_config, write_manifest

import enginediag as ed

CONFIG = {"pipelines": ["spectrum/linear", "mfcc/linear"]}
LABEL = "失火"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = tmp_path_factory.mktemp("safe")
    rows = make_project(project, CONFIG)
    write_manifest(project, [row | {"label": row["label"].replace("worn", LABEL)} for row in rows])
    run(project)
    return project


def retired(project, name):
    return sorted(project.glob(f"results/retired/*/{name}"))


def test_excel_can_tell_that_a_table_is_utf_8(project):
    assert (project / "results/tables/comparison.csv").read_bytes().startswith(b"\xef\xbb\xbfpipeline,")
    assert (project / "results/tables/novelty.csv").read_bytes().startswith(b"recording,")


def test_edited_and_deleted_results_are_put_right_and_the_edits_kept(project):
    comparison, model = project / "results/tables/comparison.csv", project / "results/models/spectrum/linear"
    good, edited = comparison.read_bytes(), "pipeline;accuracy\r\nmine/best;0,99\r\n".encode("utf-16")
    comparison.write_bytes(edited)
    os.utime(comparison, (time.time() + 1000,) * 2)
    (model / "linear.npz").unlink()
    (project / "results/report.html").unlink()
    assert set(run(project)) == {"publish_file", "publish_folder", "all"}
    assert (
        comparison.read_bytes() == good and "mine/best" not in (project / "results/report.html").read_text()
    )
    assert [file.read_bytes() for file in retired(project, "tables/comparison.csv")] == [edited]
    assert ed.load_model(model).card["states"] == ["healthy", LABEL]


def test_a_stopped_run_says_so_and_leaves_a_model(project):
    write_config(project, CONFIG | {"spectrum": {"window_s": 0.4}})
    notice, model = project / "results/OUT_OF_DATE.txt", project / "results/models/spectrum/linear"
    victim = subprocess.Popen(command(project), stderr=subprocess.DEVNULL, start_new_session=True)
    while not notice.exists() or not notice.read_text():
        assert victim.poll() is None
        time.sleep(0.02)
    os.killpg(victim.pid, signal.SIGKILL)
    victim.wait()
    assert "models/spectrum/linear" in notice.read_text().split()
    assert ed.load_model(model).card["novelty"]["window_s"] == 0.5
    run(project, "results/models/spectrum/linear")
    assert ed.load_model(model).card["novelty"]["window_s"] == 0.4
    assert (
        "report.html" in notice.read_text().split()
        and "models/spectrum/linear" not in notice.read_text().split()
    )


def test_a_removed_pipeline_is_retired_and_users_files_stay(project):
    folders = ("figures", "models/spectrum/linear", "models/mfcc/linear", "models/spectrum/linear/mine")
    own = [project / "results" / folder / "notes.txt" for folder in folders]
    for file in own:
        file.parent.mkdir(exist_ok=True)
        file.write_text("mine")
    write_config(project, {"pipelines": ["spectrum/linear"]})
    run(project)
    assert [file.read_text() for file in own] == ["mine"] * 4
    assert not [*project.glob("results/figures/*mfcc*"), *project.glob("results/OUT_OF_DATE.txt")]
    with pytest.raises(ed.InputError, match=r"no model\.json"):
        ed.load_model(project / "results/models/mfcc/linear")
    (kept,) = retired(project, "models/mfcc/linear")
    assert ed.load_model(kept).diagnose(project / "worn_0.wav").diagnosis == LABEL


def test_deleting_outputs_waits_for_a_run_and_touching_them_is_refused(project):
    with (project / "results/cache/lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        deleting = attempt(project, "--delete-all-output")
    touching = attempt(project, "--touch")
    for result, cause in ((deleting, "is running here"), (touching, "--touch has nothing to do")):
        assert result.returncode != 0 and cause in result.stdout and "Traceback" not in result.stdout
    assert (project / "results/report.html").exists()
    run(project, "--delete-all-output")
    assert not (project / "results/report.html").exists() and (project / "results/figures/notes.txt").exists()


def test_a_project_reduced_to_one_state_retires_its_classifier(project):
    write_manifest(project, [{"path": f"healthy_{take}.wav", "label": "healthy"} for take in range(2)])
    run(project)
    assert [path.parent.name for path in project.glob("results/models/*/*/model.json")] == ["novelty"]
    assert ed.load_model(retired(project, "models/spectrum/linear")[-1]).card["states"] == ["healthy", LABEL]
    assert table(project, "tables/comparison.csv") == []


# On a cluster, Snakemake hears of a job's end long after its output has appeared.
LINGER = """
import os, sys, time
end = os._exit
for script, seconds in (("survey.py", 1), ("diagnoses.py", 4)):
    if sys.orig_argv[-1].endswith(script):
        os._exit = lambda status, seconds=seconds: (time.sleep(seconds), end(status))
"""


def test_a_job_that_ends_during_a_checkpoint_still_has_its_result_published(project, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(LINGER)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    write_config(project, {"spectrum": {"window_s": 0.25}})
    subprocess.run(command(project), check=True, capture_output=True)
    assert not (project / "results/OUT_OF_DATE.txt").exists()
