"""How close recordings lie to the training takes of one state, by every check."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from enginediag.arrays import Floats, Indices, Singles
from enginediag.features.vitals import LEVEL, RPM, WIDTH, has_cycles
from enginediag.grouping import numbered
from enginediag.models.checks.catalog import CHECKS, Check, checks_for
from enginediag.models.checks.expectation import Expectation, Expected
from enginediag.models.checks.limits import Limit, Variation, highest
from enginediag.models.checks.patterns import knocks, mean_row, turned, turned_alike
from enginediag.models.checks.room import with_echo

MOST = 0.9
_FOLDS = 10
_MOST_WINDOWS = 256
_MOST_COPIED_TAKES = 16
_FEW_TAKES = 0.5  # over their count, as a share of a limit: the worst of a few takes is soon exceeded
_OVERALL_LIMIT = 1.08
_ALONE = 1.25  # widens the broad checks
_OVERALL_MARGIN = 1.1
_LOOSE = 1.6
_LOUDER_DB = 3.5  # half as much again in RMS
_FASTER = 1.03
_NEAREST_GAIN = 0.1  # in log squared error, which the nearest take must gain on interpolation to be used


@dataclass(frozen=True)
class Example:
    """One training take. `copies` is (disturbances, windows, values), of the windows in `originals`."""

    rows: Singles
    group: int  # takes that show nothing about each other when held out
    run: int
    condition: int
    originals: Singles | None = None
    copies: Singles | None = None


class Distances(NamedTuple):
    """As multiples of their limits, one row a recording."""

    strict: Floats  # a column for each check, then for all of them together, then for the level
    deciding: Floats  # the worst of those that a healthy verdict must meet
    loose: Floats  # the worst check, allowing for disturbances and for a worse case of the same fault
    expected: Floats


@dataclass(frozen=True)
class Closeness:
    examples: Singles
    by_speed: bool
    limits: dict[str, Limit]
    overall_limit: float
    louder_db: float  # than expected
    loudest_db: float  # at any trained speed
    swing_db: float  # of a window above its take

    @classmethod
    def fit(cls, takes: Sequence[Example], is_alone: bool) -> Self:
        """A state that `is_alone` has no fault to be mistaken for, and each of its alarms stops a test."""
        means = turned_alike(np.array([mean_row(take.rows) for take in takes]))
        has_speed, cycling, knocking = (
            bool(found.mean() >= MOST)
            for found in (np.isfinite(means[:, RPM]), has_cycles(means), knocks(means))
        )
        partitions = _partitions(takes, has_speed)
        by_speed, (held_out, expected) = _better_expectation(means, partitions, has_speed)
        windows, copies = _window_pairs(takes, means), _copy_pairs(takes, means)
        take_windows = float(np.median([len(take.rows) for take in takes]))
        variation = Variation(held_out, expected, windows, copies, len(takes), take_windows)

        # Without a speed nothing tells a recording at a trained speed from one beyond them.
        caution = 1 + _FEW_TAKES * (1 if by_speed and has_speed else 2) / len(np.unique(partitions[0]))
        broadly = caution * (_ALONE if is_alone else 1)
        checks = checks_for(cycling, knocking)
        fitted = [Limit.fit(check, variation, broadly if check.is_broad else caution) for check in checks]
        overall = _overall(checks, [distances for _, distances in fitted])

        missed_db = np.abs(held_out[:, LEVEL] - expected.rows[:, LEVEL])
        return cls(
            examples=means.astype(np.float32),
            by_speed=bool(by_speed),
            limits={check.name: limit for check, (limit, _) in zip(checks, fitted, strict=True)},
            overall_limit=max(
                _OVERALL_LIMIT * broadly,
                _OVERALL_MARGIN * highest(overall),
            ),
            louder_db=_LOUDER_DB + highest(missed_db),
            loudest_db=_loudest_db(means[:, LEVEL], np.array([take.condition for take in takes])),
            swing_db=max(highest(windows[0][:, LEVEL] - windows[1][:, LEVEL]), 0),
        )

    @property
    def checks(self) -> list[Check]:
        return [check for check in CHECKS if check.name in self.limits]

    @cached_property
    def knocks(self) -> bool:
        return bool(knocks(self.examples).mean() >= MOST)

    @cached_property
    def _expectation(self) -> Expectation:
        # Version 2 has neither the columns of the blows nor their check.
        examples = np.pad(self.examples, ((0, 0), (0, WIDTH - self.examples.shape[1])))
        return Expectation(examples.astype(np.float64), self.by_speed)

    def distances(self, rows: Floats, windows: Floats, allow_echo: bool) -> Distances:
        """Each row is the mean of so many `windows`."""
        expected = self._expectation(rows)
        if allow_echo:
            expected = expected._replace(rows=with_echo(expected.rows, rows))
        aligned = turned(rows, expected.rows)
        # An engine without its cycle is not as it was. A faint shaft may just not have been found.
        untracked = ~has_cycles(rows) & (not self.knocks)
        typical, strict, loose = [], [], []
        for check in self.checks:
            own = self.limits[check.name]
            distance = check.distance(own.metric(check.values(aligned) - check.values(expected.rows)))
            scatter = own.scatter(expected, windows)
            distance = np.where(untracked & check.needs_cycles, scatter, distance)
            typical.append(distance / scatter)
            strict.append(typical[-1] / own.limit)
            # A fault that sets in jolts the speed, and the cycle is lost for a window or two.
            counts = (windows > 1) | (not check.needs_cycles)
            loose.append(counts * distance / (_LOOSE * np.hypot(own.limit * scatter, own.disturbed)))

        allowed_db = expected.rows[:, LEVEL] + self.louder_db
        is_faster = rows[:, RPM] > _FASTER * np.fmax.reduce(self.examples[:, RPM])
        allowed_db = np.where(is_faster, allowed_db, np.minimum(allowed_db, self.loudest_db))
        level = 10 ** ((rows[:, LEVEL] - allowed_db - self.swing_db / windows) / 20)
        overall = _overall(self.checks, typical) / self.overall_limit
        # Beside clear blows, a little change in everything is more often the day's noise than a fault.
        has_blows = self.knocks and "blows" in self.limits
        deciding = np.max([*strict, level] if has_blows else [*strict, overall, level], axis=0)
        return Distances(
            np.column_stack([*strict, overall, level]), deciding, np.max(loose, axis=0), expected.rows
        )


def _overall(checks: Sequence[Check], distances: Sequence[Floats]) -> Floats:
    """A fault may show a little in every check and beyond the limit in none."""
    broad = [own for check, own in zip(checks, distances, strict=True) if check.is_broad]
    return np.prod(broad, axis=0) ** (1 / len(broad))


def _loudest_db(levels: Floats, conditions: Indices) -> float:
    """Well above nine takes in ten, and above every condition's usual level."""
    usual = np.array([np.median(levels[conditions == condition]) for condition in conditions])
    loudest = max(np.quantile(levels, 0.9), usual.max()) + _LOUDER_DB
    # That margin means nothing for a machine whose takes in one condition differ by more.
    is_erratic = np.std(levels - usual) > _LOUDER_DB
    return float(max(loudest, levels.mean() + 3 * levels.std()) if is_erratic else loudest)


