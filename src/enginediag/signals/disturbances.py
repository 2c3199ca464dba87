"""What changes between days while the machine stays the same: noise, neighbours, sensor, room and gain."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import scipy  # its subpackages load on first use
from numpy.random import Generator

from enginediag.arrays import Floats

_LOWEST = 0.0005  # in cycles per sample: noise and responses level off below it
_BUMPS = 4


@dataclass(frozen=True)
class Disturbance:
    """The defaults change nothing. Noise and the neighbour are so many dB below the signal."""

    noise_db: float = np.inf
    noise_slope: float = 0.0  # in dB an octave: 0 is white and -3 is pink
    neighbour_db: float = np.inf
    tilt: float = 0.0  # in dB an octave
    bumps_db: float = 0.0  # RMS of a smooth random response
    echo: float = 0.0  # amplitude of the reflection
    echo_s: float = 0.0
    gain: float = 1.0

    def __call__(self, x: Floats, sample_rate: float, rng: Generator) -> Floats:
        """A disturbed copy of one channel. Only `gain` changes the level of the machine's own sound.

        >>> x = np.sin(np.arange(8000.0))
        >>> noisy = Disturbance(noise_db=20)(x, 8000, np.random.default_rng(0))
        >>> round(float((noisy - x).std() / x.std()), 2)
        0.1
        """
        x = x - x.mean()
        level = x.std()
        if self.tilt or self.bumps_db:
            x = _filtered(x, lambda octaves: self.tilt * octaves + self.bumps_db * _bumps(octaves, rng))
        if self.echo:
            # Mirrored, so that the first samples have a reflection too.
            x = x + self.echo * np.pad(x, (round(self.echo_s * sample_rate), 0), "reflect")[: len(x)]
        x = _at_level(x, level)
        if self.noise_db < np.inf:
            noise = rng.standard_normal(len(x))
            if self.noise_slope:
                noise = _filtered(noise, lambda octaves: self.noise_slope * octaves)
            x += _at_level(noise, level * 10 ** (-self.noise_db / 20))
        if self.neighbour_db < np.inf:
            x += _at_level(_neighbour(len(x), sample_rate, rng), level * 10 ** (-self.neighbour_db / 20))
        return self.gain * x


def _sign(rng: Generator) -> float:
    return float(rng.choice([-1, 1]))


TESTS: dict[str, Callable[[Generator], Disturbance]] = {
    "white noise": lambda rng: Disturbance(noise_db=rng.uniform(20, 30)),
    "pink noise": lambda rng: Disturbance(noise_db=rng.uniform(20, 30), noise_slope=-3),
    "machine nearby": lambda rng: Disturbance(neighbour_db=rng.uniform(20, 30)),
    "sensor response": lambda rng: Disturbance(tilt=_sign(rng)),
    "reflection": lambda rng: Disturbance(echo=rng.uniform(0.3, 0.5), echo_s=rng.uniform(0.002, 0.02)),
    "half gain": lambda rng: Disturbance(gain=0.5),
}


def for_training(rng: Generator) -> Iterator[Disturbance]:
    """One take's copies: as many with noise as without, over wider ranges than the tests have."""
    for noise_db in (np.inf, np.inf, np.inf, np.inf, *rng.uniform([14, 20, 26, 32], [20, 26, 32, 38])):
        yield Disturbance(
            noise_db=noise_db,
            noise_slope=rng.uniform(-4, 1),
            neighbour_db=rng.uniform(15, 35) if noise_db < np.inf and rng.random() < 0.3 else np.inf,
            tilt=rng.uniform(-1.5, 1.5),
            bumps_db=rng.uniform(0, 1),
            echo=rng.uniform(0.1, 0.6) * (rng.random() < 0.5),
            echo_s=0.001 * 30 ** rng.random(),
        )


def _at_level(x: Floats, level: float) -> Floats:
    return x * (level / (x.std() or 1.0))


def _filtered(x: Floats, response_db: Callable[[Floats], Floats]) -> Floats:
    """`response_db` takes octaves above `_LOWEST`. Mirroring keeps the ends from clicking."""
    size = scipy.fft.next_fast_len(len(x), real=True)
    cosines = scipy.fft.dct(np.pad(x, (0, size - len(x)), "reflect"))
    octaves = np.linspace(0, np.log2(0.5 / _LOWEST), 64)
    gains = np.interp(np.arange(size) / (2 * size), _LOWEST * 2**octaves, 10 ** (response_db(octaves) / 20))
    return scipy.fft.idct(cosines * gains)[: len(x)]


def _bumps(octaves: Floats, rng: Generator) -> Floats:
    waves = np.cos(np.pi * np.outer(octaves / octaves[-1], np.arange(2, 2 + _BUMPS)))
    return waves @ rng.normal(0, np.sqrt(2 / _BUMPS), _BUMPS)


def _neighbour(length: int, sample_rate: float, rng: Generator) -> Floats:
    """Another machine: the harmonics of its own speed, and a rush that swells with each turn."""
    period = max(round(sample_rate / rng.uniform(15, 120)), 8)
    turn = _filtered(rng.standard_normal(period), lambda octaves: -4 * octaves)
    swell = np.resize(1 + np.cos(2 * np.pi * np.arange(period) / period), length)
    rush = swell * _filtered(rng.standard_normal(length), lambda octaves: -3 * octaves)
    return _at_level(np.resize(turn - turn.mean(), length), 1.0) + _at_level(rush, 0.5)
