"""Locks a rough cycle rate on to the phases of the signal's harmonics, and tells where they repeat."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import scipy  # its subpackages load on first use
from numpy.typing import NDArray

from enginediag.arrays import Floats, Singles
from enginediag.grouping import runs
from enginediag.signals.envelopes import Summed, running_mean

Phasors = NDArray[np.complex64]

_ANGLES = 60  # a multiple of 2, 3 and 5, so that a faster cycle's harmonics alias only on to each other
_NEIGHBOURS = 8  # cycles on either side that a cycle is compared with
_WHITENING_HZ = 15.0
_CUT = 3.0  # times the usual change from one cycle to the next
_PIECE_CYCLES, _PIECE_S = 4, 0.5  # at least, between two cuts
_LEAST_CHANGE = 1e-4
_TURNED = 0.6  # of the change across a cut, at most, that the best turn leaves
_FINER = 4  # turns tried for each angle
_MOST_CUTS_HZ = 1.0  # more are the machine's own doing, such as a bearing's slip


def whitened(traces: Singles, rate: float, cycle_hz: float) -> Singles:
    """The traces with flat spectra, so that no strong line leaks into every harmonic of a single cycle."""
    size = scipy.fft.next_fast_len(traces.shape[1], real=True)
    spectra = scipy.fft.rfft(traces - traces.mean(axis=1, keepdims=True), size)
    power = running_mean(
        np.abs(spectra).astype(float) ** 2, round(max(_WHITENING_HZ, cycle_hz) * size / rate)
    )
    power += 1e-10 * power.max(axis=1, keepdims=True) + 1e-30
    return scipy.fft.irfft(spectra / np.sqrt(power).astype(np.float32), size)[:, : traces.shape[1]]


@dataclass(frozen=True)
class Lock:
    """A guess at the cycle rate `hz` over one stretch of the traces."""

    traces: Summed
    rate: float
    time_s: Floats
    hz: Floats
    harmonics: int

    @cached_property
    def _angle_times(self) -> Floats:
        turned = np.r_[0, np.cumsum((self.hz[1:] + self.hz[:-1]) / 2 * np.diff(self.time_s))]
        angles = turned[-1] % 1 / 2 + np.arange(int(turned[-1]) * _ANGLES + 1) / _ANGLES
        return np.interp(angles, turned, self.time_s)

    @property
    def edges_s(self) -> Floats:
        """Where each whole cycle starts, and where the last ends."""
        return self._angle_times[::_ANGLES]

    @property
    def cycles(self) -> int:
        return len(self.edges_s) - 1

    @property
    def _folded(self) -> Singles:
        """(traces, cycles * angles)."""
        return self.traces.means_between(self._angle_times * self.rate)

    @cached_property
    def lines(self) -> Phasors:
        """(traces, harmonics, cycles)."""
        spectra = scipy.fft.rfft(self._folded.reshape(len(self.traces.values), self.cycles, _ANGLES))
        return np.ascontiguousarray(spectra[..., 1 : self.harmonics + 1].mT)

    @cached_property
    def _phases(self) -> Phasors:
        return self.lines / (np.abs(self.lines) + 1e-30)

    @cached_property
    def agreement(self) -> Phasors:
        """(traces, harmonics, cycles): 1 where a phase is that of the cycles around, and about 0 in noise."""
        places = np.arange(self.cycles, dtype=np.float32)
        others = np.minimum(places, _NEIGHBOURS) + np.minimum(places[::-1], _NEIGHBOURS)
        around = running_mean(self._phases, _NEIGHBOURS) * (others + 1) - self._phases
        return self._phases * (around / others).conj()

    def cuts_s(self) -> list[float]:
        """For traces of loudness: where clear cycles go on from another angle, as when samples were lost."""
        least = round(max(_PIECE_CYCLES, _PIECE_S * self.hz.mean()) * _ANGLES)
        if self.cycles * _ANGLES < 2 * least:
            return []
        half, folded = _ANGLES // 2, self._folded + 1e-20
        swells = folded / running_mean(folded.astype(float), half)
        changes = running_mean((swells[:, _ANGLES:] - swells[:, :-_ANGLES]) ** 2, half) + _LEAST_CHANGE
        usual = np.median(changes, axis=1)
        if (usual > swells.var(axis=1)).all():
            return []
        times = np.exp(np.log(changes / usual[:, None]).mean(axis=0))
        places = [0]
        for run in runs(times > _CUT):
            place = half + run.start + int(times[run].argmax())
            has_room = places[-1] + least <= place <= swells.shape[1] - least
            if has_room and _is_turned(swells, place):
                places.append(place)
        are_few = len(places) - 1 <= _MOST_CUTS_HZ * np.ptp(self.time_s)
        return self._angle_times[places[1:]].tolist() if are_few else []

    def refined(self, harmonics: int, smoothing_s: float) -> Self:
        """Corrected by how fast the first `harmonics` drift in phase, the steadiest counting most."""
        if self.cycles < 2:
            return self
        reach = min(max(round(smoothing_s * self.hz.mean() / 2), 1), (self.cycles - 1) // 4)
        orders = np.arange(1, harmonics + 1)
        centres = (self.edges_s[1:] + self.edges_s[:-1]) / 2
        phases, times = (
            running_mean(running_mean(values, reach), reach)
            for values in (self._phases[:, :harmonics], centres)
        )
        steadiness = np.mean(np.abs(phases) ** 2, axis=2, keepdims=True)
        steps = phases[..., 1:] * phases[..., :-1].conj() * (steadiness / (1.05 - steadiness))
        slips = orders @ steps.imag.sum(axis=0) / (2 * np.pi * orders**2 @ np.abs(steps).sum(axis=0) + 1e-30)
        errors = slips * np.diff(centres) / np.diff(times)
        return replace(self, hz=self.hz * (1 + np.interp(self.time_s, (times[1:] + times[:-1]) / 2, errors)))


def _is_turned(swells: Floats, place: int) -> bool:
    """A misfire or a knock is no cut: no turn explains it, and the cylinders then go on in their order."""
    reach = _PIECE_CYCLES * _ANGLES
    cycles = swells[:, place - reach : place + reach].reshape(len(swells), -1, _ANGLES)

    def changes(before: Floats, after: Floats) -> Floats:
        """For each turn, in the geometric mean over the traces."""
        products = scipy.fft.irfft(scipy.fft.rfft(before) * scipy.fft.rfft(after).conj(), _FINER * _ANGLES)
        squares = np.mean(before**2 + after**2, axis=1, keepdims=True) - 2 * _FINER / _ANGLES * products
        return np.exp(np.log(squares.clip(0) + _LEAST_CHANGE).mean(axis=0))

    near = changes(cycles[:, _PIECE_CYCLES - 1], cycles[:, _PIECE_CYCLES])
    # The lock takes up a small jump within a few cycles, so only a large one shows further off.
    far = changes(cycles[:, : _PIECE_CYCLES - 1].mean(axis=1), cycles[:, 1 - _PIECE_CYCLES :].mean(axis=1))
    unturned = np.arange(-2 * _FINER, 2 * _FINER + 1)
    return bool(near.min() < _TURNED * near[0] or far.min() < _TURNED * far[unturned].min())


def evidence(agreement: Phasors) -> Floats:
    """For each cycle, how well it repeats the others, in deviations of what a random angle would give."""
    pooled = agreement.sum(axis=0)
    return pooled.real.sum(axis=0, dtype=float) / np.sqrt(np.sum(np.abs(pooled) ** 2, axis=0) / 2 + 1e-30)


def certainty(cycle_evidence: Floats) -> float:
    """The evidence of all cycles together. Each pair of cycles is in it twice."""
    return float(cycle_evidence.sum() / np.sqrt(2 * len(cycle_evidence)))
