"""Labels that mean nothing earn no recommendation, and real differences keep theirs."""

import numpy as np
import pandas as pd
import pytest
import soundfile
import soxr
from projects import run, table, write_config
from scipy import signal

import enginediag as ed
from enginediag.config import parse_config
from enginediag.evaluate.giveaways import giveaways
from enginediag.evaluate.in_memory import InMemory
from enginediag.evaluate.project import Project
from enginediag.evaluate.robustness import with_robustness
from enginediag.io.manifest import read_manifest
from enginediag.report.findings import answer
from enginediag.simulate import simulate_take

RATE = 16000


def engine(take, state="normal", rpm=800, rate=RATE, seconds=3):
    x = simulate_take(state, rpm, take, duration_s=seconds, sample_rate=rate)["microphone"]
    return 0.05 * x / x.std()


def write(folder, files):
    """Each file is its samples, its rate and its manifest cells."""
    for number, (samples, rate, _) in enumerate(files):
        soundfile.write(folder / f"{number:02}.wav", samples, rate)
    rows = [{"path": f"{number:02}.wav", **cells} for number, (_, _, cells) in enumerate(files)]
    pd.DataFrame(rows).to_csv(folder / "recordings.csv", index=False)
    return folder / "recordings.csv"


def verdict_on(manifest, **settings):
    project = Project(parse_config({"pipelines": ["spectrum/linear"]} | settings), read_manifest(manifest))
    run = InMemory(project)
    score = run.score(project.comparison[0])
    score = with_robustness(score, run.robustness(project.comparison[0], score))
    return answer([score], {}, project.states, giveaways(project, run.survey, run.ingested)), score


def assert_clips_count_as_their_takes(folder, takes, rate, labels):
    clips = [
        (clip, rate, {"label": label})
        for x, label in zip(takes, labels, strict=True)
        for clip in np.array_split(x, 3)
    ]
    order = np.random.default_rng(0).permutation(len(clips))
    said, score = verdict_on(write(folder, [clips[place] for place in order]))
    assert not said.headline.startswith("Use") and (score["optimistic"] or score["held_out_takes"] == 4)


@pytest.mark.parametrize("labels", ["AABB", "ABAB"])
def test_clips_of_a_simulated_take_are_held_out_together(tmp_path, labels):
    assert_clips_count_as_their_takes(tmp_path, [engine(n, seconds=6) for n in range(4)], RATE, labels)


@pytest.mark.parametrize("labels", ["AABB", "ABAB", "ABBA", "ABBB"])
def test_clips_of_a_real_take_are_held_out_together(shared, tmp_path, labels):
    takes = [ed.read(path) for path in sorted(shared.glob("data/engine/normal*"))]
    assert_clips_count_as_their_takes(tmp_path, [take.samples for take in takes], 44000, labels)


@pytest.mark.parametrize(
    "copy",
    [
        lambda x: (soxr.resample(x, RATE, 22050), 22050),
        lambda x: (-x, RATE),
        lambda x: (x.round(2), RATE),
        lambda x: (x / 4, RATE),
    ],
    ids=["resampled", "inverted", "rounded", "quieter"],
)
def test_a_copy_is_held_out_with_its_take(tmp_path, copy):
    takes = [(engine(take), {"label": "AB"[take % 2]}) for take in range(4)]
    files = [(*own, cells) for x, cells in takes for own in ((x, RATE), copy(x))]
    said, score = verdict_on(write(tmp_path, files), sample_rate=RATE)
    assert score["held_out_takes"] == 4 and not said.headline.startswith("Use")


def test_the_recorder_gives_the_label_away_in_the_report_and_the_table(tmp_path):
    lowpass = signal.butter(8, 0.8, output="sos")
    slow = [(signal.sosfilt(lowpass, engine(take)), RATE, {"label": "A"}) for take in range(4)]
    write(tmp_path, [*slow, *((engine(take, rate=44100), 44100, {"label": "B"}) for take in range(4, 8))])
    write_config(tmp_path, {"pipelines": ["spectrum/linear"], "sample_rate": RATE})
    run(tmp_path, "results/report.html", "results/tables/comparison.csv")
    headline = (tmp_path / "results/report.html").read_text().split('id="answer"')[1].split("</section>")[0]
    assert (
        "No recommendation" in headline
        and "The recorded rate gives away" in headline
        and "Use " not in headline
    )
    assert "the recorded rate" in table(tmp_path, "tables/comparison.csv")[0]["given_away_by"]


@pytest.mark.parametrize("column", ["condition", "rpm"])
def test_low_speeds_against_high_ones(tmp_path, column):
    speeds = {"A": (600, 650, 700), "B": (1500, 1600, 1700)}
    files = [
        (engine(1, rpm=rpm), RATE, {"label": label, column: rpm}) for label in speeds for rpm in speeds[label]
    ]
    with pytest.warns(UserWarning, match=f"The column '{column}' gives away"):
        assert ed.compare(write(tmp_path, files), ["spectrum/linear"]).given_away_by[0] == column


def test_one_group_a_state_is_said_in_the_headline(tmp_path):
    states = ("normal", "misfire_1")
    files = [
        (engine(n, state), RATE, {"label": state, "group": state[0]}) for state in states for n in range(3)
    ]
    said, _ = verdict_on(write(tmp_path, files))
    assert said.headline.startswith("No recommendation") and "'group'" in said.sentences[0]


def test_a_real_difference_is_recommended_unless_a_column_explains_it(tmp_path):
    days = {"normal": "Monday", "misfire_1": "Friday"}
    files = [
        (engine(n, state), RATE, {"label": state, "day": day})
        for state, day in days.items()
        for n in range(5)
    ]
    manifest = write(tmp_path, files)
    assert verdict_on(manifest)[0].headline.startswith("No recommendation")
    assert verdict_on(manifest, evaluation={"label_columns": ["day"]})[0].headline == "Use spectrum/linear"


def test_two_rows_of_one_file_are_one_take_to_the_detector(tmp_path):
    whole = write(tmp_path, [(engine(1, seconds=8), RATE, {"label": "normal"})])
    halves = pd.DataFrame(
        {"path": tmp_path / "00.wav", "label": "normal", "start_s": [0, 4], "end_s": [4, 8]}
    )
    new = ed.Recording(engine(2), RATE)
    one, two = ed.train(whole), ed.train(halves)
    assert "never tested on a separate take" in two.card["validation"]
    assert two.diagnose(new).novelty == pytest.approx(one.diagnose(new).novelty, rel=0.15)


@pytest.mark.parametrize(("name", "rate"), [("engine", None), ("bearing", None), ("motor", 16000)])
def test_the_real_sets_keep_their_recommendation(shared, name, rate):
    said, _ = verdict_on(shared / "data" / name / "recordings.csv", sample_rate=rate)
    assert said.headline == "Use spectrum/linear"
