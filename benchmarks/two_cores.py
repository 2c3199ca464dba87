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
    one, two = walls
    print(f"Ingest, sweep and extraction: {one:.1f} s on one core, {two:.1f} s on two ({one / two:.2f}x)")
