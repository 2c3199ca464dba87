"""The CNN's blocks, joined into a stack."""

from enginediag.models.cnn.blocks import FirstBlock, InnerBlock
from enginediag.models.cnn.weights import KERNEL_SHAPES, Weights
from enginediag.models.cnn_pictures import Pictures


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
