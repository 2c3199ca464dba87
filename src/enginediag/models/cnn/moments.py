"""The moments of a picture's 5 x 5 colour patches."""

import numpy as np
from numpy.typing import NDArray

from enginediag.arrays import Floats
from enginediag.models.cnn.kernels import correlate
from enginediag.models.cnn.layout import Planes
from enginediag.models.cnn_pictures import JET, SIDE, Pictures

PATCH = 5 * 5 * 3


class PatchMoments:
    """Each picture's sum of patches and of their outer products, in 12 kB a picture.

    The first convolution is linear in the patch. So these give its batch statistics, and its gradient
    through them, for any weights and without a pass over the pixels.
    """

    def __init__(self, pictures: Pictures) -> None:
        self._upper = np.triu_indices(PATCH)
        self._packed = np.empty((len(pictures), PATCH + len(self._upper[0])), np.float32)

        # Over all patches that touch the picture, a sum of products depends only on the lag between its
        # two pixels. So take the autocorrelation, less the ring of patches centred outside the picture.
        layout = Planes(SIDE, reach=4)
        lags = layout.taps(range(5), range(-4, 5), 3)
        row, column, colour = np.unravel_index(np.arange(PATCH), (5, 5, 3))
        a, b = self._upper
        lag_of_pair = (row[b] - row[a], column[b] - column[a] + 4, colour[b], colour[a])
        outside = np.argwhere(np.pad(np.zeros((SIDE, SIDE)), 2, constant_values=1)) - 2
        centres = layout.start + outside @ (layout.stride, 1)
        ring_pixels = centres[:, None] + layout.taps(range(-2, 3), range(-2, 3), 3)

        planes = layout.zeros(4)  # the kernel takes channels in fours
        for picture, packed in zip(pictures, self._packed, strict=True):
            layout.pixels(planes)[:3] = JET.T.take(picture, axis=1)
            by_lag = np.zeros((len(lags), 4))
            correlate(planes, lags, planes, layout.start, layout.stop, by_lag)
            ring = planes.take(ring_pixels)
            packed[:PATCH] = planes.sum(axis=1)[colour] - np.ones(len(ring), np.float32) @ ring
            packed[PATCH:] = by_lag.reshape(5, 9, 3, 4)[lag_of_pair] - (ring.T @ ring)[a, b]

    def of(self, chosen: NDArray[np.int64] | slice) -> tuple[Floats, Floats]:
        """The sum of patches (75,) and of their outer products (75, 75) over the chosen pictures."""
        packed = self._packed[chosen].sum(axis=0, dtype=np.float64)
        products = np.empty((PATCH, PATCH))
        products[self._upper] = products.T[self._upper] = packed[PATCH:]
        return packed[:PATCH], products
