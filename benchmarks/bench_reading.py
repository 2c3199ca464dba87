"""Reading one channel and its rate, against each format's own library reading the same file."""

import gzip
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import av
import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import soundfile
from asammdf import MDF, Signal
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
            yield from other_formats(Path(folder), signals, size)


def other_formats(folder: Path, signals: np.ndarray, size: str) -> Iterator[Case]:
    def case(title: str, name: str, channel: str | int, library: str, bare: Callable[[Path], object]) -> Case:
        path = folder / name
        return Case(f"Read {title}", size, partial(read, path, channel), {library: partial(bare, path)})

    time = np.arange(signals.shape[1]) / RATE
    with MDF() as file:
        file.append([Signal(x, time, name=f"ai{i}") for i, x in enumerate(signals)])
        file.save(folder / "take.mf4")
    yield case("MDF", "take.mf4", "ai0", "asammdf", bare_mdf)
    with h5py.File(folder / "take.h5", "w") as file:
        file.update(ai0=signals[0], ai1=signals[1], fs=RATE)
    yield case("HDF5", "take.h5", "ai0", "h5py", lambda path: h5py.File(path)["ai0"][()])
    np.savez(folder / "take.npz", ai0=signals[0], ai1=signals[1], fs=RATE)
    yield case("NPZ", "take.npz", "ai0", "NumPy", lambda path: np.load(path)["ai0"])
    for title, subtype in {"MP3": None, "Ogg": "VORBIS", "Opus": "OPUS", "CAF": None}.items():
        name = f"{title}.{'ogg' if subtype else title.lower()}"
        with soundfile.SoundFile(folder / name, "w", 24_000, 2, subtype) as file:
            for start in range(0, len(time), RATE):  # the Vorbis encoder crashes on a long block
                file.write(signals.T[start : start + RATE] / 2)
        yield case(title, name, 1, "soundfile", soundfile.read)
    with av.open(folder / "take.m4a", "w") as media:
        stream = media.add_stream("aac", rate=24_000, layout="stereo")
        frame = av.AudioFrame.from_ndarray(signals.astype(np.float32) / 2, "fltp", "stereo")
        frame.sample_rate, frame.pts = 24_000, 0
        media.mux([*stream.encode(frame), *stream.encode()])
    yield case("M4A", "take.m4a", 1, "PyAV", bare_m4a)
    (folder / "take.txt.gz").write_bytes(gzip.compress((folder / "take.txt").read_bytes(), 1))
    tabs = csv.ParseOptions(delimiter="\t")
    yield case(
        "gzip text", "take.txt.gz", "microphone", "pyarrow.csv", partial(csv.read_csv, parse_options=tabs)
    )


def bare_mdf(path: Path) -> np.ndarray:
    with MDF(path) as file:
        return file.get("ai0").samples


def bare_m4a(path: Path) -> np.ndarray:
    with av.open(path) as media:
        return np.concatenate([frame.to_ndarray() for frame in media.decode(audio=0)], axis=1)


if __name__ == "__main__":
    print_table(cases(quick=False))
