"""A signal's low frequencies and the power in its bands, at a rate far below its own."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
import scipy  # its subpackages load on first use
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from enginediag.arrays import Floats, Singles

_CELL_HZ, _CELLS_AROUND, _MOST_TONES = 40, 12, 4
_PIECES_AT_ONCE = 8
_PATH_S = 0.025  # holds a block's ringing, and reflections that travel up to 8 m further
_PATH_CELL_HZ = 2.5
_EMPTY = 1e-4  # of the spectrum's RMS: what lies below was never recorded

Spectrum = NDArray[np.complex64]
Filter = Callable[[Spectrum, float], Spectrum]  # also takes the seconds that were transformed


@dataclass(frozen=True)
class Transformed:
    """A signal's spectrum, the same at any gain, from which several sets of traces can be taken."""

    spectrum: Spectrum
    size: int  # with the padding
    n_samples: int
    sample_rate: float

    @classmethod
    def of(cls, x: Floats, sample_rate: float) -> Self:
        # The transform joins the two ends, where an offset or a drift would click.
        level = x - np.linspace(x[0], x[-1], len(x))
        level /= max(level.max(), -level.min()) or 1.0
        size = scipy.fft.next_fast_len(len(x), real=True)
        return cls(scipy.fft.rfft(level.astype(np.float32), size, norm="forward"), size, len(x), sample_rate)

    def traces(
        self, edges_hz: Floats, to_rate: float, through: Filter | None = None
    ) -> tuple[Singles, float]:
        """The low-passed signal in row 0 and each band's power in the others.

        Their rate is returned too. It is `to_rate` or a little more. Only the bands go `through` a filter.
        """
        spectrum, size, sample_rate = self.spectrum, self.size, self.sample_rate
        length = scipy.fft.next_fast_len(int(np.ceil(size * to_rate / sample_rate)), real=True)
        traces = np.zeros((len(edges_hz), length), np.float32)
        traces[0] = scipy.fft.irfft(spectrum[: length // 2 + 1], length, norm="forward")
        if through:
            spectrum = through(spectrum, size / sample_rate)
        # A band is taken in pieces so narrow that their power hardly aliases at the low rate.
        widest, bins = max(2 * length // 3, 1), np.rint(edges_hz * size / sample_rate)
        bands = [spectrum[int(low) : int(high)] for low, high in pairwise(bins)]
        pieces = [
            (row, piece)
            for row, band in enumerate(bands, start=1)
            for piece in np.array_split(band, len(band) // widest + 1)
        ]
        # Several transforms at once share the processor's vector instructions.
        for first in range(0, len(pieces), _PIECES_AT_ONCE):
            own = pieces[first : first + _PIECES_AT_ONCE]
            stacked = np.zeros((len(own), length), np.complex64)
            for padded, (_, piece) in zip(stacked, own, strict=True):
                padded[: len(piece)] = piece
            waves = scipy.fft.ifft(stacked, norm="forward", overwrite_x=True)
            for (row, _), power in zip(own, waves.real**2 + waves.imag**2, strict=True):
                traces[row] += power
        return traces[:, : int(np.ceil(length * self.n_samples / size))], length * sample_rate / size


def without_tones(spectrum: Spectrum, seconds: float) -> Spectrum:
    """Two steady tones in a band would beat as regularly as a fault knocks.

    The few highest peaks of each region are cut down to the next. Regular knocks make too many to cut.
    """
    cell = max(round(_CELL_HZ * seconds), 1)
    magnitudes = np.abs(spectrum) + 1e-30
    peaks = np.maximum.reduceat(magnitudes, np.arange(0, len(spectrum), cell))
    regions = sliding_window_view(np.pad(peaks, _CELLS_AROUND, constant_values=1e-30), 2 * _CELLS_AROUND + 1)
    limits = np.repeat(np.sort(regions)[:, -1 - _MOST_TONES], cell)[: len(spectrum)]
    return spectrum * np.minimum(limits / magnitudes, 1)


def without_path(spectrum: Spectrum, seconds: float) -> Spectrum:
    """Undoes the way from a blow to the sensor: ringing, reflections and the sensor's own response.

    These are taken to be of minimum phase, so the start of the cepstrum gives their phase too.
    """
    # Under a Hann window, or steady lines would leak by how many of their periods the signal happens to hold.
    magnitudes = np.abs(spectrum[:-2] + spectrum[2:] - 2 * spectrum[1:-1])
    logs = np.log(magnitudes + _EMPTY * np.sqrt(magnitudes @ magnitudes / len(magnitudes)) + 1e-30)
    # So short a path changes little from one line to the next, so cells of lines stand in for them.
    cell = int(_PATH_CELL_HZ * seconds) | 1  # odd, so that it has a line at its middle
    cells = scipy.fft.next_fast_len(len(spectrum) // cell + 1, real=True) + 1
    logs = np.pad(logs, (cell // 2 + 1, cells * cell - len(logs) - cell // 2 - 1), "edge")
    cepstrum = scipy.fft.irfft(logs.reshape(cells, cell).mean(axis=1))
    # A short signal leaves too few points to tell the path from chance.
    path = 2 * cepstrum[: max(int(len(cepstrum) * cell * min(_PATH_S / seconds, 0.05)), 1)]
    path[0] /= 2
    inverse = np.exp(-scipy.fft.rfft(path, len(cepstrum)))
    between = inverse[:-1, None] + np.diff(inverse)[:, None] * (np.arange(cell, dtype=np.float32) / cell)
    return spectrum * between.ravel()[: len(spectrum)]


class Summed:
    """Values with their running sums, for many means over their last axis."""

    def __init__(self, values: Singles) -> None:
        self.values, self._sums = values, np.zeros((*values.shape[:-1], values.shape[-1] + 1))
        np.cumsum(values, axis=-1, dtype=float, out=self._sums[..., 1:])

    def means_between(self, edges: Floats) -> Singles:
        """Between fractional positions, where sample i covers i - 0.5 to i + 0.5."""
        places = np.clip(edges + 0.5, 0, self.values.shape[-1])
        whole = np.minimum(places.astype(int), self.values.shape[-1] - 1)
        reached = self._sums.take(whole, axis=-1) + (places - whole) * self.values.take(whole, axis=-1)
        return (np.diff(reached) / np.maximum(np.diff(places), 1e-9)).astype(np.float32)


def means_between(values: Singles, edges: Floats) -> Singles:
    return Summed(values).means_between(edges)


def running_mean(values: NDArray[Any], reach: int) -> NDArray[Any]:
    """Over the last axis, `reach` points to either side, or as many as there are."""
    length = values.shape[-1]
    sums = np.zeros((*values.shape[:-1], length + 2 * reach + 1), values.dtype)
    np.cumsum(values, axis=-1, out=sums[..., reach + 1 : reach + 1 + length])
    sums[..., reach + 1 + length :] = sums[..., reach + length, None]
    places = np.arange(length, dtype=np.float32)
    counts = np.minimum(places, reach) + np.minimum(places[::-1], reach) + 1
    return (sums[..., 2 * reach + 1 :] - sums[..., :length]) / counts
