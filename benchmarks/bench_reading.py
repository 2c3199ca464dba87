"""Reading one channel and its rate, against each format's own library reading the same file."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import soundfile
from nptdms import ChannelObject, TdmsFile, TdmsWriter
from pyarrow import csv
from timing import Case, print_table

from enginediag.io.read import read

RATE = 20_000
NAMES = ["Time[s]", "microphone[Pa]", "accelerometer[m/s^2]"]


def cases(quick: bool) -> Iterator[Case]:
    for count in (20_011, 240_000) if quick else (20_011, 240_000, 2_400_001):
        signals = np.random.default_rng(0).uniform(-1, 1, (2, count)).round(5)
        size = f"{count:,} samples"
        with tempfile.TemporaryDirectory() as folder:
            text, sound, tdms = (Path(folder, f"take.{suffix}") for suffix in ("txt", "wav", "tdms"))
            table = pa.table([np.arange(count) / RATE, *signals], names=NAMES)
            csv.write_csv(table, text, csv.WriteOptions(delimiter="\t"))
            yield Case(
                "Read text",
                size,
                partial(read, text, "microphone"),
                {
                    "pyarrow.csv": partial(
                        csv.read_csv, text, parse_options=csv.ParseOptions(delimiter="\t")
                    ),
                    "pandas": partial(pd.read_csv, text, sep="\t"),
                },
            )
            soundfile.write(sound, signals.T, RATE)
            yield Case(
                "Read WAV", size, partial(read, sound, 1), {"soundfile": partial(soundfile.read, sound)}
            )
            with TdmsWriter(tdms) as writer:
                waveform = {"wf_increment": 1 / RATE}
                writer.write_segment(
                    [ChannelObject("G", f"ai{i}", x, waveform) for i, x in enumerate(signals)]
                )
            yield Case(
                "Read TDMS", size, partial(read, tdms, "ai0"), {"npTDMS": partial(TdmsFile.read, tdms)}
            )


if __name__ == "__main__":
    print_table(cases(quick=False))