def _partitions(takes: Sequence[Example], has_speed: bool) -> list[Indices]:
    """Ways of holding takes out. With a speed, some must show a gap in it and some a repeat."""
    groups, conditions, runs = (
        numbered(labels)
        for labels in zip(*((take.group, take.condition, take.run) for take in takes), strict=True)
    )

    def same(a: Indices, b: Indices) -> bool:
        return len(set(zip(a, b, strict=True))) == a.max() + 1 == b.max() + 1

    other = runs if same(groups, conditions) else conditions
    if not groups.any():
        return [runs]
    return [groups, other] if has_speed and not same(groups, other) else [groups]


def _held_out(means: Floats, partitions: list[Indices], by_speed: bool) -> tuple[Floats, Expected]:
    parts = [(means[:0], means[:0], np.zeros(0), np.zeros(0))]
    for folds in (labels % _FOLDS for labels in partitions if labels.any()):
        for held in (folds == fold for fold in np.unique(folds)):
            expected = Expectation(means[~held], by_speed)(means[held])
            parts.append((turned(means[held], expected.rows), *expected))
    rows, *columns = map(np.concatenate, zip(*parts, strict=True))
    return rows, Expected(*columns)


def _better_expectation(
    means: Floats, partitions: list[Indices], has_speed: bool
) -> tuple[bool, tuple[Floats, Expected]]:
    """The nearest take does better where the takes are of several machines or loads."""
    if len(means) < 4 or not partitions[0].any():
        return has_speed, _held_out(means, partitions, has_speed)
    options = {by_speed: _held_out(means, partitions, by_speed) for by_speed in (True, False)}
    spectral = [check.values for check in CHECKS if not check.needs_cycles]
    errors = {
        by_speed: np.mean(
            [np.log(np.mean((values(rows) - values(own.rows)) ** 2) + 1e-12) for values in spectral]
        )
        for by_speed, (rows, own) in options.items()
    }
    by_speed = bool(errors[True] <= errors[False] + _NEAREST_GAIN * has_speed)
    return by_speed, options[by_speed]


def thinned(count: int, most: int) -> Indices:
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.int64)


def _window_pairs(takes: Sequence[Example], means: Floats) -> tuple[Floats, Floats]:
    windows, centres = [means[:0]], [means[:0]]
    for take, mean in zip(takes, means, strict=True):
        if len(take.rows) > 1:
            own = take.rows[thinned(len(take.rows), max(_MOST_WINDOWS // len(takes), 2))]
            windows.append(turned(own, mean))
            centres.append(np.broadcast_to(mean, own.shape))
    return np.vstack(windows), np.vstack(centres)


def _copy_pairs(takes: Sequence[Example], means: Floats) -> tuple[Floats, Floats]:
    copied = [(take, mean) for take, mean in zip(takes, means, strict=True) if take.copies is not None]
    copies, originals = [means[[0, 0]]] * (not copied), [means[[0, 0]]] * (not copied)
    for take, mean in (copied[place] for place in thinned(len(copied), _MOST_COPIED_TAKES)):
        assert take.originals is not None and take.copies is not None
        original, *own = turned(np.array([mean_row(rows) for rows in (take.originals, *take.copies)]), mean)
        copies.append(np.array(own))
        originals.append(np.array([original] * len(own)))
    return np.vstack(copies), np.vstack(originals)
