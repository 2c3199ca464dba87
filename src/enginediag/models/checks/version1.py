"""The detector of format version 1, as the checks that it has: resonances, bands, coupling and tones.

It compares a recording with the nearest training take of any state, and knows neither level nor speed.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from enginediag.arrays import Floats, Singles
from enginediag.features.spectrum import COUPLING, FLOOR, LEVELS, TONALITY, without_tilt
from enginediag.features.vitals import LEVEL, SPECTRUM
from enginediag.models.arrays import StoredAsArrays
from enginediag.models.checks.machine import for_length, lost_tones

FILE = "novelty.npz"


@dataclass(frozen=True)
class FirstDetector(StoredAsArrays):
    examples: Singles
    spread: Floats
    edges_hz: Floats
    take_limits: Floats
    window_limits: Floats
    take_windows: float  # the length of recording that `take_limits` hold for
    least_tonality: float

    follows_speed = knocks = False
    quietest_db = -np.inf
    rpm_range = np.full(2, np.nan)

    @classmethod
    def _file(cls, folder: Path) -> Path:
        return folder / FILE

    def novelty(self, rows: Floats, windows: Floats, states: int) -> Floats:
        spectra = without_tilt(rows[:, SPECTRUM].astype(np.float32))
        limits = for_length(self.take_limits, self.window_limits, self.take_windows, windows[:, None])
        distance = (self._distances(spectra).min(axis=1) / limits).max(axis=1)
        tones = lost_tones(spectra[:, TONALITY], self.least_tonality, self.spread[TONALITY], windows)
        return np.tile(np.maximum(distance, tones)[:, None], (2, 1, states))

    def compare(self, row: Floats, windows: int, state: int) -> tuple[Floats, dict[str, float]]:
        distances = (
            self._distances(without_tilt(row[None, SPECTRUM].astype(np.float32)))[0] / self.take_limits
        )
        expected = np.zeros_like(row)
        expected[SPECTRUM], expected[LEVEL] = self.examples[distances.sum(axis=1).argmin()], np.nan
        return expected, {"resonances": float(distances[:, 0].min())}

    def _distances(self, spectra: Singles) -> Floats:
        """(rows, examples, 3)."""
        rows, examples = spectra.astype(np.float64), self.examples.astype(np.float64)
        squares = [2 - 2 * _unit(rows[:, FLOOR]) @ _unit(examples[:, FLOOR]).T]
        for columns in (LEVELS, COUPLING):
            a, b = rows[:, columns] / self.spread[columns], examples[:, columns] / self.spread[columns]
            squares.append(((a**2).sum(axis=1)[:, None] + (b**2).sum(axis=1) - 2 * a @ b.T) / a.shape[1])
        return np.sqrt(np.stack(squares, axis=2).clip(0))


def _unit(rows: Floats) -> Floats:
    return rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 0.01)
