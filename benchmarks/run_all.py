"""`make bench`: every timing, one benchmark at a time. DATA adds real windows and the whole job."""

import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS", "RAYON_NUM_THREADS"), "1"
)

if __name__ == "__main__":
    names = ("sifting", "pictures", "cnn", "lstm", "reading", "interfaces")
    commands = [["bench_vmd.py", *sys.argv[1:]], *([f"bench_{name}.py"] for name in names), ["scale.py"]]
    for data in sys.argv[1:]:
        commands += [[script, f"{data}/engine/recordings.csv"] for script in ("whole_job.py", "two_cores.py")]
    for script, *arguments in commands:
        print(f"\n## {script}\n", flush=True)
        subprocess.run([sys.executable, HERE / script, *arguments], env=os.environ | ONE_THREAD, check=True)
