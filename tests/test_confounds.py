import numpy as np
import pytest
import soundfile
import soxr

from enginediag.evaluate.dataset import Labelled
from enginediag.evaluate.leaks import properties
from enginediag.evaluate.leaks.confounds import confounds
from enginediag.evaluate.splits import automatic_split
from enginediag.io.manifest import read_manifest
from enginediag.io.read import read
from enginediag.simulate import simulate_take

SIX = "good good good worn worn worn"
TWELVE = "good " * 4 + "worn " * 4 + "loose " * 4


def cells(text):
    return [cell.replace("_", " ").strip() for cell in text.split()]


def check(labels, split="recording", takes=None, ignored=(), **columns):
    labels = cells(labels)
    takes = np.arange(len(labels)) if takes is None else np.array(takes)
    return confounds(labels, takes, {name: cells(c) for name, c in columns.items()}, split, ignored=ignored)


@pytest.mark.parametrize(
    ("labels", "name", "column"),
    [
        (SIX, "condition", "1400 1450.0 1550rpm 1,850 1950_RPM 2e3"),
        (
            SIX,
            "condition",
            "1800rpm-4000N 1700rpm-4100N 1600rpm-4200N 1800rpm-5000N 1700rpm-5100N 1600rpm-5200N",
        ),
        (SIX, "condition", "idle crawl slow fast faster flat_out"),
        (SIX, "day", "2024-03-01 2024-03-02 2024-03-04 2024-09-01 2024-09-02 2024-09-03"),
        (SIX, "oil_temperature", "61.5 64 70 88 93.5 90"),
        (SIX, "channel", "1 1 1 2 2 2"),
        (SIX, "mic", "Left left LEFT _ _ _"),
        ("A A B B", "operator", "x x y y"),
        ("A A B B", "shed", "x x y y"),
        ("A A B B", "rpm", "900 1000 2000 2100"),
        (TWELVE, "mic", "a b a b a b a b c c c c"),
        ("A A B B C C D D", "mic", "x x x x y y y y"),
        ("A " * 10 + "B " * 10, "shed", "x " * 9 + "y x " + "y " * 9),
    ],
)
def test_a_column_that_gives_a_label_away_is_named(labels, name, column):
    [found] = check(labels, **{name: column})
    assert found.name == name
    assert f"'{name}'" in found.sentence and "evaluation.label_columns" in found.remedy


@pytest.mark.parametrize(
    ("labels", "name", "column"),
    [
        (SIX, "condition", "1500 2000 2500 1500.0 2000rpm 2500"),
        (SIX, "condition", "1000 2000 3000 1500 2500 3500"),
        (SIX, "rpm", "1498 1499 1500 1501 1502 1503"),
        (SIX, "condition", "good good good worn worn worn"),
        (SIX, "serial", "1001 1017 1020 2400 2410 2555"),
        (SIX, "entry", "1 2 3 4 5 6"),
        (SIX, "tag", "SN10 SN25 SN31 SN47 SN52 SN69"),
        (SIX, "group", "1 2 3 4 5 6"),
        (SIX, "engine", "1 2 3 11 12 13"),
        (SIX, "notes", "fine fine fine knocks knocks knocks"),
        (SIX, "channel", "X097 X098 X099 X105 X106 X107"),
        (SIX, "severity", "0 0 0 2 2 2"),
        (SIX, "life_share", "0.1 0.15 0.2 0.97 0.98 1"),
        (SIX, "folder", "data/Good data/Good data/Good data/Worn data/Worn data/Worn"),
        (SIX, "start_s", "0 1 2 30 31 32"),
        (TWELVE, "diameter", "0 0 0 0 7 7 7 7 14 14 21 21"),
        ("A A B B", "humidity", "41 47 55 62"),
        ("A A A B B B C", "rpm", "800 900 1000 800 900 1000 3000"),
        ("A A A", "mic", "x y z"),
    ],
)
def test_a_harmless_column_withholds_nothing(labels, name, column):
    assert check(labels, **{name: column}) == []


def test_the_sentence_names_the_one_state_and_its_values():
    [found] = check(TWELVE, mic="a b a b a b a b c c c c")
    assert found.sentence == "The column 'mic' gives away 'loose': it is 'c' there, and 'a' or 'b' elsewhere."


def test_a_listed_column_is_ignored():
    assert check(SIX, grade="x x x y y y")
    assert check(SIX, ignored=["Grade"], grade="x x x y y y") == []


