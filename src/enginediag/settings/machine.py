"""What kind of machine was recorded, and where its speed comes from. The root config.yaml explains each."""

from dataclasses import dataclass
from typing import Annotated, Literal

from annotated_types import Ge, Le

Cylinder = Annotated[int, Ge(1), Le(24)]


@dataclass(frozen=True)
class MachineSettings:
    strokes: Literal[2, 4] | None = None
    cylinders: Cylinder | None = None
    firing_order: tuple[Cylinder, ...] | None = None


@dataclass(frozen=True)
class SpeedSettings:
    tacho: str | None = None
    pulses_per_rev: Annotated[int, Ge(1), Le(100_000)] | None = None
    reference: str | None = None
    channel: str | None = None
