"""How much faster two cores run the per-recording stages than one: python benchmarks/two_cores.py MANIFEST"""

import shutil
import sys
from pathlib import Path

from projects import OUT, run_project

if __name__ == "__main__":
    config = {"recordings": str(Path(sys.argv[1]).resolve()), "pipelines": ["vmd-cwt/cnn-svm"]}
    walls = []
    for cores in (1, 2):
        shutil.rmtree(OUT / "cores", ignore_errors=True)
        walls.append(
            run_project(OUT / "cores", config, "results/features/vmd-cwt.parquet", cores=cores).wall_s
        )
    print(
        f"Ingest, sweep and extraction: {walls[0]:.1f} s on one core, {walls[1]:.1f} s on two ({walls[0] / walls[1]:.2f}x)"
    )