def test_engines_of_one_state_each_must_be_held_out():
    labels, columns = "A A A A B B B B", {"engine": "1 1 2 2 3 3 4 4", "operator": "p p q q r r s s"}
    assert "set evaluation.split to 'engine'" in check(labels, **columns)[0].remedy
    assert check(labels, "engine", **columns) == []


def test_ordered_speeds_mislead_even_when_held_out():
    assert check(SIX, "condition", condition="1400 1450 1550 1850 1950 2000")


@pytest.mark.parametrize("split", ["time", "condition", "recording"])
def test_one_group_a_state(split):
    assert [found.name for found in check(SIX, split, [0, 0, 0, 1, 1, 1], group="a a a b b b")] == ["group"]
    assert check(SIX, split, [0, 0, 1, 2, 2, 3], group="a a b c c d") == []


@pytest.mark.parametrize("takes", [4, 6, 10])
def test_many_random_columns_seldom_withhold(takes):
    rng, labels, withheld = np.random.default_rng(0), ["A", "B"] * (takes // 2), []
    for _ in range(40):
        columns = {f"x{i}": rng.choice(["p", "q"], takes).tolist() for i in range(5)}
        columns |= {f"y{i}": rng.uniform(0, 9, takes).round(2).astype(str).tolist() for i in range(5)}
        withheld.append(bool(confounds(labels, np.arange(takes), columns, "recording")))
    assert np.mean(withheld) <= 0.1


def by_name(rows):
    return {name: [row[name] for row in rows] for name in rows[0]}


ACCIDENTS = {
    properties.RATE: lambda x: (soxr.resample(x, 20_000, 16_000), 16_000, "wav", "PCM_16"),
    properties.FORMAT: lambda x: (x, 20_000, "flac", "PCM_16"),
    properties.SAMPLE_FORMAT: lambda x: (x, 20_000, "wav", "PCM_24"),
    properties.STEP: lambda x: (np.rint(128 * x) / 128, 20_000, "wav", "PCM_16"),
    properties.BANDWIDTH: lambda x: (soxr.resample(soxr.resample(x, 5, 2), 2, 5), 20_000, "wav", "PCM_16"),
    properties.LENGTH: lambda x: (x[:10_000], 20_000, "wav", "PCM_16"),
    properties.CLIPPING: lambda x: (x.clip(-0.2, 0.2), 20_000, "wav", "PCM_16"),
    properties.SILENCE: lambda x: (np.pad(x, 1000), 20_000, "wav", "PCM_16"),
    None: lambda x: (x / 50, 20_000, "wav", "PCM_16"),  # loudness is a symptom
}


@pytest.mark.parametrize("name", ACCIDENTS)
def test_an_accident_of_one_states_files_is_named(tmp_path, name):
    rows = []
    for take in range(6):
        x = simulate_take("normal", 800, take, duration_s=1)["accelerometer"]
        x *= 0.9 / abs(x).max()
        x, rate, suffix, subtype = ACCIDENTS[name](x) if take < 3 else (x, 20_000, "wav", "PCM_16")
        path = tmp_path / f"{take}.{suffix}"
        soundfile.write(path, x, rate, subtype)
        rows.append(properties.file_properties(read(path), path))
    found = [confound.name for confound in confounds(cells(SIX), np.arange(6), by_name(rows), "recording")]
    assert name in found if name else found == []


@pytest.mark.parametrize(
    "store", [np.float32, lambda x: [float(f"{v:.6g}") for v in x], lambda x: x.round(2)]
)
def test_the_step_does_not_follow_loudness(store):
    x = np.random.default_rng(0).normal(size=4000)
    steps = [properties.value_step(np.array(store(gain * x), float)) for gain in (0.1, 1, 30, 1000)]
    assert steps == pytest.approx([steps[0]] * 4)


@pytest.mark.parametrize("name", ["engine", "motor", "bearing", "wear", "car"])
def test_the_real_sets_keep_their_recommendations(shared, name):
    entries = [entry for entry in read_manifest(shared / "data" / name / "recordings.csv") if entry.label]
    rows = [
        e.columns | properties.file_properties(read(e.path, e.channel, e.sample_rate), e.path)
        for e in entries
    ]
    labels = [entry.label for entry in entries]
    assert (
        confounds(
            labels,
            np.array([row.take for row in Labelled.of(entries)]),
            by_name(rows),
            automatic_split(Labelled.of(entries)),
        )
        == []
    )
