"""What is trained and scored: a trial, and the members whose answers it fuses."""

from dataclasses import dataclass, field, replace
from typing import Any

from enginediag.features.catalog import FEATURES, parts_of
from enginediag.models.catalog import CLASSIFIERS, STURDY, member_classifier
from enginediag.settings.project import Config
from enginediag.signals.take import ONLY_SENSOR


def sensors_of(config: Config) -> list[str]:
    return list(config.sensors or [ONLY_SENSOR])


@dataclass(frozen=True)
class Member:
    """One classifier on one feature of one sensor."""

    sensor: str
    features: str
    classifier: str
    config: Config
    repeat: int = 0

    @property
    def learns_from_copies(self) -> bool:
        return self.classifier in (STURDY, "novelty")

    @property
    def base(self) -> "Member | None":
        """The network that a head learns from."""
        name = CLASSIFIERS[self.classifier].base
        return replace(self, classifier=name) if name else None


@dataclass(frozen=True)
class Trial:
    """One row of the comparison or of a study."""

    pipeline: str
    config: Config
    columns: dict[str, Any] = field(default_factory=dict)  # what sets the row apart, besides its pipeline
    repeats: int = 1
    snr_db: float | None = None
    repeat: int = 0  # which of the repeats this is

    @property
    def features(self) -> str:
        return self.pipeline.split("/")[0]

    @property
    def members(self) -> list[Member]:
        """By sensor, then by part."""
        classifier = member_classifier(self.pipeline)
        return [
            Member(sensor, part, classifier, self.config, self.repeat)
            for sensor in sensors_of(self.config)
            for part in parts_of(self.features)
        ]

    @property
    def detectors(self) -> list[Member]:
        return [Member(sensor, "vitals", "novelty", self.config) for sensor in sensors_of(self.config)]

    @property
    def stand_in(self) -> "Trial | None":
        """The trial whose cross-validation inside each fold weighs the members, if there are several.

        That takes many fits, which only a linear model on flat features can afford.
        """
        if len(self.members) == 1:
            return None
        is_flat = FEATURES[self.members[0].features].shape == "flat"
        return Trial(f"{self.features if is_flat else 'spectrum'}/linear", self.config)

    def each_repeat(self) -> list["Trial"]:
        return [replace(self, repeat=repeat) for repeat in range(self.repeats)]
