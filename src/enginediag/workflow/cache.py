"""How signals and tables of windows lie in a shard, and reading them back one at a time."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np

from enginediag.arrays import Columns
from enginediag.io.json_files import read_json, write_json
from enginediag.settings.project import Config
from enginediag.signals.sources import measured_speed
from enginediag.signals.take import Outline, Signal, Take

T = TypeVar("T")
FILES_A_SIGNAL = 3
_MAPPED_BYTES = 1 << 20  # larger files are not read until used


class OnDemand(Sequence[T], Generic[T]):
    """Loads an item each time that it is asked for, so that memory holds one."""

    def __init__(self, load: Callable[[Any], T], places: Sequence[Any]) -> None:
        self._load, self._places = load, places

    def __len__(self) -> int:
        return len(self._places)

    def __getitem__(self, index: Any) -> Any:
        return self._load(self._places[index])


def _array(stem: str) -> Any:
    path = Path(f"{stem}.npy")
    return np.load(path, mmap_mode="r" if path.stat().st_size > _MAPPED_BYTES else None)


def save_signal(stem: Path, signal: Signal, notes: dict[str, Any]) -> None:
    """An unreadable signal gets only its notes, so it does not count as finished, and is tried again."""
    plain = {name: note for name, note in notes.items() if name != "signature"}
    write_json(Path(f"{stem}.json"), {"outline": signal.outline, "notes": plain})
    if "error" not in notes:
        np.save(f"{stem}.npy", signal.samples)
        signature = {name: values[None] for name, values in notes.get("signature", {}).items()}
        save_table(Path(f"{stem}.signature"), [{"number": np.zeros(1, int), **signature}], count=1)


def load_notes(stem: str) -> tuple[Outline, dict[str, Any]]:
    stored = read_json(f"{stem}.json")
    return Outline(**stored["outline"]), stored["notes"]


def load_ingested(
    stems: Mapping[str, Sequence[str]], *, signatures: bool = False
) -> dict[str, list[tuple[Outline, dict[str, Any]]]]:
    ingested = {sensor: [*map(load_notes, own)] for sensor, own in stems.items()}
    for sensor, own in stems.items() if signatures else ():
        for stem, (_, notes) in zip(own, ingested[sensor], strict=True):
            table = {} if "error" in notes else load_table(f"{stem}.signature")
            notes["signature"] = {name: values[0] for name, values in table.items() if name != "number"}
    return ingested


def load_signal(stem: str) -> Signal:
    return Signal(np.asarray(_array(stem)), load_notes(stem)[0])


@dataclass(frozen=True)
class StoredTake:
    signals: dict[str, str]
    speed_signals: list[str]
    config: Config
    nominal_rpm: float | None

    @property
    def stems(self) -> list[str]:
        return [*self.signals.values(), *self.speed_signals]

    def load(self) -> Take:
        signals = {sensor: load_signal(stem) for sensor, stem in self.signals.items()}
        return Take(
            signals, measured_speed([*map(load_signal, self.speed_signals)], self.config), self.nominal_rpm
        )


def save_table(stem: Path, batches: Iterable[Columns], count: int) -> None:
    """One record a window, written a batch at a time."""
    with Path(f"{stem}.npy").open("wb") as file:
        for columns in batches:
            kind = np.dtype([(name, values.dtype, values.shape[1:]) for name, values in columns.items()])
            if not file.tell():
                header = {"descr": kind.descr, "fortran_order": False, "shape": (count,)}
                np.lib.format.write_array_header_2_0(file, header)
            records = np.empty(len(columns["number"]), kind)
            for name, values in columns.items():
                records[name] = values
            file.write(records.data)


def load_table(stem: str) -> Columns:
    records = np.asarray(_array(stem))
    return {name: records[name] for name in records.dtype.names or ()}


def tables(stems: Sequence[str]) -> Sequence[Columns]:
    return OnDemand(load_table, stems)
