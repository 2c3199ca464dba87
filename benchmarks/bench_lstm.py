"""The LSTM against stock Keras on the same network, and the SVM against scikit-learn's grid search."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from timing import Case, print_table

from enginediag.models.backend import ENVIRONMENT, keep_keras_loaded
from enginediag.models.base import TrainingSet
from enginediag.models.heads.svm import Svm
from enginediag.models.sequence.classifiers import Lstm
from enginediag.settings.models import LstmSettings, SvmSettings

os.environ |= ENVIRONMENT  # stock Keras gets the one thread that our fits get
STATES = 5


def random_cepstra(windows: int) -> TrainingSet:
    rng = np.random.default_rng(0)
    states, takes = np.arange(windows) * STATES // windows, np.arange(windows) * 3 * STATES // windows
    x = rng.normal(size=(windows, 32, 17)) + 0.2 * rng.normal(size=(STATES, 1, 17))[states]
    return TrainingSet(x.astype(np.float32), states, takes, takes, np.zeros_like(takes))


def stock_fit(training: TrainingSet, settings: LstmSettings) -> Any:
    import keras

    from enginediag.models.sequence.architectures import untrained

    model = untrained("lstm", training.x, STATES, settings)
    model.compile(keras.optimizers.Adam(settings.learning_rate), "sparse_categorical_crossentropy")
    model.fit(training.x, training.states, batch_size=settings.batch_size, epochs=settings.epochs, verbose=0)
    return model


def grid_search(training: TrainingSet, settings: SvmSettings) -> None:
    from sklearn.model_selection import GridSearchCV, StratifiedGroupKFold
    from sklearn.svm import SVC

    x = training.x.reshape(len(training.x), -1)
    grid = {"C": settings.c, "gamma": np.array(settings.gamma) / x.shape[1]}
    search = GridSearchCV(SVC(), grid, cv=StratifiedGroupKFold(settings.folds))
    search.fit(x, training.states, groups=training.groups)


def cases(quick: bool) -> Iterator[Case]:
    """Neither side is charged for importing TensorFlow."""
    model = stock_fit(random_cepstra(32), LstmSettings(epochs=1))
    for windows, epochs in [(101, 5)] if quick else [(101, 35), (500, 5), (5003, 1)]:
        training, settings = random_cepstra(windows), LstmSettings(epochs=epochs)
        ours, stock = partial(Lstm.fit, training, settings, 0), partial(stock_fit, training, settings)
        with keep_keras_loaded():
            yield Case("LSTM fit", f"{windows} windows x {epochs} epochs", ours, {"Keras fit": stock})

    training = random_cepstra(120)
    with TemporaryDirectory() as folder:
        model.save(Path(folder, "lstm.keras"))
        lstm = Lstm.load(Path(folder))
    stock = partial(model.predict, training.x, verbose=0)
    stock()
    yield Case("LSTM prediction", "120 windows", partial(lstm.probabilities, training.x), {"Keras": stock})

    for windows in [101] if quick else [101, 500, 1009]:
        training = random_cepstra(windows)
        ours, stock = (
            partial(Svm.fit, training, SvmSettings(), 0),
            partial(grid_search, training, SvmSettings()),
        )
        yield Case("SVM search and fit", f"{windows} windows", ours, {"GridSearchCV": stock})


if __name__ == "__main__":
    print_table(cases(quick=False))
