"""The CNN's shape and weights, and its blocks joined into a stack."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from enginediag.arrays import Floats, Singles
from enginediag.models.cnn.blocks import Block, FirstBlock, InnerBlock
from enginediag.models.cnn_pictures import SIDE, Pictures

KERNEL_SHAPES = ((5, 5, 3, 8), (3, 3, 8, 12), (3, 3, 12, 16), (3, 3, 16, 20))
DENSE_WIDTHS = (32, 64)
FLAT_WIDTH = (SIDE // 2 ** len(KERNEL_SHAPES)) ** 2 * KERNEL_SHAPES[-1][-1]


@dataclass
class Weights:
    """Arrays shaped as Keras shapes them."""

    blocks: list[list[Singles]]  # kernel, gamma, beta
    dense: list[list[Singles]]  # kernel, bias
    statistics: list[Singles]  # each block's mean and variance, for prediction

    @classmethod
    def initial(cls, n_states: int, rng: np.random.Generator) -> Self:
        """Keras's defaults: Glorot-uniform kernels, and batch norm that changes nothing."""

        def glorot(*shape: int) -> Singles:
            limit = math.sqrt(6 / (math.prod(shape[:-2]) * sum(shape[-2:])))
            return rng.uniform(-limit, limit, shape).astype(np.float32)

        def full(size: int, value: int) -> Singles:
            return np.full(size, value, np.float32)

        return cls(
            [[glorot(*shape), full(shape[-1], 1), full(shape[-1], 0)] for shape in KERNEL_SHAPES],
            [[glorot(a, b), full(b, 0)] for a, b in pairwise((FLAT_WIDTH, *DENSE_WIDTHS, n_states))],
            [np.array([full(shape[-1], 0), full(shape[-1], 1)]) for shape in KERNEL_SHAPES],
        )

    @property
    def trainable(self) -> list[Singles]:
        return [array for layer in self.blocks + self.dense for array in layer]

    @property
    def arrays(self) -> list[Singles]:
        return self.trainable + self.statistics

    @property
    def finite(self) -> bool:
        return all(np.isfinite(array).all() for array in self.arrays)

    @property
    def n_states(self) -> int:
        return self.dense[-1][-1].size


class Stack:
    """The four blocks, with room for a batch of `slots` pictures."""

    def __init__(self, slots: int) -> None:
        self.first = FirstBlock(slots)
        self.inner: list[InnerBlock] = []
        for shape in KERNEL_SHAPES[1:]:
            self.inner.append(InnerBlock(self.blocks[-1], shape[-1], slots))

    @property
    def blocks(self) -> list[FirstBlock | InnerBlock]:
        return [self.first, *self.inner]

    def begin(self, weights: Weights) -> None:
        """Take the weights, and normalise by their stored statistics until a block is given others."""
        for block, arrays, statistics in zip(self.blocks, weights.blocks, weights.statistics, strict=True):
            block.begin(*arrays)
            block.normalise_by(statistics)

    def forward_alone(self, picture: Pictures, depth: int = len(KERNEL_SHAPES)) -> None:
        """Run one picture through `depth` blocks, in slot 0."""
        self.first.forward(0, picture)
        for block in self.inner[: depth - 1]:
            block.forward(0)


def feature_map(block: Block, slot: int) -> Singles:
    """A block's output as (row, column, channel), valid until its next output."""
    return block.layout.pixels(block.output(slot)).transpose(1, 2, 0)


def log_softmax(logits: Singles | Floats) -> Floats:
    wide = logits.astype(np.float64)
    return wide - np.logaddexp.reduce(wide, axis=1, keepdims=True)
