"""What differs from healthy, in an engineer's terms."""

from dataclasses import dataclass

import numpy as np

from enginediag.arrays import Floats
from enginediag.features.spectrum import LEVEL_EDGES, LEVELS
from enginediag.features.vitals import BLOW_BANDS, BLOW_EDGES, BLOWS, LEVEL, PATTERN, UNEVENNESS, has_cycles
from enginediag.grouping import runs
from enginediag.models.checks.catalog import BAND_STARTS, SECTOR_ANGLES, SECTOR_HARMONICS, band_levels
from enginediag.models.checks.patterns import Lines, lines, profile, turned

_LEVEL_DB = 3.0
_BAND_DB = 2.0
_NOTABLE = 0.8  # of a check's limit


@dataclass(frozen=True)
class Crank:
    """What is known of the cycle that a pattern spans."""

    revolutions: int | None  # none where the speed was tracked with no hint, and may be any multiple
    has_reference: bool = False  # it starts at the first cylinder's firing top dead centre
    firing_order: tuple[int, ...] | None = None

    def harmonic(self, number: int) -> str:
        return f"order {number / self.revolutions:g}" if self.revolutions else f"cycle harmonic {number}"


def changed_bands(row: Floats, expected: Floats, edges_hz: Floats, count: int = 3) -> list[dict[str, float]]:
    """The largest changes beyond the median change, which is mere gain."""
    change = row[LEVELS] - expected[LEVELS]
    change -= np.median(change)
    edges = edges_hz.tolist()
    return [
        {"low_hz": edges[band], "high_hz": edges[band + 1], "change_db": float(change[band])}
        for band in np.argsort(-np.abs(change), kind="stable")[:count]
    ]


def evidence(
    row: Floats, expected: Floats, checks: dict[str, float], edges_hz: Floats, crank: Crank, than: str
) -> list[str]:
    """`checks` has each one's distance over its limit. `than` names what `expected` stands for."""
    found = []
    if (louder_db := row[LEVEL] - expected[LEVEL]) > _LEVEL_DB:
        found.append(
            f"The level is {louder_db:.1f} dB above that of {than}: "
            f"{10 ** (louder_db / 20):.1f} times the RMS."
        )
    if has_cycles(expected) and "sector" in checks:
        sample_rate = edges_hz[-1] / LEVEL_EDGES[-1]
        found += _cycle(row, turned(expected[None], row)[0], checks, sample_rate, crank, than)
    found += _bands(row, expected, edges_hz, than)
    if checks["resonances"] >= max(1, *checks.values()):
        found.append(f"The resonances lie at other frequencies or stand out differently than in {than}.")
    return found


def _bands(row: Floats, expected: Floats, edges_hz: Floats, than: str) -> list[str]:
    """The two stretches of bands that changed most, and at least one."""
    change = band_levels(row[None])[0] - band_levels(expected[None])[0]
    change -= np.median(change)
    edges, least = edges_hz[[*BAND_STARTS, -1]], min(_BAND_DB, 0.7 * np.abs(change).max())
    stretches = sorted(
        runs(change >= least) + runs(change <= -least), key=lambda run: -abs(change[run].sum())
    )
    return [
        f"The band from {edges[run.start]:.0f} to {edges[run.stop]:.0f} Hz is "
        f"{abs(change[run].mean()):.1f} dB {'stronger' if change[run.start] > 0 else 'weaker'} "
        f"than in {than}, against the other bands."
        for run in stretches[: 2 if least == _BAND_DB else 1]
    ]


def _cycle(
    row: Floats, expected: Floats, checks: dict[str, float], sample_rate: float, crank: Crank, than: str
) -> list[str]:
    if not has_cycles(row):
        return [f"No steady cycle shows in the signal, as one does in {than}."]
    found = []
    own, usual = lines(row[PATTERN]), lines(expected[PATTERN])
    if checks["sector"] > 1:
        found.append(_sector(own, usual, crank, than))
    if max(checks.get("cycle", 0), checks["sector"]) > _NOTABLE:
        depths = [np.sqrt(np.square(np.abs(one)).mean(axis=0)) + 1e-4 for one in (own, usual)]
        place = int(np.abs(depths[0] - depths[1]).argmax())
        change_db = 20 * np.log10(depths[0][place] / depths[1][place])
        found.append(
            f"{crank.harmonic(place + 1).capitalize()} of the envelope is {abs(change_db):.1f} dB "
            f"{'stronger' if change_db > 0 else 'weaker'} than in {than}."
        )
    # One changed sector alters the blows too, and says more where it is the larger change.
    if checks.get("blows", 0) > _NOTABLE and checks["sector"] <= max(1, checks["blows"]):
        changes = np.abs(lines(row[BLOWS] - expected[BLOWS], BLOW_BANDS)) ** 2
        band = int(changes.sum(axis=1).argmax())
        low, high = BLOW_EDGES[band : band + 2] * sample_rate
        found.append(
            f"The blows of each cycle differ in timing or relative strength from those in {than}, most from "
            f"{low:.0f} to {high:.0f} Hz and at {crank.harmonic(int(changes[band].argmax()) + 1)}."
        )
    if checks["unevenness"] > _NOTABLE:
        times = row[UNEVENNESS].mean() / expected[UNEVENNESS].mean()
        found.append(f"The cycles differ from each other {times:.1f} times as much as in {than}.")
    return found


def _sector(own: Lines, usual: Lines, crank: Crank, than: str) -> str:
    swells = [1 + profile(one.mean(axis=0)[:SECTOR_HARMONICS], SECTOR_ANGLES) for one in (own, usual)]
    change_db = 40 * np.log10(swells[0].clip(0.05) / swells[1].clip(0.05))  # they are fourth roots of power
    change_db -= np.median(change_db)
    peak = int(np.abs(change_db).argmax())
    middle, step = SECTOR_ANGLES // 2, 360 * (crank.revolutions or 1) / SECTOR_ANGLES
    arc = next(
        run for run in runs(np.roll(change_db / change_db[peak], middle - peak) >= 0.5) if run.stop > middle
    )
    how = (
        f"up to {abs(change_db[peak]):.1f} dB {'louder' if change_db[peak] > 0 else 'quieter'} than in {than}"
    )
    if not crank.revolutions:
        return f"A stretch of {(arc.stop - arc.start) / SECTOR_ANGLES:.0%} of each cycle is {how}."
    if not crank.has_reference:
        return f"A stretch of {(arc.stop - arc.start) * step:.0f} crank degrees of each cycle is {how}."
    start, stop = ((edge + peak - middle) % SECTOR_ANGLES * step for edge in (arc.start, arc.stop))
    text = f"From {start:.0f} to {stop:.0f} crank degrees after cylinder 1 fires, each cycle is {how}."
    if crank.firing_order and change_db[peak] < 0:
        # A firing rings from just before its top dead centre until the next.
        firing = int(peak / SECTOR_ANGLES * len(crank.firing_order) + 0.25) % len(crank.firing_order)
        text += f" That is when cylinder {crank.firing_order[firing]} fires."
    return text
