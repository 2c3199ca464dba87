"""The one path from a take to a classifier's input, for training, evaluation and diagnosis."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from enginediag.arrays import Columns, Indices
from enginediag.features.base import Decision, Feature, Learned
from enginediag.features.catalog import FEATURES
from enginediag.features.orders.features import running_speed
from enginediag.settings.project import Config
from enginediag.settings.subset import config_of, pick
from enginediag.signals.take import Take
from enginediag.signals.windows import Batch, Spans


@dataclass(frozen=True)
class Recipe:
    """A feature with its settings and all that was learned for it. Every field is plain JSON."""

    name: str
    window_s: float
    settings: dict[str, Any]
    choice: Learned | None = None
    selection: Learned | None = None

    @classmethod
    def of(cls, name: str, config: Config, choice: Learned | None = None) -> "Recipe":
        feature = FEATURES[name]
        settings = pick(
            config, [f"{feature.section}.window_s", *feature.needs.extract, *feature.needs.select]
        )
        return cls(name, feature.window_s(config), settings, choice)

    @property
    def stored(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def feature(self) -> Feature:
        return FEATURES[self.name]

    @cached_property
    def config(self) -> Config:
        section = self.feature.section
        return config_of(
            self.settings | {section: self.settings.get(section, {}) | {"window_s": self.window_s}}
        )

    def cut(self, take: Take, sensor: str) -> Spans:
        return self.feature.cut(take.signals[sensor].outline, self.config)

    def batches(self, take: Take, sensor: str, spans: Spans | None = None) -> Iterator[Batch]:
        spans = spans or self.cut(take, sensor)
        speed = None
        if self.feature.uses_speed:
            speed = self.feature.followed(running_speed(take, sensor, self.config.machine), take, self.config)
        return (Batch(take.signals[sensor], part, speed) for part in spans.in_batches())

    def extract(self, batch: Batch) -> Columns:
        return self.feature.extract(batch, self.config, self.choice)

    def select(self, extracted: Columns, states: Indices) -> tuple["Recipe", Decision]:
        """The recipe with its selection, learned from training windows, and the reasons for it."""
        decision = self.feature.select(extracted, states, self.config)
        return replace(self, selection=decision.learned), decision

    def finish(self, extracted: Columns) -> NDArray[Any]:
        return self.feature.finish(extracted, self.selection)

    def names(self, sample_rate: float) -> list[str]:
        return self.feature.names(self.config, self.selection, sample_rate)

    def __call__(self, batch: Batch) -> NDArray[Any]:
        return self.finish(self.extract(batch))

    def transform(self, take: Take, sensor: str, spans: Spans | None = None) -> NDArray[Any]:
        return np.concatenate([self(batch) for batch in self.batches(take, sensor, spans)])
