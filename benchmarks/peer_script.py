"""What each stage costs in a script on the fastest peers, in processor seconds.

The peers are fast-vmdpy (bench_vmd.py times it against vmdpy and vmdrs-py), EntropyHub, librosa, ssqueezepy
and stock Keras with oneDNN off or on, whichever is faster. The script would take most of an hour, so each
stage is timed on a sample and scaled up.
"""

import json
import os
import subprocess
import sys
import time
from functools import cache
from itertools import cycle

import numpy as np
from real_windows import spread_over

from enginediag.decompose.vmd import sweep_modes, vmd
from enginediag.features.mode_statistics import candidate_ks
from enginediag.models.backend import ENVIRONMENT
from enginediag.settings.project import Config

CONFIG = Config()
TIMED_WINDOWS = 24
TIMED_BATCHES = 5
STATES = 4


def seconds(function, *arguments):
    start = time.process_time()
    function(*arguments)
    return time.process_time() - start


def typical_seconds(function, inputs):
    """The median, which leaves out a first call that compiles."""
    return np.median([seconds(function, x) for x in inputs])


def decomposition(windows, ks):
    """The peer stops by its own rule, after 100 to 500 iterations, so a sample's time is uneven.

    Our iterations, which we count on every window, show what share of the work the sample is.
    """
    from fast_vmdpy import VMD

    def peer(x, k):
        VMD(x, CONFIG.vmd.alpha, CONFIG.vmd.tau, k, 0, 1, CONFIG.vmd.tol)

    def work(x, ks):
        return sum(len(found.modes) * int(found.n_iter) for found in sweep_modes(x, ks))

    peer(windows[0, :16], 2)  # compiles
    sample = list(zip(spread_over(windows, TIMED_WINDOWS), cycle(ks)))
    share = sum(work(x, [k]) for x, k in sample) / sum(work(x, ks) for x in windows)
    return sum(seconds(peer, x, k) for x, k in sample) / share


def centroid(mode):
    magnitudes = abs(np.fft.rfft(mode))
    return magnitudes @ np.arange(len(magnitudes)) / magnitudes.sum()


def entropy(mode):
    from EntropyHub import DispEn

    return DispEn(mode, m=CONFIG.denoising.m, c=CONFIG.denoising.c)


def cepstra(modes, rate):
    import librosa

    own = CONFIG.cepstra
    frames = {"n_fft": round(own.frame_s * rate), "hop_length": round(own.hop_s * rate), "center": False}
    mel = {"sr": rate, "n_mels": own.filters, "htk": True, **frames}
    # Modes and filters are chosen from every mode's energy, correlation and mel outputs.
    statistics = (
        (modes**2).sum(axis=1),
        np.corrcoef(modes, modes.sum(axis=0)),
        librosa.feature.melspectrogram(y=modes, power=1, **mel),
    )
    return statistics, librosa.feature.mfcc(y=librosa.effects.preemphasis(modes[:4]), n_mfcc=4, **mel)


@cache
def morse_wavelet():
    """Kept, so that ssqueezepy computes its filters once."""
    from ssqueezepy import Wavelet

    return Wavelet(("gmw", {"gamma": 3, "beta": 20, "norm": "bandpass"}))


def picture(modes, rate):
    from bench_pictures import SCALES
    from PIL import Image
    from ssqueezepy import cwt

    magnitudes = abs(cwt(modes[:3].sum(axis=0), morse_wavelet(), scales=SCALES)[0])
    return Image.fromarray(20 * np.log10(magnitudes)).resize((227, 227))


def stock_fit(kind):
    """Seconds that a window adds to a fit, once traced."""
    import keras

    from enginediag.models.cnn.export import keras_twin
    from enginediag.models.cnn.weights import Weights
    from enginediag.models.sequence.architectures import untrained

    rng, settings = np.random.default_rng(0), CONFIG.lstm if kind == "cepstra" else CONFIG.cnn
    shape = (32, 17) if kind == "cepstra" else (227, 227, 3)
    x = rng.random((TIMED_BATCHES * settings.batch_size, *shape), np.float32)
    y = np.arange(len(x)) % STATES
    if kind == "cepstra":
        model = untrained("lstm", x, STATES, settings)
    else:
        model = keras_twin(Weights.initial(STATES, rng), settings.dropout)
    model.compile(keras.optimizers.Adam(), "sparse_categorical_crossentropy")

    def fit(epochs):
        model.fit(x, y, batch_size=settings.batch_size, epochs=epochs, verbose=0)

    fit(1)
    epochs = settings.epochs if kind == "cepstra" else 2  # enough to hide what starting a fit costs
    return min(seconds(fit, epochs) for _ in range(2)) / epochs / len(x) * settings.epochs


@cache
def stock_fits(one_dnn):
    """In a process of its own, since TensorFlow reads its switches once."""
    switches = {"OMP_NUM_THREADS": "1", "TF_ENABLE_ONEDNN_OPTS": str(int(one_dnn))}
    printed = subprocess.check_output([sys.executable, __file__], env=os.environ | ENVIRONMENT | switches)
    return json.loads(printed.splitlines()[-1])


def stages(kind, windows, rate, trained_windows):
    """The peers and the seconds of the sweep, the features and the training. `kind` is a config section."""
    os.environ["SSQ_PARALLEL"] = "0"
    k_range, statistic, statistic_peer, feature, feature_peer = {
        "cepstra": (CONFIG.mapping.k_range, centroid, "NumPy", cepstra, "librosa"),
        "scalogram": (CONFIG.denoising.k_range, entropy, "EntropyHub", picture, "ssqueezepy"),
    }[kind]
    ks = candidate_ks(k_range, None)
    modes = vmd(spread_over(windows, TIMED_WINDOWS), ks[len(ks) // 2]).modes
    statistics = typical_seconds(statistic, modes[:, 0]) * sum(ks) * len(windows)
    fit, one_dnn = min((stock_fits(on)[kind], "on" if on else "off") for on in (False, True))
    return {
        "sweep": (f"fast-vmdpy, {statistic_peer}", decomposition(windows, ks) + statistics),
        "features": (feature_peer, typical_seconds(lambda x: feature(x, rate), modes) * len(windows)),
        "training": (f"Keras, oneDNN {one_dnn}", fit * trained_windows),
    }


if __name__ == "__main__":
    print(json.dumps({kind: stock_fit(kind) for kind in ("cepstra", "scalogram")}))
