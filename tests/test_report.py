import base64
import re
import shutil
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import soundfile
from projects import attempt, run

from enginediag.evaluate.dataset import Labelled
from enginediag.evaluate.leaks.confounds import Confound
from enginediag.io.json_files import write_json
from enginediag.io.manifest import Entry
from enginediag.io.tables import read_csv, write_csv
from enginediag.report import findings, tables
from enginediag.report.album import Album
from enginediag.report.choices import read_choices
from enginediag.report.coverage import coverage, coverage_cautions
from enginediag.report.layer_figures import embed
from enginediag.report.score_figures import draw_confusion
from enginediag.report.sensors import sensor_advice
from enginediag.report.timeline import MOST_BARS, timeline

LABELS = ["<b>", "=1+1", "_a/b", "$x$ 失火"]
RATE = 8000
CONFIG = """
pipelines: [vmmfcc/svm, cwt/cnn-svm, spectrum/linear]
studies: [noise]
study: {snr_db: [0]}
mapping: {k_range: [2, 4]}
cnn: {epochs: 1}
"""


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.text, self.links = "", []
        self.feed(Path(path).read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def svg_texts(path):
    return [node.text for node in ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}text")]


def record(name, state, seed):
    if Path(name).exists():
        return name
    tone = np.sin(2 * np.pi * (300 + 400 * state) * np.arange(RATE) / RATE)
    soundfile.write(
        name, 0.3 * tone + 0.05 * np.random.default_rng([state, seed]).standard_normal(RATE), RATE
    )
    return name


def write_project(labels, config, unlabelled=(), note=""):
    rows = [
        f"{record(f's{state}_{take}.wav', state, take)},{label},{note}"
        for state, label in enumerate(labels)
        for take in range(2)
    ]
    rows += [f"{name},," for name in unlabelled]
    Path("recordings.csv").write_text("\n".join(["path,label,notes", *rows]), encoding="utf-8")
    Path("config.yaml").write_text(config)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        write_project(LABELS, CONFIG, [record("new <i>{0}.wav", 0, 9), "missing.wav"])
    result = attempt(folder)
    assert "All other results are complete" in result.stdout, result.stdout[-6000:]
    return folder


@pytest.fixture
def project(built, monkeypatch):
    monkeypatch.chdir(built)
    return built


def test_page_holds_every_figure_and_needs_no_other_file(project):
    page, files = Page("results/report.html"), sorted(Path("results/figures").glob("*.svg"))
    kinds = {
        "waveforms",
        "modes",
        "filters",
        "maps",
        "scalograms",
        "layers",
        "confusion",
        "comparison",
        "noise",
    }
    assert {file.stem.split("_")[0] for file in files} == kinds
    embedded = [link.removeprefix("data:image/svg+xml;base64,") for link in page.links if link[0] != "#"]
    assert sorted(map(base64.b64decode, embedded)) == sorted(file.read_bytes() for file in files)
    assert re.search(r"Use \S+\s+100.0%", page.text)
    assert "training windows" in page.text
    assert "data is simulated" not in page.text


def test_labels_stay_text_on_the_page_and_in_figures(project):
    text = Page("results/report.html").text
    assert all(label in text for label in [*LABELS, "new <i>{0}.wav", "missing.wav"])
    for name in (
        "waveforms",
        "maps_vmmfcc",
        "scalograms_cwt",
        "layers_cwt_cnn-softmax",
        "confusion_vmmfcc_svm",
    ):
        assert set(LABELS) <= set(svg_texts(f"results/figures/{name}.svg"))


def test_drawing_again_gives_the_same_bytes(project):
    before = {file: file.read_bytes() for file in Path("results/figures").iterdir()}
    for folder in ("figures", "cache/figures", "cache/draw_features", "cache/draw_layers"):
        shutil.rmtree(f"results/{folder}")
    jobs = run(project, "results/figures")
    assert (jobs["draw_features"], jobs["draw_layers"], jobs["figures"]) == (2, 1, 1)
    assert before == {file: file.read_bytes() for file in Path("results/figures").iterdir()}


def test_a_note_and_an_unlabelled_recording_redraw_nothing(project):
    write_project(LABELS, CONFIG, ["new <i>{0}.wav", record("later.wav", 1, 9)], note="checked")
    jobs = run(project)
    assert jobs["report"] and not {"draw_features", "draw_layers", "score", "model"} & set(jobs)
    assert "later.wav" in Page("results/report.html").text


def test_one_state_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_project(["normal"], "seed: 0", [record("odd.wav", 3, 0)])
    run(tmp_path, "results/report.html")
    text = Page("results/report.html").text
    assert "Use the novelty detector" in text
    assert "spectrum/novelty: unknown" in text
    assert "Bands that changed most" in text
    assert "Confusion" not in text


def test_many_states_take_several_sheets(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    states = [f"state {number}" for number in range(9)]
    write_project(states, "pipelines: [spectrum/linear]")
    run(tmp_path, "results/figures")
    sheets = [set(svg_texts(f"results/figures/{name}.svg")) for name in ("waveforms", "waveforms_2")]
    assert [sorted(sheet & set(states)) for sheet in sheets] == [states[:8], states[8:]]


RARE = {"count": 1, "of": 400, "ci_low": 0.0001, "ci_high": 0.014}


def score(pipeline="a/b", right=20, takes=20, **changes):
    return {
        "pipeline": pipeline,
        "accuracy": right / takes,
        "disturbed": {"accuracy": right / takes, "verdict_accuracy": 0.5},
        "ci_low": 0.7,
        "ci_high": 0.95,
        "chance": 0.5,
        "majority": 0.5,
        "split": "recording",
        "optimistic": False,
        "untested": [],
        "parameters": None,
        "held_out_takes": takes,
        "states": ["x", "y"],
        "confusion": [[6, 4], [0, 10]],
        "held_out_units": takes,
        "luck": 0.001,
        "takes": {"id": range(takes), "unit": range(takes), "accuracy": np.arange(takes) < right},
        "healthy": ["x"],
        "false_alarm_rate": None,
        "details": dict.fromkeys(("missed_fault_rate", "false_alarm_rate", "unknown_rate"), RARE),
    } | changes


@pytest.mark.parametrize(
    ("right", "verdict"), [(10, "is more than noise"), (18, "could be noise"), (20, "ties")]
)
def test_answer_weighs_the_lead(right, verdict):
    answer = findings.answer([score("c/d", right, parameters=5), score()], {}, ["x", "y"])
    assert answer.headline == "Use a/b"
    assert "'x' for 'y' (40.0%" in answer.sentences[2]
    assert "(missed faults): 1 of 400 (0.2%" in answer.sentences[1] and verdict in answer.sentences[3]


def test_a_pipeline_that_withstands_disturbances_is_preferred_to_one_that_is_better_on_clean_takes():
    scores = [score("a/b", 20, disturbed={"accuracy": 0.5, "verdict_accuracy": 0.4}), score("c/d", 18)]
    answer = findings.answer(scores, {}, ["x", "y"])
    assert answer.headline == "Use c/d" and "90.0% against 50.0% on disturbed" in answer.sentences[3]
    assert findings.best_model(scores, []) == ("c/d", "")
    assert "cost a/b 50 points" in findings.score_cautions(scores[:1])[0].problem


def test_a_best_model_that_is_not_recommended_says_why():
    _, caveat = findings.best_model([score()], [Confound("day", "The day tells.", "Mix them.")])
    assert caveat.startswith("Not recommended: something other") and "The day tells." in caveat
    assert "beat guessing" in findings.best_model([score(ci_low=0.4)], [])[1]


@pytest.mark.parametrize("rate", [0.05, 0.5])
def test_many_false_alarms_are_said_first(rate):
    said = findings.answer([score(false_alarm_rate=rate)], {}, ["x", "y"])
    assert said.headline == "Use a/b" and said.sentences[0].startswith("Expect false alarms") == (rate > 0.15)


def test_a_lead_on_too_few_takes_is_not_tested():
    assert (
        "too small" in findings.answer([score("c/d", 1, 3), score("a/b", 3, 3)], {}, ["x", "y"]).sentences[3]
    )


@pytest.mark.parametrize(
    ("luck", "headline"), [(1 / 3, "No recommendation: too few"), (0.1, "Use a/b, but confirm")]
)
def test_few_takes_may_be_luck(luck, headline):
    said = findings.answer([score(luck=luck)], {}, ["x", "y"])
    assert said.headline.startswith(headline) and f"one time in {1 / luck:.0f}" in said.sentences[0]


def test_a_giveaway_or_an_optimistic_split_takes_the_place_of_the_recommendation():
    confounded = findings.answer([score()], {}, ["x", "y"], [Confound("day", "The day tells.", "Mix them.")])
    optimistic = findings.answer([score(optimistic=True, split="time")], {}, ["x", "y"])
    assert confounded.headline.startswith("No recommendation") and "The day tells." in confounded.sentences
    assert optimistic.headline.startswith("No recommendation") and "both sides" in optimistic.sentences[0]


@pytest.mark.parametrize(
    ("changes", "words", "supported"),
    [
        ({"ci_low": 0.45}, "Near chance", False),
        ({"majority": 0.8}, "majority share", False),
        ({"optimistic": True, "split": "time"}, "optimistic", False),
        ({"untested": ["y"]}, "never tested: 'y'", True),
    ],
)
def test_weak_scores_are_called_weak(changes, words, supported):
    def problems(scores):
        cautions = findings.score_cautions(scores) + findings.split_cautions(scores, {"unknown_rate": 0})
        return " ".join(caution.problem for caution in cautions)

    assert not problems([score()])
    assert words in problems([score(**changes)])
    assert findings.answer([score(**changes)], {}, ["x", "y"]).supported == supported


def test_a_sensor_that_adds_false_alarms_is_not_called_harmless():
    head, fan = (score(missed_fault_rate=0, false_alarm_rate=rate, weight=0.5) for rate in (0.2, 0.6))
    assert "0% and 20% with 'head' alone, and 0% and 60% together" in sensor_advice(
        fan | {"sensors": {"head": head, "fan": fan}}
    )
    assert "false alarms" not in sensor_advice(head | {"sensors": {"head": head, "fan": head}})


def test_narrow_coverage_is_named():
    def problems(rows, split="condition", simulated=False):
        entries = [
            Entry(str(row), Path(f"{row}.wav"), label, columns=columns)
            for row, (label, columns) in enumerate(rows)
        ]
        return " ".join(
            caution.problem
            for caution in coverage_cautions(coverage(entries, Labelled.of(entries)), split, simulated)
        )

    wide = [("ok", {"condition": str(n), "engine": str(n)}) for n in range(3)]
    narrow = problems([*wide, *[("leak", {"condition": "0", "engine": "0", "group": "g"})] * 3])
    for words in ("with one speed or load only", "with one engine only", "in one group only"):
        assert f"'leak' was seen {words}" in narrow
    assert "'leak' was recorded in fewer than three takes" in narrow
    assert "'ok'" not in narrow + problems(wide)
    assert "does not hold out a whole condition" in problems(wide, "recording")
    assert "simulated" in problems(wide, simulated=True)
    by_rpm = [("ok", {"rpm": rpm}) for rpm in ("800", "900", "1000")]
    assert "whole rpm" not in problems(by_rpm) and "whole rpm" in problems(by_rpm, "recording")


@pytest.mark.parametrize(
    ("made", "words"),
    [
        ({"choice": {"k": 1}, "settled": False}, "K never settled"),
        ({"choice": {"k": 1, "drop": 0}, "energy_kept": 0.912}, "dropped nothing, .* 91.2% of the energy"),
    ],
)
def test_fallback_choices_are_named(tmp_path, made, words):
    write_json(tmp_path / "choices.json", {"name": "f", "selection": None, "pinned": False} | made)
    write_csv(tmp_path / "sweep.csv", [{"k": 1, "state": "x", "mode": 1, "centroid_hz": 5, "entropy": 2}])
    assert re.search(words, read_choices(tmp_path, []).cautions[0].problem)


def test_long_tables_keep_their_marked_rows():
    rows = [{"recording": str(n), "novelty": "2" if n == 1999 else "0.5", "error": ""} for n in range(2000)]
    table = tables.diagnoses(rows)
    assert (len(table.rows), table.left_out) == (tables.MOST_ROWS, 2000 - tables.MOST_ROWS)
    assert table.rows[0][0] == "1999"


def test_timeline_of_an_hour_is_small_and_in_place():
    starts = (np.arange(7200) / 2).tolist()
    track = {"start_s": starts, "state": ["x"] * 5400 + ["y"] * 1800, "novelty_start_s": starts}
    verdict = {
        "pipeline": "p",
        "probabilities": {"x": 0, "y": 0},
        "timeline": track | {"novelty": [4] * 7200},
    }
    line = timeline([verdict], {"p": 0.5, "novelty": 0.5})
    first, second = line.verdicts[0][1]
    assert (line.end_s, line.novelty.threshold) == (3600, 75)
    assert first.path.count("M") + second.path.count("M") == MOST_BARS
    assert second.path.startswith("M750 ")


def test_thirty_simulated_states_with_long_names(tmp_path):
    states = [f"a long name\x0b of the state with number {number}" for number in range(30)]
    confusion = np.eye(30, dtype=int).tolist()
    draw_confusion(Album(tmp_path / "figures", simulated=True), score(states=states, confusion=confusion))
    (row,) = read_csv(tmp_path / "figures/captions.csv")
    texts = svg_texts(tmp_path / "figures" / row["file"])
    assert "Simulated data" in texts
    assert len({text for text in texts if "number" in text}) == 30


def test_embedding_keeps_clusters_and_survives_a_dead_layer():
    points = embed(np.random.default_rng(0).normal(np.repeat([0, 9], 12)[:, None], size=(24, 5)))
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    assert max(distances[:12, :12].max(), distances[12:, 12:].max()) < distances[:12, 12:].min()
    assert np.isfinite(embed(np.zeros((4, 3)))).all()
