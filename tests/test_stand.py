"""Verdicts in bulk, from a watched folder and from a stream."""

import io
import json
import os
import select
import shutil
import signal
import struct
import subprocess
import sys
import time
import tracemalloc
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
import soundfile
from projects import RATE, hum, make_project, record
from typer.testing import CliRunner

import enginediag as ed
from enginediag.cli import app
from enginediag.io.manifest import Entry
from enginediag.io.tables import read_csv
from enginediag.monitor import bulk
from enginediag.monitor.log import Log, Reading, Version
from enginediag.monitor.page import write_page
from enginediag.monitor.stream import stream_verdicts
from enginediag.monitor.watching import Watch

COMMAND = Path(sys.executable).with_name("enginediag")
NO_OPTIONS = Entry("", Path(), "")


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    make_project(folder, {}, takes=6)
    ed.train(folder / "recordings.csv").save(folder / "results/models/best")
    return folder


@pytest.fixture(scope="module")
def model(project):
    return ed.load_model(project / "results/models/best")


@pytest.fixture
def inbox(tmp_path):
    (tmp_path / "inbox").mkdir()
    return tmp_path / "inbox"


def invoke(*arguments):
    handler = signal.getsignal(signal.SIGTERM)
    result = CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False)
    signal.signal(signal.SIGTERM, handler)
    return result


def wav(samples, subtype="PCM_16", stated=None, **options):
    """`stated` replaces the sound's size in the header."""
    soundfile.write(file := io.BytesIO(), samples, RATE, subtype, **{"format": "WAV"} | options)
    before, _, after = file.getvalue().partition(b"data")
    return before + b"data" + (after if stated is None else struct.pack("<I", stated) + after[4:])


def said(table):
    return [(Path(row["recording"]).name, row["diagnosis"]) for row in read_csv(table)]


def test_a_folder_gives_a_line_a_file_a_table_and_a_status(project, inbox):
    record(inbox, "healthy", 1)
    table = inbox / "verdicts.csv"
    command = ("diagnose", project, inbox, "--csv", table)
    assert invoke(*command, "--fail-on-fault").exit_code == 0
    (inbox / "cut.wav").write_bytes(wav(hum("worn", 1))[:999])
    assert invoke(*command, "--fail-on-fault").exit_code == 1
    record(inbox, "worn", 1)
    assert invoke(*command).exit_code == 1
    result = invoke(*command, "--fail-on-fault")
    assert result.exit_code == 3 and "cut.wav: It is truncated" in result.stderr
    *lines, summary = result.stdout.splitlines()
    assert len(lines) == 2 and summary.startswith(
        "3 recordings: 1 healthy, 1 not healthy (1 worn), 1 unusable."
    )
    assert said(table) == [("cut.wav", ""), ("healthy_1.wav", "healthy"), ("worn_1.wav", "worn")]


def test_workers_give_the_library_s_verdicts_on_a_manifest(project, model):
    verdicts = json.loads(invoke("diagnose", project, project / "recordings.csv", "--json").stdout)
    assert len(verdicts) == 12
    for verdict in verdicts:
        own = model.diagnose(project / verdict["recording"])
        assert (verdict["diagnosis"], verdict["novelty"]) == (own.diagnosis, pytest.approx(own.novelty))


def test_a_part_of_a_file(project, inbox):
    (file := inbox / "both.wav").write_bytes(wav(np.r_[hum("healthy", 1), hum("worn", 1)]))
    for part, state in ((("--end", 2), "healthy"), (("--start", 2), "worn")):
        assert json.loads(invoke("diagnose", project, file, "--json", *part).stdout)[0]["diagnosis"] == state
    for part in (("--start", 2, "--end", 1), ("--start", "nan"), ("--rpm", -1)):
        result = invoke("diagnose", project, file, file, *part)
        assert result.exit_code == 1 and result.output.count(part[0]) == 1


def test_a_speed_comes_from_a_name_only_when_asked():
    files, options = [Path("a_900rpm.wav"), Path("b.wav")], Entry("", Path(), "", rpm=1500)
    assert [entry.rpm for entry in bulk.entries_of(files, options)] == [1500, 1500]
    assert [entry.rpm for entry in bulk.entries_of(files, options, rpm_from_name=True)] == [900, 1500]


def test_a_name_fills_a_manifest_s_empty_speed(tmp_path):
    (manifest := tmp_path / "list.csv").write_text("path,label,rpm\na_900rpm.wav,,\nb_900rpm.wav,,950\n")
    assert [entry.rpm for entry in bulk.entries_of([manifest], NO_OPTIONS, True)] == [900, 950]


