"""How the CNN's feature maps lie in memory."""

import math
from collections.abc import Sequence

import numpy as np

from enginediag import vectors
from enginediag.arrays import Singles
from enginediag.models.cnn.kernels import TILE, Offsets

CACHE_LINE = vectors.CACHE_LINE // 4  # float32 values


def _round_up(value: int, multiple: int) -> int:
    return -(-value // multiple) * multiple


def aligned_zeros(*shape: int) -> Singles:
    return vectors.aligned_zeros(math.prod(shape), np.float32).reshape(shape)


class Planes:
    """A square map as one flat plane, with `reach` zeros between its rows and around it.

    A convolution is then a sum of shifted planes, with no edge cases.
    """

    def __init__(self, side: int, reach: int = 1) -> None:
        self.side, self.stride = side, side + reach
        margin = reach * (self.stride + 1)
        self.start = _round_up(margin, CACHE_LINE)
        self.stop = self.start + _round_up(side * self.stride, TILE)
        # An odd count of cache lines keeps the planes out of each other's cache sets.
        self.length = _round_up(self.stop + margin, CACHE_LINE) | CACHE_LINE
        self.grid = (side, self.start, self.stride)
        self.inside = self.zeros(1)
        self.pixels(self.inside)[:] = 1

    def zeros(self, *leading: int) -> Singles:
        return aligned_zeros(*leading, self.length)

    def pixels(self, planes: Singles) -> Singles:
        """A (channels, side, side) view."""
        rows = planes[:, self.start : self.start + self.side * self.stride]
        return rows.reshape(-1, self.side, self.stride)[..., : self.side]

    def taps(self, rows: Sequence[int], columns: Sequence[int], channels: int) -> Offsets:
        """Offsets to a pixel's neighbours, in the order of a Keras kernel: row, column, channel."""
        row, column, channel = np.ix_(rows, columns, range(channels))
        return (row * self.stride + column + channel * self.length).ravel().astype(np.int64)
