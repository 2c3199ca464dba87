"""Tells how far a recording lies from each state that was trained on. Above 1 is beyond the limit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol, Self

import numpy as np

from enginediag.arrays import Floats, Indices, Mask, Singles
from enginediag.errors import InputError
from enginediag.features.spectrum import band_edges
from enginediag.features.vitals import LEVEL, RPM, has_cycles, without_speed
from enginediag.models.arrays import StoredAsArrays
from enginediag.models.checks.closeness import MOST, Closeness, Example, thinned
from enginediag.models.checks.machine import SameMachine
from enginediag.models.checks.patterns import knocks, mean_row

_MOST_EXAMPLES = 256
_FEWEST_OF_A_STATE = 48
_SAME_SPEED = 0.05


class Judge(Protocol):
    """What a verdict asks of a detector of any format version."""

    @property
    def edges_hz(self) -> Floats: ...

    @property
    def follows_speed(self) -> bool: ...

    @property
    def knocks(self) -> bool: ...

    @property
    def quietest_db(self) -> float: ...

    @property
    def rpm_range(self) -> Floats: ...

    def novelty(self, rows: Floats, windows: Floats, states: int) -> Floats:
        """(2, rows, states), for rows of `vitals` that each average so many windows.

        The first is strict: against what the state's own takes show. The second decides, and allows a
        fault much more.
        """

    def compare(self, row: Floats, windows: int, state: int) -> tuple[Floats, dict[str, float]]:
        """The row of `vitals` that this one should resemble, and each check's distance from it."""

    def save(self, folder: Path) -> None: ...


@dataclass(frozen=True)
class Detector(StoredAsArrays):
    states: dict[str, Closeness]  # by number. A fold may lack some
    healthy: Mask  # of all the project's states
    machine: SameMachine
    follows_speed: bool
    edges_hz: Floats

    @classmethod
    def fit(
        cls,
        takes: Sequence[Example],
        states: Indices,
        healthy: Mask,
        sample_rate: float,
        *,
        speed_is_stated: bool,
    ) -> Self:
        quota = max(_MOST_EXAMPLES // len(healthy), _FEWEST_OF_A_STATE)
        chosen = {
            state: _covering([takes[at] for at in np.flatnonzero(states == state).tolist()], quota)
            for state in np.unique(states)
        }
        chosen = {state: own for state, own in chosen.items() if sum(len(take.rows) for take in own) > 1}
        if not chosen:
            raise InputError(
                "No state has a second window to set the novelty limits by. Record longer takes."
            )
        everything = [take for own in chosen.values() for take in own]
        usual = [take for state, own in chosen.items() if healthy[state] for take in own] or everything
        follows_speed = speed_is_stated or _is_true_speed(usual, everything)
        if not follows_speed:
            chosen = {state: [_without_speed(take) for take in own] for state, own in chosen.items()}
        fitted = {str(state): Closeness.fit(own, len(healthy) == 1) for state, own in chosen.items()}
        return cls(fitted, healthy, SameMachine.fit(everything), follows_speed, band_edges(sample_rate))

    @property
    def knocks(self) -> bool:
        """Whether the healthy machine has an engine's clear cycle."""
        usual = [
            own for state, own in self.states.items() if self.healthy[int(state)]
        ] or self.states.values()
        return all(own.knocks for own in usual)

    @property
    def quietest_db(self) -> float:
        return float(self._trained(LEVEL).min())

    @property
    def rpm_range(self) -> Floats:
        return np.array([np.fmin.reduce(self._trained(RPM)), np.fmax.reduce(self._trained(RPM))])

    def novelty(self, rows: Floats, windows: Floats, states: int) -> Floats:
        """A state that the detector knows nothing of is as near as the machine itself."""
        rows = rows if self.follows_speed else without_speed(rows)
        tones = self.machine.lost_tones(rows, windows)
        machine = np.maximum(tones, self.machine.other_resonances(rows, windows))
        strict, allowed = np.tile(machine[:, None], (2, 1, states))
        for name, closeness in self.states.items():
            state = int(name)
            # A fault's wider limit allows for an echo as it is.
            found = closeness.distances(rows, windows, allow_echo=self.healthy[state])
            if self.healthy[state]:
                strict[:, state], allowed[:, state] = np.maximum(
                    [found.strict.max(axis=1), found.deciding], tones
                )
            else:  # a fault may grow louder and remain the same fault
                strict[:, state], allowed[:, state] = (
                    found.strict[:, :-1].max(axis=1),
                    np.maximum(found.loose, machine),
                )
        return np.array([strict, allowed])

    def compare(self, row: Floats, windows: int, state: int) -> tuple[Floats, dict[str, float]]:
        rows = row[None] if self.follows_speed else without_speed(row[None])
        closeness = self.states.get(str(state)) or next(iter(self.states.values()))
        found = closeness.distances(rows, np.array([windows]), allow_echo=self.healthy[state])
        return found.expected[0], {
            check.name: own for check, own in zip(closeness.checks, found.strict[0], strict=False)
        }

    def _trained(self, column: int) -> Singles:
        return np.concatenate([closeness.examples[:, column] for closeness in self.states.values()])


def _covering(takes: list[Example], quota: int) -> list[Example]:
    """So many takes, from all conditions and groups, and all of those with copies."""
    copied = [take for take in takes if take.copies is not None][:quota]
    others = sorted(
        (take for take in takes if take.copies is None), key=lambda take: (take.condition, take.group)
    )
    return copied + [others[place] for place in thinned(len(others), quota - len(copied))]


def _without_speed(take: Example) -> Example:
    originals, copies = (
        rows if rows is None else without_speed(rows) for rows in (take.originals, take.copies)
    )
    return replace(take, rows=without_speed(take.rows), originals=originals, copies=copies)


def _is_true_speed(usual: Sequence[Example], everything: Sequence[Example]) -> bool:
    """Tracked with no hint, an engine gives its speed, and a plain machine the clearest of its rates.

    An engine's cycles repeat more than they differ. Failing that, takes of one condition must agree.
    """
    means = np.array([mean_row(take.rows) for take in usual])
    if has_cycles(means).mean() < MOST:
        return False
    speeds = np.log([mean_row(take.rows)[RPM] for take in everything])
    conditions = np.array([take.condition for take in everything])
    shared = [speeds[conditions == condition] for condition in np.flatnonzero(np.bincount(conditions) > 1)]
    agree = [np.abs(own - np.median(np.nan_to_num(own))) < _SAME_SPEED for own in shared]
    return bool(knocks(means).mean() >= MOST or not agree or np.concatenate(agree).mean() >= MOST)
