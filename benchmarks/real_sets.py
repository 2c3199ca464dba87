"""Scores on the three real sets: the linear pipelines' headlines, then every pipeline under every split.

python benchmarks/real_sets.py DATA, where DATA holds engine/, bearing/ and motor/ with their manifests.
"""

import sys
from pathlib import Path

import enginediag as ed
from enginediag.wording import share

SAMPLE_RATES = {"engine": None, "bearing": None, "motor": 16000}
SPLITS = ("condition", "recording", "time", "window")
RATES = ("verdict_accuracy", "missed_fault_rate", "false_alarm_rate", "unknown_rate")
PAPERS_AND_OURS = ["vmmfcc/lstm", "vmd-cwt/cnn-svm", "spectrum/linear"]


def compared(name, pipelines, split="auto"):
    manifest = Path(sys.argv[1], name, "recordings.csv")
    return ed.compare(manifest, pipelines, sample_rate=SAMPLE_RATES[name], evaluation={"split": split})


def print_row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def print_headlines():
    print_row(
        "Set",
        "Pipeline",
        "Accuracy",
        "95% interval",
        "Verdicts right",
        "Missed faults",
        "False alarms",
        "Unknown",
    )
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    for name in SAMPLE_RATES:
        for row in compared(name, ["spectrum/linear", "combined/linear"]).itertuples():
            interval, rates = f"{share(row.ci_low)} to {share(row.ci_high)}", (getattr(row, r) for r in RATES)
            print_row(f"`{name}`", f"`{row.pipeline}`", share(row.accuracy, 1), interval, *map(share, rates))


def print_splits():
    print_row("Split", "Set", "Chance", *(f"`{pipeline}`" for pipeline in PAPERS_AND_OURS))
    print("|---|---|--:|--:|--:|--:|")
    for split in SPLITS:
        for name in SAMPLE_RATES:
            table = compared(name, PAPERS_AND_OURS, split)
            accuracies = (f"{100 * accuracy:.1f}" for accuracy in table.window_accuracy)
            print_row(f"`{split}`", f"`{name}`", f"{100 * table.chance[0]:.0f}", *accuracies)


if __name__ == "__main__":
    print_headlines()
    print()
    print_splits()