@pytest.mark.skipif(sys.platform != "linux", reason="only a forked worker has the patch")
def test_a_file_that_crashes_its_process_costs_only_its_row(project, model, monkeypatch):
    real, entries = bulk.verdict_or_error, bulk.entries_of([project], NO_OPTIONS)
    monkeypatch.setattr(bulk, "verdict_or_error", lambda m, e: os._exit(1) if e == entries[2] else real(m, e))
    with closing(bulk.Workers(model, 2)) as workers:
        verdicts = list(workers.verdicts(entries))
    assert [verdict["recording"] for verdict in verdicts] == [entry.name for entry in entries]
    assert [place for place, verdict in enumerate(verdicts) if "error" in verdict] == [2]


def test_a_project_stands_for_its_best_model(project, tmp_path):
    copy = shutil.copytree(project, tmp_path / "copy")
    command = ("evaluate", copy, copy / "recordings.csv")
    assert "out of date" not in invoke(*command).stderr
    (copy / "results/OUT_OF_DATE.txt").write_text("Some words.\n\nmodels/best\n")
    assert "out of date" in invoke(*command).stderr
    shutil.rmtree(copy / "results")
    assert "enginediag run" in invoke(*command).output


@pytest.mark.parametrize("name", ["worn_0.wav", "recordings.csv", "export.csv", "link.html"])
def test_no_output_lands_on_a_recording_or_a_manifest(project, inbox, name):
    make_project(inbox, {}, takes=1)
    (inbox / "export.csv").write_text("time,mic\n0,1\n")
    (inbox / "link.html").symlink_to("worn_0.wav")
    before = (target := inbox / name).read_bytes()
    for command in (
        ("diagnose", project, inbox, "--csv"),
        ("watch", project, inbox, "--once", "--log"),
        ("watch", project, inbox, "--once", "--log", inbox / "log.csv", "--report"),
        ("evaluate", project, inbox / "recordings.csv", "--report"),
    ):
        result = invoke(*command, target)
        assert result.exit_code == 1 and "left alone" in result.output
    assert target.read_bytes() == before


def test_a_file_waits_until_it_is_completely_written(model, inbox):
    sound = wav(hum("worn", 1), stated=0xFFFFFFFF)  # any part of it is readable
    with closing(Log(inbox / "log.csv")) as log, closing(bulk.Workers(model)) as workers:
        watch = Watch(inbox, log, workers, NO_OPTIONS, 0, False)
        for size in (20000, 22000, 24000):  # as another machine writes
            (inbox / "a.wav").write_bytes(sound[:size])
            assert not watch.ready()
        with (inbox / "a.wav").open("ab", buffering=0) as file:
            assert sys.platform != "linux" or not (watch.ready() or watch.ready())
            file.write(sound[24000:])
        assert not watch.ready()
        (verdict,) = watch.diagnose(watch.ready())
        assert verdict["segments"][-1]["end_s"] == 2 and not watch.ready()
        (inbox / "a.wav").write_bytes(wav(hum("healthy", 1, seconds=3)))
        assert not watch.ready() and len(list(watch.diagnose(watch.ready()))) == 1
    assert said(inbox / "log.csv") == [("a.wav", "worn"), ("a.wav", "healthy")]


