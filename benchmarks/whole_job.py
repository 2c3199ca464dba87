"""From raw files to the comparison table: the workflow against a script on the fastest peer of each stage.

python benchmarks/whole_job.py MANIFEST

The workflow runs whole, and peer_script.py times the script. That is granted a perfect spread over the cores,
no start-up and no file I/O, and it reuses the sweep's modes where the workflow decomposes again.
"""

import os
import shutil
import sys
from pathlib import Path

from peer_script import CONFIG, stages
from projects import COMPARISON, OUT, comparison, run_project
from real_windows import read_windows

from enginediag.io.manifest import read_manifest
from enginediag.io.read import read


def print_rows(pipeline, kind, manifest, wall_s, row):
    """The whole job's ratio first, then each stage's. `row` is the pipeline's in the comparison table."""
    first, cores, folds = read_manifest(manifest)[0], len(os.sched_getaffinity(0)), int(row["folds"])
    rate = read(first.path, first.channel, first.sample_rate).sample_rate
    windows = read_windows(manifest, round(getattr(CONFIG, kind).window_s * rate))
    script = stages(kind, windows, rate, float(row["train_windows"]) * folds)
    whole = sum(cost for _, cost in script.values()) / cores
    print(
        f"| `{pipeline}` | **whole, wall time on {cores} cores** | | {wall_s:,.1f} | {whole:,.1f} "
        f"| **{whole / wall_s:,.1f}x** |"
    )
    ours = (float(row["sweep_s"]), float(row["extract_s"]), float(row["train_s"]) * folds)
    for (stage, (peers, theirs)), own in zip(script.items(), ours, strict=True):
        print(f"| | {stage}, processor time | {peers} | {own:,.1f} | {theirs:,.1f} | {theirs / own:,.1f}x |")
    sys.stdout.flush()


if __name__ == "__main__":
    manifest = Path(sys.argv[1]).resolve()
    print("| Pipeline | Stage | Peers | Ours, s | Script, s | Ratio |\n|---|---|---|--:|--:|--:|")
    for pipeline, kind in (("vmmfcc/lstm", "cepstra"), ("vmd-cwt/cnn-svm", "scalogram")):
        project = OUT / f"whole_{kind}"
        shutil.rmtree(project, ignore_errors=True)
        cost = run_project(project, {"recordings": str(manifest), "pipelines": [pipeline]}, COMPARISON)
        (row,) = comparison(project)
        print_rows(pipeline, kind, manifest, cost.wall_s, row)
