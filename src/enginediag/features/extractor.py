"""Any feature as a scikit-learn transformer."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from enginediag.arrays import Columns
from enginediag.checks import as_number, as_signal
from enginediag.errors import InputError
from enginediag.features import steps
from enginediag.features.catalog import FEATURES, check_features, parts_of
from enginediag.features.recipe import Recipe
from enginediag.grouping import numbered
from enginediag.io.recording import Recording
from enginediag.settings.parsing import parse_settings
from enginediag.signals.take import ONLY_SENSOR, Signal, Take


class FeatureExtractor(TransformerMixin, BaseEstimator):
    """(windows, samples) to named flat features. `fit` makes the choices that a training fold makes.

    `settings` holds sections of config.yaml. The windows' own length stands for `window_s`.

    >>> windows = np.random.default_rng(0).normal(size=(4, 4000))
    >>> extractor = FeatureExtractor("mfcc", sample_rate=8000, settings={"cepstra": {"filters": 10}})
    >>> extractor.fit_transform(windows).shape, extractor.get_feature_names_out()[11]
    ((4, 320), 'frame2_c1')
    """

    def __init__(
        self,
        features: str = "spectrum",
        *,
        sample_rate: float,
        rpm: float | None = None,
        settings: dict[str, Any] | None = None,
    ) -> None:
        self.features, self.sample_rate, self.rpm, self.settings = features, sample_rate, rpm, settings

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        self._fit(X, y)
        return self

    def fit_transform(self, X: ArrayLike, y: ArrayLike | None = None) -> NDArray[Any]:
        return self._finish(self._fit(X, y))

    def transform(self, X: ArrayLike) -> NDArray[Any]:
        check_is_fitted(self)
        takes = self._takes(X)
        if (length := np.shape(X)[1]) != self.n_features_in_:
            raise InputError(f"The windows have {length} samples. It was fitted on {self.n_features_in_}.")
        return self._finish([self._extract(recipe, takes) for recipe in self.recipes_])

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[np.object_]:
        check_is_fitted(self)
        return np.array([name for recipe in self.recipes_ for name in recipe.names(self.sample_rate)], object)

    def _takes(self, X: ArrayLike) -> list[Take]:
        windows, rate = as_signal(X), as_number("sample_rate", self.sample_rate, 1e-9)
        if windows.ndim != 2 or not len(windows):
            raise InputError(f"The windows have shape {windows.shape}. Pass one or more, one a row.")
        rpm = None if self.rpm is None else as_number("rpm", self.rpm, 1)
        signals = (Signal.of(Recording(window, rate)).with_silence_kept() for window in windows)
        return [Take({ONLY_SENSOR: signal}, nominal_rpm=rpm) for signal in signals]

    def _fit(self, X: ArrayLike, y: ArrayLike | None) -> list[Columns]:
        check_features(self.features)
        takes, parts = self._takes(X), parts_of(self.features)
        labels = np.zeros(len(takes)) if y is None else np.asarray(y)
        if labels.shape != (len(takes),):
            raise InputError(
                f"y has shape {labels.shape}. Pass one label for each of the {len(takes)} windows."
            )
        states, length = numbered(labels), np.shape(X)[1]
        window = {FEATURES[parts[0]].section: {"window_s": length / self.sample_rate}}
        config = parse_settings(self.settings or {}, window)
        recipes, extracted = [], []
        for name in parts:
            FEATURES[name].check(config, self.sample_rate)
            choice = None
            if FEATURES[name].needs.choose:
                swept = steps.joined(
                    b for take in takes for b in steps.sweep(name, config, take, ONLY_SENSOR)
                )
                choice = steps.choose(name, config, swept, states).learned
            recipe = Recipe.of(name, config, choice)
            extracted.append(self._extract(recipe, takes))
            recipes.append(recipe.select(extracted[-1], states)[0])
        self.recipes_, self.n_features_in_ = recipes, length
        return extracted

    @staticmethod
    def _extract(recipe: Recipe, takes: list[Take]) -> Columns:
        return steps.joined(recipe.extract(b) for take in takes for b in recipe.batches(take, ONLY_SENSOR))

    def _finish(self, extracted: list[Columns]) -> NDArray[Any]:
        parts = [recipe.finish(columns) for recipe, columns in zip(self.recipes_, extracted, strict=True)]
        return np.hstack([part.reshape(len(part), -1) for part in parts])
