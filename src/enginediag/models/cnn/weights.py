"""The CNN's shape and weights. Nothing here needs numba."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from enginediag.arrays import Floats, Singles
from enginediag.models.cnn_pictures import SIDE

EPSILON = 1e-3  # Keras's default for batch norm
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

    @classmethod
    def from_arrays(cls, arrays: list[Singles]) -> Self:
        """The reverse of `arrays`. The kernels check no bounds, so any other shapes raise ValueError."""
        weights = cls.initial(arrays[-len(KERNEL_SHAPES) - 1].size, np.random.default_rng(0))
        if [array.shape for array in arrays] != [array.shape for array in weights.arrays]:
            raise ValueError("its layers have other shapes")
        for array, values in zip(weights.arrays, arrays, strict=True):
            array[:] = values
        if not weights.finite:
            raise ValueError("some weights are NaN or infinite")
        return weights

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


def log_softmax(logits: Singles | Floats) -> Floats:
    wide = logits.astype(np.float64)
    return wide - np.logaddexp.reduce(wide, axis=1, keepdims=True)
