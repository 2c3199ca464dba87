"""Locks a rough cycle rate on to the phases of the signal's harmonics, and tells where they repeat."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import scipy  # its subpackages load on first use
from numpy.typing import NDArray

from enginediag.arrays import Floats, Singles
from enginediag.signals.envelopes import Summed, running_mean

Phasors = NDArray[np.complex64]

ANGLES = 60  # a multiple of 2, 3 and 5, so that a faster cycle's harmonics alias only on to each other
_NEIGHBOURS = 8  # cycles on either side that a cycle is compared with
_WHITENING_HZ = 15.0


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
    def angle_times(self) -> Floats:
        turned = np.r_[0, np.cumsum((self.hz[1:] + self.hz[:-1]) / 2 * np.diff(self.time_s))]
        angles = turned[-1] % 1 / 2 + np.arange(int(turned[-1]) * ANGLES + 1) / ANGLES
        return np.interp(angles, turned, self.time_s)

    @property
    def edges_s(self) -> Floats:
        """Where each whole cycle starts, and where the last ends."""
        return self.angle_times[::ANGLES]

    @property
    def cycles(self) -> int:
        return len(self.edges_s) - 1

    @property
    def folded(self) -> Singles:
        """(traces, cycles * angles)."""
        return self.traces.means_between(self.angle_times * self.rate)

    @cached_property
    def lines(self) -> Phasors:
        """(traces, harmonics, cycles)."""
        spectra = scipy.fft.rfft(self.folded.reshape(len(self.traces.values), self.cycles, ANGLES))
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


def evidence(agreement: Phasors) -> Floats:
    """For each cycle, how well it repeats the others, in deviations of what a random angle would give."""
    pooled = agreement.sum(axis=0)
    return pooled.real.sum(axis=0, dtype=float) / np.sqrt(np.sum(np.abs(pooled) ** 2, axis=0) / 2 + 1e-30)


def certainty(cycle_evidence: Floats) -> float:
    """The evidence of all cycles together. Each pair of cycles is in it twice."""
    return float(cycle_evidence.sum() / np.sqrt(2 * len(cycle_evidence)))
