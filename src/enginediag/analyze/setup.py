"""What the user says of the machine, and of where its speed is recorded."""

from dataclasses import dataclass

from enginediag.checks import as_count, as_number
from enginediag.errors import InputError

MOST_CYLINDERS = 24


@dataclass(frozen=True)
class Setup:
    """The fields are the options of `enginediag analyze`."""

    strokes: int | None = None
    cylinders: int | None = None
    firing_order: tuple[int, ...] | None = None
    rpm: float | None = None
    tacho: str | None = None
    pulses_per_rev: float | None = None
    reference: str | None = None
    speed_channel: str | None = None

    def __post_init__(self) -> None:
        if self.strokes not in (2, 4, None):
            raise InputError(f"--strokes must be 2 or 4, not {self.strokes}.")
        if self.cylinder_count is not None:
            count = as_count("--cylinders", self.cylinder_count, 1, MOST_CYLINDERS)
            if self.firing_order and sorted(self.firing_order) != list(range(1, count + 1)):
                raise InputError(f"--firing-order must list each cylinder from 1 to {count} once.")
        if self.rpm is not None:
            as_number("--rpm", self.rpm, 1)
        if self.tacho is None:
            if self.pulses_per_rev is not None or self.reference is not None:
                raise InputError("--pulses-per-rev and --reference need --tacho. Name the tacho's channel.")
        elif self.speed_channel is not None:
            raise InputError("--tacho and --speed-channel both give the speed. Keep one.")
        elif self.pulses_per_rev is None:
            raise InputError("--tacho needs --pulses-per-rev, such as 1, or 60 for a 60-2 wheel.")
        else:
            as_number("--pulses-per-rev", self.pulses_per_rev, 0.01)

    @property
    def cylinder_count(self) -> int | None:
        return len(self.firing_order) if self.cylinders is None and self.firing_order else self.cylinders

    @property
    def engine_strokes(self) -> int | None:
        """An engine is a four-stroke unless told. None is a plain rotating machine."""
        return self.strokes or (4 if self.cylinder_count else None)

    @property
    def speed_channels(self) -> list[str]:
        return [name for name in (self.tacho, self.reference, self.speed_channel) if name is not None]

    @property
    def states_rpm(self) -> bool:
        """A signal alone shows how often it repeats, but not how many revolutions that takes."""
        return bool(self.engine_strokes or self.rpm or self.speed_channels)