def test_a_killed_watch_neither_repeats_nor_skips(project, inbox):
    names = [record(inbox, "worn", take)["path"] for take in range(40)]
    for name in ("=bad.wav", "two\nlines.wav", ".partial.wav"):
        (inbox / name).write_bytes(b"RIFF")
    (inbox / "loop").symlink_to(inbox)
    log = inbox / "log.csv"
    command = ("watch", project, inbox, "--log", log, "--settle", "0")
    with subprocess.Popen([COMMAND, *command], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as watch:
        try:
            assert b"worn" in watch.stdout.readline()
            watch.send_signal(signal.SIGSTOP)
            assert "Another watch" in invoke(*command, "--once").output
        finally:
            watch.kill()
        watch.stdout.read()  # ends when its workers have
    with log.open("r+b") as file:
        file.truncate(log.stat().st_size - 9)
    assert invoke(*command, "--once").exit_code == 1
    expected = [("=bad.wav", ""), ("two\nlines.wav", ""), *((name, "worn") for name in names)]
    assert sorted(said(log)) == sorted(expected) and ",'=bad.wav," in log.read_text()
    assert all(datetime.fromisoformat(row["time"]).tzinfo for row in read_csv(log))
    log.write_bytes(log.read_bytes() + b'2025-01-01T00:00:00,"cut\ninside')
    assert invoke(*command, "--once").stdout.startswith("0 recordings") and len(said(log)) == len(expected)


def test_the_page_marks_the_first_alarm_that_lasts(project, inbox):
    states = ["healthy", "worn", "worn", "healthy", "worn", "worn", "worn", "worn"]
    for place, state in enumerate(states):
        (file := inbox / f"<b>{9 - place}.wav").write_bytes(wav(hum(state, place % 4)))
        os.utime(file, (1e9 + 60 * place,) * 2)
    outputs = ("--log", inbox / "log.csv", "--report", inbox / "page.html")
    assert invoke("watch", project, inbox, *outputs, "--once", "--settle", 0).exit_code == 0
    page = (inbox / "page.html").read_text()
    assert "First lasting alarm: &lt;b&gt;5.wav" in page and "None of the 4 verdicts from there on" in page
    assert page.count("<img") == 1 and "http:" not in page


def test_the_page_stays_small(model, tmp_path):
    start, levels = datetime(2025, 1, 1, tzinfo=UTC), np.random.default_rng(0).uniform(size=20000)
    readings = {
        Version(start + timedelta(minutes=place), "a.wav", 1): Reading("healthy", True, level, level, "")
        for place, level in enumerate(levels)
    }
    write_page(page := tmp_path / "page.html", tmp_path, readings, model.card)
    assert page.stat().st_size < 400_000 and "No lasting alarm" in page.read_text()


@pytest.mark.parametrize(
    "form",
    [
        {"stated": 0x7FFFFFFF},  # arecord
        {"stated": 0xFFFFFFFF, "subtype": "PCM_24", "format": "WAVEX"},  # ffmpeg
        {"stated": 0, "subtype": "FLOAT"},
        {},
    ],
)
def test_a_stream_gets_the_verdicts_of_a_file(model, inbox, form):
    samples = np.r_[hum("healthy", 1), hum("worn", 1, seconds=2.5)]
    (file := inbox / "a.wav").write_bytes(wav(np.c_[samples[::-1], samples], **form))
    options = Entry("", Path(), "", channel="2")
    verdicts = list(stream_verdicts(model, io.BytesIO(file.read_bytes()), options))
    assert len(verdicts) == 4 and verdicts[-1]["diagnosis"] == "worn"
    for second, verdict in enumerate(verdicts):
        own = model.diagnose(file, 2, start_s=second, end_s=second + 1)
        assert (verdict["novelty"], verdict["segments"]) == (pytest.approx(own.novelty), own.segments)


@pytest.mark.parametrize(
    ("sound", "cause"),
    [
        (b"", "not a stream"),
        (wav(hum("worn", 1))[:30], "not a stream"),
        (wav(hum("worn", 1), "IMA_ADPCM"), "uncompressed"),
        (wav(hum("worn", 1, seconds=0.9)), "ended before"),
        (wav(np.c_[hum("worn", 1), hum("worn", 2)]), "2 channels"),
    ],
    ids=range(5),
)
def test_a_bad_stream_is_named(model, sound, cause):
    with pytest.raises(ed.InputError, match=f"^standard input: .*{cause}"):
        list(stream_verdicts(model, io.BytesIO(sound), NO_OPTIONS))


def test_a_stream_s_memory_is_flat(model):
    verdicts = stream_verdicts(model, io.BytesIO(wav(hum("worn", 1, seconds=100))), NO_OPTIONS)
    tracemalloc.start()
    try:
        held = [tracemalloc.get_traced_memory()[0] for _ in verdicts]
    finally:
        tracemalloc.stop()
    assert len(held) == 100 and held[80] - held[20] < 15 * 2 * RATE


def test_a_live_stream_is_answered_before_it_ends(project, tmp_path):
    command = [COMMAND, "diagnose", project, "-", "--json", "--fail-on-fault", "--csv", tmp_path / "v.csv"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, bufsize=0, **pipes) as process:
        process.stdin.write(wav(hum("worn", 1, seconds=1), stated=0x7FFFFFFF))
        assert select.select([process.stdout], [], [], 120)[0]
        assert json.loads(process.stdout.readline())["end_s"] == 1
        while len(said(tmp_path / "v.csv")) < 1 and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        assert process.wait(120) == 3 and not process.stderr.read()
    assert said(tmp_path / "v.csv") == [("0-1 s", "worn")]
