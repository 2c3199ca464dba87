"""All that a model has learned, sensor by sensor."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from enginediag.arrays import Columns, Floats
from enginediag.models.detector import Judge
from enginediag.pipeline.fusion import fuse
from enginediag.pipeline.pipeline import Pipeline
from enginediag.settings.project import Config
from enginediag.settings.subset import config_of


@dataclass(frozen=True)
class Say:
    """How much a sensor counts among the sensors, and each part of its features among the parts."""

    weight: float
    parts: list[float]


def fuse_sensors(probabilities: Mapping[str, Sequence[Floats]], says: Mapping[str, Say]) -> Floats:
    """From each sensor's probabilities, one array a part. Any of the sensors may be left out."""
    by_sensor = [fuse(parts, np.array(says[sensor].parts)) for sensor, parts in probabilities.items()]
    return fuse(by_sensor, np.array([says[sensor].weight for sensor in probabilities]))


@dataclass(frozen=True)
class Mounting:
    """How a sensor was recorded in training."""

    channel: str | None
    sample_rate: float  # at which it is analysed
    lowest_rate: float  # below which it lacks frequencies that were trained on
    unit: str
    least_rms: float = 0.0


@dataclass(frozen=True)
class TrainedSensor:
    mounting: Mounting
    detector: Judge
    say: Say
    parts: list[Pipeline]  # none where there is only one state


@dataclass(frozen=True)
class Trained:
    card: dict[str, Any]  # the states, the validation and the calibration, as model.json has them
    sensors: dict[str, TrainedSensor]
    memory: Columns  # by which it knows its training recordings again

    @property
    def config(self) -> Config:
        """Holds the machine and the source of its speed."""
        return config_of(self.card["settings"])
