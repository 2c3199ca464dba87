"""What `enginediag run` prints."""

import io
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from projects import cli, make_project, record, write_manifest

from enginediag.cli.console.progress import LEARNING, Stages

CONFIG = {"pipelines": ["spectrum/linear"]}


def test_a_stopped_run_goes_on_and_ends_with_the_report_s_answer(tmp_path):
    rows = make_project(tmp_path, CONFIG)
    (tmp_path / "bad.wav").write_bytes(b"RIFF")
    write_manifest(tmp_path, [*rows, record(tmp_path, "worn", 7) | {"label": ""}, {"path": "bad.wav"}])
    command = [Path(sys.executable).with_name("enginediag"), "run", tmp_path, "--cores", "2"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True) as process:
        assert process.stderr.readline().startswith("Recordings: done")
        os.killpg(process.pid, signal.SIGINT)  # as a terminal does
        rest = process.stderr.read()
    assert process.returncode and "Stopped." in rest and "Traceback" not in rest and "Error" not in rest

    result = cli(*command[1:])
    report = tmp_path / "results/report.html"
    headline = re.search(r'id="answer".*?<h2>(.*?)</h2>', report.read_text(), re.S)[1]
    assert result.returncode == 1 and result.stderr.count("Error: ") == 1 and "bad.wav" in result.stderr
    assert result.stdout.split("\n")[1] == headline and result.stdout.endswith(f"Report: {report}\n")
    assert "held-out windows" in result.stdout and "  worn_7.wav: " in result.stdout
    assert (result.stdout + result.stderr).count("\n") < 60


def test_a_failure_shows_its_cause_and_little_else(tmp_path):
    make_project(tmp_path, CONFIG, takes=1)
    (tmp_path / "worn_0.wav").write_bytes(b"RIFF")
    result = cli("run", tmp_path)
    assert result.returncode == 1 and not result.stdout
    assert result.stderr.count("worn_0.wav") == 1 and result.stderr.count("\n") < 5


@pytest.mark.parametrize(
    ("arguments", "status", "text"),
    [
        (["--dry-run"], 0, "Job stats:"),
        (["--verbose", "--dry-run"], 0, "Job stats:"),
        (["--list-rules"], 0, "ingest"),
        (["--touch"], 1, "Error: --touch"),
        (["--no-such-option"], 2, "unrecognized arguments"),
    ],
)
def test_other_arguments_reach_snakemake(tmp_path, arguments, status, text):
    make_project(tmp_path, CONFIG, takes=1)
    result = cli("run", tmp_path, *arguments)
    assert result.returncode == status and text in result.stdout + result.stderr
    assert "Report:" not in result.stdout


def test_progress_never_runs_backwards():
    stages, shares = Stages({"survey": 1, "score": 4, "report": 1}, screen := io.StringIO()), []
    stages.finish("survey")
    for total in (6, 6, 12, 12, 12, 12, 12, 12, 12, 12):  # a checkpoint adds six jobs
        stages.set_total(total)
        stages.finish("fit")
        shares.append(stages.stages[LEARNING].share)
    assert shares == sorted(shares) and shares[-2] < shares[-1] == pytest.approx(1)
    assert screen.getvalue() == f"Recordings: done (1 job)\n{LEARNING}: done (10 jobs)\n"


def test_the_command_starts_light_and_has_a_version():
    code = "import sys, enginediag.cli; print({'numpy', 'rich', 'snakemake'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
    assert re.fullmatch(r"enginediag \d+\.\d+\S*\n", cli("--version").stdout)
