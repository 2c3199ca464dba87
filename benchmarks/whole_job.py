"""From raw files to the comparison table: the workflow against the script that a user would otherwise write.

python benchmarks/whole_job.py MANIFEST

The workflow runs whole. The script would take hours, so each of its stages is timed on a few of the same
windows and scaled up. It is granted a perfect spread over the cores, no start-up and no file I/O, and it
reuses the sweep's modes where the workflow decomposes again.
"""

import os
import shutil
import sys
import time
from pathlib import Path

import numpy as np
from projects import COMPARISON, OUT, comparison, run_project

import enginediag as ed
from enginediag.io.manifest import read_manifest
from enginediag.models.backend import ENVIRONMENT
from enginediag.models.cnn.weights import Weights
from enginediag.settings.project import Config

CONFIG = Config()
TIMED_WINDOWS = 2
TIMED_BATCHES = 5


def seconds(function, *arguments):
    start = time.process_time()
    result = function(*arguments)
    return time.process_time() - start, result


def sweep(window, k_range, statistic):
    from vmdpy import VMD

    for k in range(k_range[0], k_range[1] + 1):
        modes = VMD(window, 2000, 0, k, 0, 1, 1e-7)[0]
        [statistic(mode) for mode in modes]
    return modes


def centroid(mode):
    magnitudes = abs(np.fft.rfft(mode))
    return magnitudes @ np.arange(len(magnitudes)) / magnitudes.sum()


def entropy(mode):
    from EntropyHub import DispEn

    return DispEn(mode, m=2, c=8)


def cepstra(modes, rate):
    import librosa

    frames = {"n_fft": round(0.025 * rate), "hop_length": round(0.015 * rate), "center": False}
    mel = {"sr": rate, "n_mels": 13, "htk": True, **frames}
    # Modes and filters are chosen from every mode's energy, correlation and mel outputs.
    statistics = (
        (modes**2).sum(axis=1),
        np.corrcoef(modes, modes.sum(axis=0)),
        librosa.feature.melspectrogram(y=modes, power=1, **mel),
    )
    return statistics, librosa.feature.mfcc(y=librosa.effects.preemphasis(modes[:4]), n_mfcc=4, **mel)


def picture(modes, rate):
    from PIL import Image
    from ssqueezepy import cwt

    magnitudes = abs(cwt(modes[:3].sum(axis=0), "gmw", scales="log", nv=10)[0])
    return Image.fromarray(20 * np.log10(magnitudes)).resize((227, 227))


def stock_fit(kind):
    """Seconds a window and epoch, once traced."""
    import keras

    from enginediag.models.cnn.export import keras_twin
    from enginediag.models.sequence.architectures import untrained

    rng, settings = np.random.default_rng(0), CONFIG.lstm if kind == "cepstra" else CONFIG.cnn
    x = rng.random((TIMED_BATCHES * settings.batch_size, *((32, 17) if kind == "cepstra" else (227, 227, 3))))
    y = np.arange(len(x)) % 4
    if kind == "cepstra":
        model = untrained("lstm", x.astype(np.float32), 4, settings)
    else:
        model = keras_twin(Weights.initial(4, rng), settings.dropout)
    model.compile(keras.optimizers.Adam(), "sparse_categorical_crossentropy")
    epochs = [
        seconds(lambda: model.fit(x, y, batch_size=settings.batch_size, verbose=0))[0] for _ in range(3)
    ]
    return min(epochs) / len(x) * settings.epochs


def baseline(kind, recordings, row):
    rate = recordings[0].sample_rate
    length = round(getattr(CONFIG, kind).window_s * rate)
    windows = [
        x for r in recordings for x in r.samples[: len(r.samples) // length * length].reshape(-1, length)
    ]
    k_range, statistic, feature = {
        "cepstra": (CONFIG.mapping.k_range, centroid, cepstra),
        "scalogram": (CONFIG.denoising.k_range, entropy, picture),
    }[kind]
    timed = [windows[place] for place in np.linspace(0, len(windows) - 1, TIMED_WINDOWS).astype(int)]
    sweeps = [seconds(sweep, window - window.mean(), k_range, statistic) for window in timed]
    feature(sweeps[0][1], rate)
    return {
        "sweep": np.mean([cost for cost, _ in sweeps]) * len(windows),
        "features": np.mean([seconds(feature, modes, rate)[0] for _, modes in sweeps]) * len(windows),
        "training": stock_fit(kind) * float(row["train_windows"]) * int(row["folds"]),
    }


if __name__ == "__main__":
    os.environ |= ENVIRONMENT | {"SSQ_PARALLEL": "0"}
    manifest, cores = Path(sys.argv[1]).resolve(), len(os.sched_getaffinity(0))
    recordings = [ed.read(entry.path, entry.channel, entry.sample_rate) for entry in read_manifest(manifest)]
    print("| Pipeline | Stage | Ours, s | Script, s | Ratio |\n|---|---|--:|--:|--:|")
    for pipeline, kind in (("vmmfcc/lstm", "cepstra"), ("vmd-cwt/cnn-svm", "scalogram")):
        project = OUT / f"whole_{kind}"
        shutil.rmtree(project, ignore_errors=True)
        cost = run_project(project, {"recordings": str(manifest), "pipelines": [pipeline]}, COMPARISON)
        (row,) = comparison(project)
        theirs = baseline(kind, recordings, row)
        ours = [float(row["sweep_s"]), float(row["extract_s"]), float(row["train_s"]) * int(row["folds"])]
        stages = [
            (f"{stage}, processor time", a, b) for (stage, b), a in zip(theirs.items(), ours, strict=True)
        ]
        for stage, a, b in [
            *stages,
            (f"whole, wall time on {cores} cores", cost.wall_s, sum(theirs.values()) / cores),
        ]:
            print(f"| `{pipeline}` | {stage} | {a:,.1f} | {b:,.1f} | **{b / a:,.1f}x** |", flush=True)
