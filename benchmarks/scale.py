"""Many short simulated recordings from raw files to the report, then one more, then nothing to do.

python benchmarks/scale.py [RECORDINGS]
"""

import shutil
import sys

import numpy as np
import soundfile
from projects import OUT, run_project

HOME, RATE = OUT / "scale", 16_000
CONFIG = {"pipelines": ["spectrum/linear"]}


def record(takes: range) -> None:
    """Half a second each: a tone for each of four states, in noise."""
    time = np.arange(RATE // 2) / RATE
    for take in takes:
        rng = np.random.default_rng(take)
        tone = np.sin(2 * np.pi * (400 + 300 * (take % 4)) * rng.normal(1, 0.02) * time + rng.uniform(0, 6))
        soundfile.write(HOME / f"{take}.wav", 0.1 * tone + 0.05 * rng.standard_normal(len(time)), RATE)
    rows = [f"{take}.wav,state {take % 4}" for take in range(takes.stop)]
    (HOME / "recordings.csv").write_text("\n".join(["path,label", *rows]))


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 2000
    shutil.rmtree(HOME, ignore_errors=True)
    HOME.mkdir(parents=True)
    record(range(count))
    costs = {"Raw files to the report": run_project(HOME, CONFIG)}
    record(range(count, count + 1))
    costs["One more recording"] = run_project(HOME, CONFIG)
    costs["A rerun with nothing to do"] = run_project(HOME, CONFIG)
    print(f"| {count} recordings | Wall, s | Processor, s | Peak, MB |\n|---|--:|--:|--:|")
    for work, cost in costs.items():
        print(f"| {work} | {cost.wall_s:.1f} | {cost.cpu_s:.1f} | {cost.peak_mb:.0f} |")
