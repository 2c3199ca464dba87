"""Marks by which a stretch of sound is known again, though none of its samples are equal.

Two takes of one machine share their tones but never their noise. So one band is whitened, its tones are cut
down, and the waveform around each peak of its envelope is kept as bits.
"""

import math

import numpy as np
from numpy.typing import NDArray

from enginediag.arrays import Floats, Indices
from enginediag.evaluate.leaks.spectra import Signature, centred, fast_length

BAND_HZ = (150, 1750)  # survives resampling to 4 kHz, a rumble filter and any codec
LEAST_RATE = 3900  # for that band
SHORT_S = 0.25
# A step is 1 / bandwidth, which is 0.625 ms for that band.
MARK_STEPS = 128  # two bits each
TAPER_STEPS = 32
PEAK_STEPS = 16  # a mark's peak is the highest within this distance
BLOCK_STEPS = 6400
OVERSAMPLING = 4
FLOOR_POOLS = 32
TONE_HEIGHT = 3.0  # times the floor, which noise passes in one bin of 150
MARKS, LEAST_MARKS_A_BLOCK = 64, 12

Bits = NDArray[np.uint8]


def marks(samples: Floats, sample_rate: float) -> Signature:
    """Their times and bits, and the echo: how alike two marks within this recording get."""
    # A slow recording gets a lower octave. A very short one gets a higher, whose marks are shorter.
    octave = min(math.floor(math.log2(sample_rate / LEAST_RATE)), int(len(samples) < SHORT_S * sample_rate))
    low, high = (hz * 2.0**octave / sample_rate for hz in BAND_HZ)
    step = 1 / (high - low)
    overlap = round((MARK_STEPS + TAPER_STEPS) * step)
    count = math.ceil(len(samples) / (BLOCK_STEPS * step))
    starts = np.linspace(0, max(0, len(samples) - overlap), count + 1).astype(int)
    found = [(np.empty(0), np.empty((0, MARK_STEPS // 4), np.uint8), np.empty(0))]
    for start, end in zip(starts[:-1], starts[1:] + overlap, strict=True):
        block = samples[start:end]
        if len(block) > overlap and block.min() < block.max():
            places, bits, echo = _block_marks(block, low, high, max(MARKS // count, LEAST_MARKS_A_BLOCK))
            found.append(((start + places) / step, bits, np.array([echo])))
    steps, bits, echoes = map(np.concatenate, zip(*found, strict=True))
    order = np.argsort(steps)
    return {"mark_steps": steps[order], "mark_bits": bits[order], "echo": np.array(echoes.max(initial=0))}


def _whitened(block: Floats, size: int, first: int, last: int, taper: int) -> NDArray[np.complex64]:
    x = centred(block)
    fade = np.sin(np.linspace(0, np.pi / 2, taper, dtype=np.float32)) ** 2
    x[:taper] *= fade
    x[-taper:] *= fade[::-1]
    band = np.fft.rfft(x, size, norm="ortho")[first:last]
    heights = abs(band) + 1e-12
    edges = np.linspace(0, len(band), FLOOR_POOLS + 1).astype(int)
    pools = np.add.reduceat(np.log(heights), edges[:-1]) / np.diff(edges)
    floor = np.exp(np.interp(np.arange(len(band)), (edges[:-1] + edges[1:] - 1) / 2, pools))
    return (band / floor * np.minimum(1, TONE_HEIGHT * floor / heights)).astype(np.complex64)


def _peaks(envelope: Floats, end: float, per_step: float, most: int) -> Floats:
    """Where the highest peaks lie, to a fraction of a point."""
    radius, margin = round(PEAK_STEPS * per_step), (MARK_STEPS + TAPER_STEPS) / 2 * per_step
    cells = envelope[: len(envelope) // radius * radius].reshape(-1, radius)
    peaks: Indices = cells.argmax(axis=1) + radius * np.arange(len(cells))
    # Digital silence has only faint ripples, which lie below the mean.
    peaks = peaks[(peaks >= margin) & (peaks < end - margin) & (envelope[peaks] > envelope.mean())]
    peaks = peaks[envelope[peaks[:, None] + np.arange(-radius, radius + 1)].argmax(axis=1) == radius]
    peaks = peaks[np.argsort(-envelope[peaks])[:most]]
    before, top, after = (envelope[peaks + shift] for shift in (-1, 0, 1))
    return peaks + (after - before) / (2 * ((top - before) + (top - after)))


def _block_marks(block: Floats, low: float, high: float, most: int) -> tuple[Floats, Bits, float]:
    """Places in samples, bits, and how closely the block repeats itself. The band is in cycles a sample."""
    size, step = fast_length(len(block)), 1 / (high - low)
    first, last = round(low * size), round(high * size)
    band = _whitened(block, size, first, last, round(TAPER_STEPS * step))
    points = fast_length(OVERSAMPLING * len(band))
    per_step = step * points / size
    wave = np.fft.ifft(band, points)
    places = _peaks(np.abs(wave), len(block) * points / size, per_step, most)

    at = places[:, None] + (np.arange(MARK_STEPS) - MARK_STEPS // 2) * per_step
    below = at.astype(int)
    # The band's middle goes to 0 Hz, whichever bin it began at. That also slows the wave for interpolation.
    turn = 2 * np.pi * (first - (low + high) / 2 * size) / points
    around = wave[below] * (1 - (at - below)) + wave[below + 1] * np.exp(1j * turn) * (at - below)
    phases = np.angle(around) + turn * below
    # Phases count from the peak's, which undoes an inversion and most of a filter's phase.
    quadrants = np.floor((phases - phases[:, [MARK_STEPS // 2]]) * 2 / np.pi).astype(int) % 4
    signs = np.stack([quadrants < 2, (quadrants + 1) % 4 < 2], axis=2).reshape(len(places), 2 * MARK_STEPS)
    bits = np.packbits(signs, axis=1)
    return places * size / points, bits, float(np.triu(likeness(bits[:, None], bits), 1).max(initial=0))


def likeness(one: Bits, other: Bits) -> Floats:
    """1 for equal marks, and about 0 for unrelated ones."""
    return 1 - np.bitwise_count(one.view(np.uint64) ^ other.view(np.uint64)).sum(axis=-1) / MARK_STEPS
