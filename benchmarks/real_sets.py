"""Accuracy of the default pipelines on the three real sets under each split.

python benchmarks/real_sets.py DATA, where DATA holds engine/, bearing/ and motor/ with their manifests.
"""

import sys
from pathlib import Path

from projects import COMPARISON, OUT, comparison, run_project

from enginediag.settings.project import Config

SAMPLE_RATES = {"engine": None, "bearing": None, "motor": 16000}
SPLITS = ("condition", "recording", "time", "window")


def cell(row: dict[str, str]) -> str:
    accuracy, low, high = (100 * float(row[name]) for name in ("accuracy", "ci_low", "ci_high"))
    return f"{accuracy:.1f} ({low:.0f} to {high:.0f})"


if __name__ == "__main__":
    pipelines = " | ".join(f"`{name}`" for name in Config().pipelines)
    print(f"| Split | Set | Chance | {pipelines} |\n|---|---|--:|--:|--:|--:|--:|")
    for split in SPLITS:
        for name, rate in SAMPLE_RATES.items():
            manifest = Path(sys.argv[1], name, "recordings.csv").resolve()
            config = {"recordings": str(manifest), "sample_rate": rate, "evaluation": {"split": split}}
            run_project(OUT / name, config, COMPARISON)
            rows = comparison(OUT / name)
            assert {row["split"] for row in rows} == {split}
            chance = 100 * float(rows[0]["chance"])
            print(f"| `{split}` | `{name}` | {chance:.0f} | {' | '.join(map(cell, rows))} |", flush=True)
