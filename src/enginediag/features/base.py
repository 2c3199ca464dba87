"""What every feature offers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

from numpy.typing import NDArray

from enginediag.arrays import Columns, Indices
from enginediag.decompose.methods import Method
from enginediag.settings.project import Config
from enginediag.signals.speed import Speed
from enginediag.signals.take import Outline, Take
from enginediag.signals.windows import Batch, Spans, cut_by_time

Shape = Literal["flat", "sequence", "picture"]
Learned = dict[str, Any]  # plain JSON, such as {"k": 8}


@dataclass(frozen=True)
class Needs:
    """The settings that each step reads. A feature has the steps that need any, and always `extract`."""

    sweep: tuple[str, ...] = ()
    choose: tuple[str, ...] = ()
    extract: tuple[str, ...] = ()
    select: tuple[str, ...] = ()


@dataclass(frozen=True)
class Decision:
    """What a feature learned from training windows, and why."""

    learned: Learned | None = None
    table: list[dict[str, Any]] = field(default_factory=list)
    notes: dict[str, Any] = field(default_factory=dict)


class Feature(ABC):
    """Made in up to five steps. The two that learn see training windows only.

    `sweep` measures each window before anything is known. `choose` learns from that what `extract` must
    compute. `select` learns which of the extracted values to keep, and `finish` keeps them.
    """

    shape: ClassVar[Shape]
    section: ClassVar[str]  # of the config, holding the feature's `window_s`
    uses_speed: ClassVar[bool] = False
    method: Method | None = None
    seconds: float = 0.05  # that a step takes for a million samples, roughly
    needs: Needs = Needs()
    reuses_sweep: bool = False  # `extract` is handed what `sweep` stored

    def window_s(self, config: Config) -> float:
        return getattr(config, self.section).window_s

    def check(self, config: Config, sample_rate: float) -> None:  # noqa: B027
        """Refuses settings that cannot work at this rate, before anything costly runs."""

    def cut(self, outline: Outline, config: Config) -> Spans:
        return cut_by_time(outline, self.window_s(config))

    def followed(self, speed: Speed, take: Take, config: Config) -> Speed:
        """The speed that a feature which `uses_speed` is given, from the take's own."""
        return speed

    def sweep(self, batch: Batch, config: Config) -> Columns:
        return {}

    def choose(self, swept: Columns, states: Indices, config: Config) -> Decision:
        return Decision()

    @abstractmethod
    def extract(self, batch: Batch, config: Config, choice: Learned | None) -> Columns: ...

    def select(self, extracted: Columns, states: Indices, config: Config) -> Decision:
        return Decision()

    def finish(self, extracted: Columns, selection: Learned | None) -> NDArray[Any]:
        """A row a window. A row of NaN stands for a window that the feature cannot describe."""
        return extracted["features"]

    @abstractmethod
    def names(self, config: Config, selection: Learned | None, sample_rate: float) -> list[str]:
        """Of one window's values, flattened."""
