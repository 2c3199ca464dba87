"""A deep belief network: restricted Boltzmann machines trained one on another, then fine-tuned together."""

import warnings
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from enginediag.models.arrays import StoredAsArrays, as_rows, mean_and_scale, sigmoid, softmax
from enginediag.models.base import TrainingSet
from enginediag.settings.models import DbnSettings

Layer = NDArray[np.float64]  # (inputs + 1, outputs), with the biases in the last row

_STEEPNESS = 3


def _pretrain(visible: NDArray[np.float64], settings: DbnSettings, seed: int) -> list[Layer]:
    """Each machine learns the units below it by persistent contrastive divergence, without labels."""
    from sklearn.neural_network import BernoulliRBM

    # The machines never shuffle, and a short last batch unbalances their update until they learn nothing.
    length = len(visible) + -len(visible) % settings.batch_size
    visible = visible[np.resize(np.random.default_rng(seed).permutation(len(visible)), length)]
    layers = []
    for units in settings.units:
        machine = BernoulliRBM(
            units,
            learning_rate=settings.pretrain_rate,
            batch_size=settings.batch_size,
            n_iter=settings.pretrain_epochs,
            random_state=seed,
        )
        visible = machine.fit_transform(visible)
        layers.append(np.vstack([machine.components_.T, machine.intercept_hidden_]))
    return layers


def _fine_tune(
    layers: list[Layer],
    visible: NDArray[np.float64],
    states: NDArray[np.int64],
    settings: DbnSettings,
    seed: int,
) -> list[Layer]:
    """Add a softmax layer and train the whole stack with Adam."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPClassifier

    network = MLPClassifier(
        settings.units,
        activation="logistic",
        batch_size=min(settings.batch_size, len(visible)),
        learning_rate_init=settings.learning_rate,
        max_iter=1,
        n_iter_no_change=settings.epochs,
        random_state=np.random.RandomState(seed),
        warm_start=True,
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        network.fit(visible, states)  # scikit-learn takes starting weights only in place of fitted ones
        for index, layer in enumerate(layers):
            network.coefs_[index], network.intercepts_[index] = layer[:-1].copy(), layer[-1].copy()
        network.set_params(max_iter=settings.epochs).fit(visible, states)
    tuned = [np.vstack(layer) for layer in zip(network.coefs_, network.intercepts_, strict=True)]
    if network.n_outputs_ == 1:  # two states get one logit, the second's
        tuned[-1] = np.pad(tuned[-1], ((0, 0), (1, 0)))
    return tuned


@dataclass(frozen=True)
class Dbn(StoredAsArrays):
    """Standardised features pass through a steep sigmoid, since the machines model units that are 0 or 1."""

    mean: NDArray[np.float64]
    scale: NDArray[np.float64]
    widths: NDArray[np.int64]  # of the input and of every layer
    parameters: NDArray[np.float64]  # the layers, flattened one after another

    @classmethod
    def fit(cls, training: TrainingSet, settings: DbnSettings, seed: int) -> Self:
        x = as_rows(training.x)
        mean, scale = mean_and_scale(x)
        scale /= _STEEPNESS
        visible = sigmoid((x - mean) / scale)
        layers = _fine_tune(_pretrain(visible, settings, seed), visible, training.states, settings, seed)
        widths = np.array([len(mean), *settings.units, training.n_states])
        return cls(mean, scale, widths, np.concatenate(layers, axis=None))

    def probabilities(self, x: NDArray[Any]) -> NDArray[np.float64]:
        logits, remaining = (as_rows(x, len(self.mean)) - self.mean) / self.scale, self.parameters
        for inputs, outputs in pairwise(self.widths):
            layer, remaining = np.split(remaining, [(inputs + 1) * outputs])
            logits = sigmoid(logits) @ layer[:-outputs].reshape(inputs, outputs) + layer[-outputs:]
        return softmax(logits)

    @property
    def parameter_count(self) -> int:
        return self.parameters.size
