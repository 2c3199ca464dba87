from pathlib import Path

import numpy as np
import pytest
from enginediag.evaluate.layout import Layout
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from enginediag.errors import InputError
from enginediag.evaluate.dataset import Dataset, take_numbers
from enginediag.evaluate.scores import lead_p_value, score, wilson_interval
from enginediag.evaluate.splits import resolve_split
from enginediag.io.manifest import Entry
from enginediag.models.calibration import confidence, fit_calibration
from enginediag.settings.project import EvaluationSettings
from enginediag.signals.take import Outline


def entries(*rows):
    """Rows of label, condition, group and file, each one character, with `-` for none."""
    filled = [[cell.strip("-") for cell in row.ljust(4, "-")] for row in rows]
    return [
        Entry(f"{n:03}", Path(f"/{file or n}.wav"), label, columns={"condition": condition, "group": group})
        for n, (label, condition, group, file) in enumerate(filled)
    ]


def layout(rows, seconds=10, window_s=0.5, **settings):
    data = Dataset.of(rows, [Outline(1000 * seconds, 1000, 0, [], "")] * len(rows), window_s)
    return Layout.of(data, rows, EvaluationSettings(**settings), 0)


@pytest.mark.parametrize(
    ("rows", "split"),
    [
        ("a1 a2 b1 b2", "condition"),
        ("a1 a1 a2 a2 b1 b1 b2 b2", "recording"),
        ("a1 a1 b1 b1", "recording"),
        ("a1 a2 b1 b-", "recording"),
        ("a a b c", "time"),
        ("a-g a-g b-h b-h", "time"),
        ("a1g a2g b1g b2g", "condition"),
        ("a a", "recording"),
        ("a", "time"),
    ],
)
def test_automatic_split(rows, split):
    assert resolve_split("auto", entries(*rows.split())) == split


def test_files_and_groups_chain_into_takes():
    assert take_numbers(entries("a-gx", "a-hx", "b-hy", "b--z")).tolist() == [0, 0, 0, 1]


ROWS = st.lists(st.tuples(*map(st.sampled_from, ("abc", "123", "--gh", "---xy"))).map("".join), max_size=20)


@given(ROWS, st.sampled_from(["recording", "condition"]), st.sampled_from([None, 0.3]))
def test_nothing_held_out_is_trained_on(rows, split, holdout):
    rows = entries("a1", "a2", "b1", "b2", *rows)
    cut, finer = (layout(rows, window_s=window_s, split=split, holdout=holdout) for window_s in (0.5, 0.25))
    data = cut.data
    units = (data.take if split == "recording" else data.condition)[data.recording]
    for fold, twin in zip(cut.folds[:-1], finer.folds[:-1], strict=True):
        assert not set(units[fold.train]) & set(units[fold.test])
        assert set(data.window_state[fold.test]) <= set(data.window_state[fold.train])
        assert set(data.recording[fold.test]) == set(finer.data.recording[twin.test])
    tested = np.concatenate([fold.test for fold in cut.folds])
    assert len(set(tested)) == len(tested) and len(cut.folds) - 1 <= (1 if holdout else 5)


def test_takes_are_spread_by_state_and_condition():
    cut = layout(entries(*["a1", "a2", "b1", "b2"] * 5))
    for fold in cut.folds[:-1]:
        held = [cut.entries[row] for row in np.unique(cut.data.recording[fold.test])]
        assert sorted(entry.label + entry.columns["condition"] for entry in held) == ["a1", "a2", "b1", "b2"]


def test_time_blocks_keep_a_gap_and_are_optimistic():
    cut = layout(entries("a", "b"))
    assert cut.described == {"split": "time", "optimistic": True}
    assert cut.folds[1].test.tolist() == [4, 5, 6, 7, 24, 25, 26, 27]
    assert cut.folds[1].train[:5].tolist() == [0, 1, 2, 9, 10]


def test_a_column_that_parts_one_file_is_optimistic():
    assert layout(entries("a1-f", "a2-f", "b1-g", "b2-g"), split="condition").described["optimistic"]


@pytest.mark.parametrize(("holdout", "cap", "counts"), [(0.1667, 120, (100, 20)), (0.2, 240, (192, 48))])
def test_the_papers_window_counts(holdout, cap, counts):
    fold = layout(entries("a", "b"), 200, split="window", holdout=holdout, windows_per_state=cap).folds[0]
    assert (len(fold.train) / 2, len(fold.test) / 2) == counts


def test_one_engine_counts_once_at_each_held_out_speed():
    cut = layout(entries("a1g", "a2g", "a3g", "b1g", "b2g", "b3g"))
    windows = np.arange(len(cut.units))
    assert score(cut.data, windows, np.eye(2)[cut.data.window_state], cut.units)["held_out_takes"] == 3


def test_spellings_of_one_value_are_held_out_together():
    assert len(layout(entries("axg", "axG", "axh", "bxg", "bxG", "bxh"), split="group").folds) == 2 + 1


def test_a_split_with_nothing_to_test_is_refused():
    with pytest.raises(InputError, match="nothing to test"):
        layout(entries("a1", "b2"), split="condition")


def test_scores_count_takes_and_name_untested_states():
    cut = layout(entries("a", "a", "b", "b", "c"))
    windows = np.sort(np.concatenate([fold.test for fold in cut.folds]))
    predicted = np.where(windows < 15, 1, cut.data.window_state[windows])
    result = score(cut.data, windows, np.eye(3)[predicted])
    assert (result["accuracy"], result["recording_accuracy"], result["untested"]) == (65 / 80, 0.75, ["c"])
    assert (result["ci_low"], result["ci_high"]) == wilson_interval(65 / 80, 4)


@pytest.mark.parametrize(("right", "n"), [(0, 4), (7, 10), (21, 21)])
def test_wilson_agrees_with_scipy(right, n):
    expected = stats.binomtest(right, n).proportion_ci(method="wilson")
    assert wilson_interval(right / n, n) == pytest.approx(expected, abs=1e-6)


def test_a_lead_on_few_takes_is_noise():
    def p_value(takes):
        return lead_p_value(dict.fromkeys(takes, 1.0), dict.fromkeys(takes, 0.5))

    assert p_value("abc") == pytest.approx(0.25, abs=0.02)
    assert p_value("abcdefghij") < 0.01


def test_confidence_follows_held_out_accuracy_not_the_classifiers_own():
    rng = np.random.default_rng(0)
    scores = rng.uniform(0.9, 1, 400).tolist()
    assert confidence(fit_calibration(scores, list(rng.random(400) < 0.3)), 0.97) == pytest.approx(
        0.3, abs=0.06
    )
    assert confidence(fit_calibration([0.99] * 4, [True] * 4), 1.0) == pytest.approx(5 / 6, abs=0.01)
