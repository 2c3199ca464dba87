"""Milliseconds a picture to train and run the CNN, against stock Keras with oneDNN off and on.

Each contender gets its own process and one thread, since TensorFlow reads its switches once.
"""

import json
import os
import subprocess
import sys

import numpy as np
from scipy.ndimage import gaussian_filter
from timing import best_seconds

from enginediag.models.backend import ENVIRONMENT
from enginediag.models.base import TrainingSet
from enginediag.models.cnn.classifier import Cnn
from enginediag.models.cnn.weights import Weights
from enginediag.models.cnn_pictures import JET, SIDE
from enginediag.settings.models import CnnSettings

PICTURES, STATES = 60, 6
CONTENDERS = {"Ours": None, "Keras, oneDNN off": "0", "Keras, oneDNN on": "1"}


def simulated_pictures() -> TrainingSet:
    """Smoothed noise over the whole range of intensities."""
    noise = gaussian_filter(np.random.default_rng(0).normal(size=(PICTURES, SIDE, SIDE)), (0, 4, 1.5))
    states = np.arange(PICTURES) % STATES
    pictures = np.clip(128 + 50 * noise / noise.std(), 0, 255).astype(np.uint8)
    return TrainingSet(pictures, states, states, states, states)


def time_ours(data: TrainingSet) -> list[float]:
    """A whole fit, with its preparation and its settling of batch norm, spread over its epochs."""
    cnn = Cnn.fit(data, CnnSettings(epochs=1), seed=0)
    fit = best_seconds(lambda: Cnn.fit(data, CnnSettings(), seed=0))
    return [fit / CnnSettings.epochs, best_seconds(lambda: cnn.probabilities(data.x))]


def time_keras(data: TrainingSet) -> list[float]:
    """The best epoch of bare steps on pictures already coloured, which favours Keras."""
    import keras

    from enginediag.models.cnn.export import keras_twin

    model = keras_twin(Weights.initial(STATES, np.random.default_rng(0)), CnnSettings.dropout)
    model.compile(keras.optimizers.Adam(CnnSettings.learning_rate), "sparse_categorical_crossentropy")
    count = PICTURES // CnnSettings.batch_size
    batches = list(zip(np.split(JET[data.x], count), np.split(data.states, count), strict=True))
    passes = (
        lambda: [model.train_on_batch(x, states) for x, states in batches],
        lambda: [model.predict_on_batch(x) for x, _ in batches],
    )
    return [min(best_seconds(call) for _ in range(3)) for call in passes]


def milliseconds_a_picture(one_dnn: str | None) -> np.ndarray:
    switches = {"OMP_NUM_THREADS": "1", "TF_ENABLE_ONEDNN_OPTS": one_dnn or "0"}
    command = [sys.executable, __file__, "ours" if one_dnn is None else "keras"]
    printed = subprocess.check_output(command, env=os.environ | ENVIRONMENT | switches, text=True)
    return np.array(json.loads(printed.splitlines()[-1])) * 1e3 / PICTURES


def main() -> None:
    times = {name: milliseconds_a_picture(one_dnn) for name, one_dnn in CONTENDERS.items()}
    print(
        "| CNN | Training, ms a picture (times ours) | Prediction, ms a picture (times ours) |\n|---|--:|--:|"
    )
    for name, pair in times.items():
        cells = (f"{time:.2f} ({time / ours:.1f}x)" for time, ours in zip(pair, times["Ours"], strict=True))
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        print(json.dumps({"ours": time_ours, "keras": time_keras}[sys.argv[1]](simulated_pictures())))
    else:
        main()
