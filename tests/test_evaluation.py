from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from enginediag.diagnose.findings import Findings
from enginediag.errors import InputError
from enginediag.evaluate.dataset import Dataset, Labelled
from enginediag.evaluate.folds import Folds
from enginediag.evaluate.scores import Predictions, verdict_scores, window_scores
from enginediag.evaluate.splits import resolve_split
from enginediag.io.manifest import Entry
from enginediag.settings.project import Config, EvaluationSettings
from enginediag.signals.take import Outline


def entries(*rows):
    """Rows of label, condition, group and file, each one character, with `-` for none."""
    filled = [[cell.strip("-") for cell in row.ljust(4, "-")] for row in rows]
    return [
        Entry(f"{n:03}", Path(f"/{file or n}.wav"), label, columns={"condition": condition, "group": group})
        for n, (label, condition, group, file) in enumerate(filled)
    ]


def cut_up(rows, seconds=10, window_s=0.5, **settings):
    lengths = np.broadcast_to(seconds, len(rows)).tolist()
    outlines = [[Outline(1000 * length, 1000, 0, [], "")] for length in lengths]
    data = Dataset.of(Labelled.of(rows, settings.get("split", "")), outlines, window_s)
    return Folds.of(data, EvaluationSettings(**settings), 0)


def predicting(cut, states):
    return Predictions.of(
        cut, [np.eye(len(cut.data.states))[states[fold.test]] for fold in cut.tested.values()]
    )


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
    assert resolve_split("auto", Labelled.of(entries(*rows.split()))) == split


def test_files_and_groups_chain_into_takes():
    assert [row.take for row in Labelled.of(entries("a-gx", "a-hx", "b-hy", "b--z"))] == [0, 0, 0, 1]


def test_spellings_of_one_number_are_one_condition_and_rpm_stands_in():
    cells = [
        {"condition": "1500"},
        {"condition": "1500.0"},
        {"condition": "", "rpm": "1500,00"},
        {"rpm": "150"},
    ]
    rows = Labelled.of([Entry(str(n), Path(str(n)), "a", columns=own) for n, own in enumerate(cells)])
    assert [row.columns["condition"] for row in rows] == ["1500", "1500", "1500", "150"]


ROWS = st.lists(st.tuples(*map(st.sampled_from, ("abc", "123", "--gh", "---xy"))).map("".join), max_size=20)


@given(ROWS, st.sampled_from(["recording", "condition"]), st.sampled_from([None, 0.3]))
def test_nothing_held_out_is_trained_on(rows, split, holdout):
    rows = entries("a1", "a2", "b1", "b2", *rows)
    cut, finer = (cut_up(rows, window_s=window_s, split=split, holdout=holdout) for window_s in (0.5, 0.25))
    data = cut.data
    units = (data.take if split == "recording" else data.condition)[data.recording]
    for fold, twin in zip(cut.tested.values(), finer.tested.values(), strict=True):
        assert not set(units[fold.train]) & set(units[fold.test])
        assert set(data.window_state[fold.test]) <= set(data.window_state[fold.train])
        assert set(data.recording[fold.test]) == set(finer.data.recording[twin.test])
    tested = np.concatenate([fold.test for fold in cut.tested.values()])
    assert len(set(tested)) == len(tested) and len(cut.tested) <= (1 if holdout else 5)


def test_takes_are_spread_by_state_and_condition():
    cut = cut_up(entries(*["a1", "a2", "b1", "b2"] * 5))
    for fold in cut.tested.values():
        held = [cut.data.rows[row] for row in np.unique(cut.data.recording[fold.test])]
        assert sorted(entry.label + entry.columns["condition"] for entry in held) == ["a1", "a2", "b1", "b2"]


def test_time_blocks_keep_a_gap_and_are_optimistic():
    cut = cut_up(entries("a", "b"))
    assert cut.described == {"split": "time", "optimistic": True}
    assert cut.tested["fold2"].test.tolist() == [4, 5, 6, 7, 24, 25, 26, 27]
    assert cut.tested["fold2"].train[:5].tolist() == [0, 1, 2, 9, 10]


def test_a_column_that_parts_one_file_is_optimistic():
    assert cut_up(entries("a1-f", "a2-f", "b1-g", "b2-g"), split="condition").described["optimistic"]


@pytest.mark.parametrize(("holdout", "cap", "counts"), [(0.1667, 120, (100, 20)), (0.2, 240, (192, 48))])
def test_the_papers_window_counts(holdout, cap, counts):
    fold = cut_up(entries("a", "b"), 200, split="window", holdout=holdout, windows_per_state=cap).tested[
        "fold1"
    ]
    assert (len(fold.train) / 2, len(fold.test) / 2) == counts


def test_one_engine_counts_once_at_each_held_out_speed():
    cut = cut_up(entries("a1g", "a2g", "a3g", "b1g", "b2g", "b3g"))
    assert window_scores(predicting(cut, cut.data.window_state))["held_out_takes"] == 3


def test_spellings_of_one_value_are_held_out_together():
    assert len(cut_up(entries("axg", "axG", "axh", "bxg", "bxG", "bxh"), split="group").tested) == 2


def test_a_split_with_nothing_to_test_is_refused():
    with pytest.raises(InputError, match="nothing to test"):
        cut_up(entries("a1", "b2"), split="condition")


def test_scores_count_takes_and_name_untested_states():
    cut = cut_up(entries("a", "a", "b", "b", "c"))
    predictions = predicting(cut, np.where(np.arange(100) < 15, 1, cut.data.window_state))
    result = window_scores(predictions) | verdict_scores(predictions, {}, Config(), 0.5)
    assert (result["accuracy"], result["recording_accuracy"], result["untested"]) == (65 / 80, 0.75, ["c"])
    assert result["held_out_takes"] == 4 and result["missed_fault_rate"] is None


def test_every_take_weighs_alike():
    cut = cut_up(entries(*"ab" * 10), seconds=[300] * 2 + [5] * 18)
    is_long, state = cut.data.recording < 2, cut.data.window_state
    lucky, good = (
        window_scores(predicting(cut, np.where(right, state, 1 - state))) for right in (is_long, ~is_long)
    )
    assert (lucky["accuracy"], good["accuracy"]) == (0.1, 0.9)
    assert lucky["window_accuracy"] > good["window_accuracy"] and lucky["ci_high"] < good["ci_low"]


def test_unknown_is_a_false_alarm_on_a_healthy_take_and_no_miss_on_a_faulty_one():
    cut = cut_up(entries(*"aaaabbbb"))
    predictions = predicting(cut, np.array([1, 0, 0, 0, 0, 0, 1, 1])[cut.data.recording])
    odd = replace(Findings.of_nothing(2), of_whole=np.full((2, 2), 2.0))
    novelty = {(fold, recording): odd for fold in cut.tested for recording in (1, 4)}
    result = verdict_scores(predictions, novelty, Config(healthy="A"), 0.5)
    assert [result[f"{name}_rate"] for name in ("missed_fault", "false_alarm", "unknown")] == [
        0.25,
        0.5,
        0.25,
    ]
    assert (result["recording_accuracy"], result["verdict_accuracy"]) == (5 / 8, 4 / 8)
