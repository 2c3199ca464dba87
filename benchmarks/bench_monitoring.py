"""How early `enginediag watch` warns on two bearings that were run to failure, beside a limit on the RMS.

Usage: bench_monitoring.py DATA, where DATA holds the folder `wear`. The pages go to out/monitoring.
"""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from projects import ENGINEDIAG, OUT

import enginediag as ed
from enginediag.monitor.page import lasting_alarms

HOME = OUT / "monitoring"
READING = {"channel": "5", "sample_rate": 25600}
SNAPSHOT_EVERY_S = 10
RMS_LIMIT = 1.5  # times the 90th percentile of the healthy training snapshots


def first_alarm(healthy: pd.Series, life: pd.DataFrame) -> str:
    alarms = lasting_alarms(list(healthy))
    if not alarms:
        return "none"
    start, end = life.iloc[alarms[0].start], life.iloc[-1]
    ended = ", then healthy again" * (alarms[0].stop < len(life))
    minutes = (end.time_s - start.time_s) / 60
    return f"at {start.life_share:.0%} of its life, {minutes:.0f} min before the end{ended}"


def watch(name: str, life: pd.DataFrame, training: pd.DataFrame) -> None:
    folder, log = HOME / name / "snapshots", HOME / name / "log.csv"
    folder.mkdir(parents=True)
    began = time.time() - life.time_s.max()
    for path, time_s in zip(life.path, life.time_s, strict=True):
        os.utime(shutil.copy(path, folder), (began + time_s,) * 2)
    ed.train(training, "spectrum/novelty", spectrum={"window_s": 0.1}).save(model := HOME / name / "model")
    options = ["--channel", READING["channel"], "--sample-rate", READING["sample_rate"], "--once"]
    outputs = ["--log", log, "--report", HOME / f"{name}.html"]
    command = [*ENGINEDIAG, "watch", model, folder, *options, *outputs]
    subprocess.run([*map(str, command)], check=True, capture_output=True)
    verdicts = pd.read_csv(log)
    limit = RMS_LIMIT * np.percentile([ed.read(path, **READING).samples.std() for path in training.path], 90)
    print(f"{name}\n  model:     {first_alarm(verdicts.healthy, life)}")
    print(f"  RMS limit: {first_alarm(verdicts.rms <= limit, life)}")


def main(data: Path) -> None:
    shutil.rmtree(HOME, ignore_errors=True)
    rows = pd.read_csv(data / "wear/recordings.csv", keep_default_na=False)
    rows["time_s"] = SNAPSHOT_EVERY_S * rows.path.str.extract(r"(\d+)\.csv")[0].astype(int)
    rows["path"] = [str(data / "wear" / path) for path in rows.path]
    columns, normal = ["path", "label", "group", *READING], rows[rows.label == "normal"]
    for bearing in rows[rows.label == ""].group.unique():
        life = rows[rows.group == bearing].sort_values("time_s")
        own = normal[normal.group == bearing]
        watch(f"{bearing}-others", life, normal[normal.group != bearing][columns])
        watch(f"{bearing}-own", life[life.time_s > own.time_s.max()], own[columns].drop(columns="group"))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
