"""Blocks of convolution, batch norm, ReLU and max pooling, forwards and backwards.

Pooling comes straight after the convolution, which leaves a quarter of the values to normalise. That is
exact while batch norm rises with its input, so a channel with a negative gamma has its kernel negated.
A bias ahead of batch norm has no effect and no gradient, so there is none.
A `slot` is a picture's place in its batch.
"""

import numpy as np

from enginediag.arrays import Floats, Singles
from enginediag.models.cnn import kernels
from enginediag.models.cnn.layout import Planes, aligned_zeros
from enginediag.models.cnn.weights import EPSILON
from enginediag.models.cnn_pictures import JET, SIDE, Pictures
from enginediag.vectors import SINGLES as LANES


class Block:
    """Batch norm and ReLU on pooled values, whichever convolution made them."""

    def __init__(self, side: int, channels: int, slots: int) -> None:
        self.side, self.channels = side, channels
        self.layout = Planes(side // 2)
        self._pooled = self.layout.zeros(slots, channels)  # on the way back, their gradients
        self._output = self.layout.zeros(channels)

    def begin(self, kernel: Singles, gamma: Singles, beta: Singles) -> None:
        """Take new weights, and clear the sums over the batch."""
        self._sign = np.where(gamma < 0, -1, 1).astype(np.float32)
        self._shape, self._gain, self._beta = kernel.shape, np.abs(gamma), beta
        self._kernel = (kernel * self._sign).reshape(-1, self.channels)
        self._sums = np.zeros((2, self.channels))
        self._gradient_sums = np.zeros((2, self.channels))

    def statistics(self, pictures: int) -> Floats:
        """Mean and variance of the convolution over the pictures seen since `begin`."""
        mean, square = self._sums / (pictures * self.side**2)
        return np.array([mean * self._sign, np.maximum(square - mean**2, 0)])

    def normalise_by(self, statistics: Floats | Singles) -> None:
        self._mean = statistics[0] * self._sign
        self._precision = 1 / np.sqrt(statistics[1] + EPSILON)
        self._scale = (self._gain * self._precision).astype(np.float32)
        self._shift = (self._beta - self._mean * self._scale).astype(np.float32)

    def output(self, slot: int) -> Singles:
        """Planes that stay valid until the next call."""
        kernels.activate(self._pooled[slot], self._scale, self._shift, self.layout.inside, self._output)
        return self._output

    def feature_map(self, slot: int) -> Singles:
        """`output` as (row, column, channel)."""
        return self.layout.pixels(self.output(slot)).transpose(1, 2, 0)

    def receive(self, slot: int, gradient: Singles) -> None:
        """Take the gradient of the latest `output` back through the ReLU."""
        kernels.gate_into(gradient, self._output, self._pooled[slot], self._gradient_sums)

    def _through_norm(self, pictures: int) -> tuple[Floats, Floats, Floats]:
        """Gradients of gamma and beta, and the scale, slope and offset that `kernels.unpool` describes."""
        count = pictures * self.side**2
        of_beta, weighted = self._gradient_sums
        of_gain = (weighted - self._mean * of_beta) * self._precision
        slope = -self._scale * self._precision * of_gain / count
        offset = -self._scale * of_beta / count - slope * self._mean
        return of_gain * self._sign, of_beta, np.array([self._scale, slope, offset])


class FirstBlock(Block):
    """The 5 x 5 convolution of a colour-mapped picture. Only its pooled values are ever stored."""

    def __init__(self, slots: int) -> None:
        super().__init__(SIDE, LANES, slots)
        padding_level = len(JET)
        self._levels = np.full((slots, SIDE + 4, SIDE + 4), padding_level, np.uint16)
        self._colours = aligned_zeros(padding_level + 1, LANES)
        self._colours[:padding_level, :3] = JET
        self._table = aligned_zeros(padding_level + 1, 25 * LANES)
        self._winners = np.empty((slots, SIDE // 2, SIDE // 2, LANES), np.uint8)

    def begin(self, kernel: Singles, gamma: Singles, beta: Singles) -> None:
        super().begin(kernel, gamma, beta)
        by_colour = self._kernel.reshape(25, 3, LANES).swapaxes(0, 1).reshape(3, -1)
        np.matmul(JET, by_colour, out=self._table[:-1])

    def measure(self, patches: Floats, products: Floats) -> None:
        """Get the sums for `statistics` from the pictures' `PatchMoments`."""
        self._patches, self._patches_by_output = patches, products @ self._kernel
        self._sums[:] = patches @ self._kernel, (self._kernel * self._patches_by_output).sum(axis=0)

    def forward(self, slot: int, picture: Pictures) -> None:
        self._levels[slot, 2:-2, 2:-2] = picture
        kernels.look_up_and_pool(
            self._levels[slot], self._table, self._pooled[slot], self.layout.grid, self._winners[slot]
        )

    def backward(self, pictures: int) -> list[Floats]:
        """Gradients of the kernel, gamma and beta."""
        of_gamma, of_beta, (scale, slope, offset) = self._through_norm(pictures)
        sums = aligned_zeros(pictures, LANES, 5, 2 * LANES)
        for levels, gradient, winners, out in zip(
            self._levels, self._pooled, self._winners, sums, strict=False
        ):
            kernels.correlate_winners(levels, self._colours, gradient, self.layout.grid, winners, out)
        at_winners = sums.sum(axis=0, dtype=np.float64)[..., :-1].reshape(LANES, -1).T
        of_kernel = scale * at_winners + slope * self._patches_by_output + offset * self._patches[:, None]
        return [(of_kernel * self._sign).reshape(self._shape), of_gamma, of_beta]


class InnerBlock(Block):
    """A 3 x 3 convolution of the block before."""

    def __init__(self, before: Block, channels: int, slots: int) -> None:
        full = before.layout
        super().__init__(full.side, channels, slots)
        self._before = before
        self._taps = full.taps((-1, 0, 1), (-1, 0, 1), before.channels)
        self._mirrored_taps = full.taps((1, 0, -1), (1, 0, -1), channels)
        self._convolved = full.zeros(slots, channels)
        self._of_convolved, self._of_input = full.zeros(channels), full.zeros(before.channels)

    def forward(self, slot: int) -> None:
        full, z = self._before.layout, self._convolved[slot]
        kernels.convolve(self._before.output(slot), self._taps, self._kernel, full.start, full.stop, z)
        kernels.gate_into(z, full.inside, z, self._sums)
        kernels.pool(z, full.grid, self._pooled[slot], self.layout.grid)

    def backward(self, pictures: int) -> list[Floats]:
        """Gradients of the kernel, gamma and beta. The block before receives those of its outputs."""
        of_gamma, of_beta, terms = self._through_norm(pictures)
        single_terms = terms.astype(np.float32)
        before, full = self._before, self._before.layout
        transposed = self._kernel.reshape(9, -1, self.channels).swapaxes(1, 2).reshape(-1, before.channels)
        of_kernel, of_z = np.zeros(self._kernel.shape), self._of_convolved
        for slot in range(pictures):
            z = self._convolved[slot]
            kernels.unpool(self._pooled[slot], self.layout.grid, z, full.grid, single_terms, of_z)
            kernels.correlate(before.output(slot), self._taps, of_z, full.start, full.stop, of_kernel)
            kernels.convolve(of_z, self._mirrored_taps, transposed, full.start, full.stop, self._of_input)
            before.receive(slot, self._of_input)
        return [(of_kernel * self._sign).reshape(self._shape), of_gamma, of_beta]
