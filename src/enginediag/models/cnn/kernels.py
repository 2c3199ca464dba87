"""The CNN's inner loops, each over one picture.

Feature maps are planes of shape (channels, length), laid out by `layout.Planes`. Channels come in
fours and taps in threes, so that a tile of twelve vector sums and its operands fill 16 registers.
Wide vectors change the order of no sum, so they change no result.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from enginediag.arrays import Floats, Singles
from enginediag.jit import kernel
from enginediag.vectors import SINGLES as LANES
from enginediag.vectors import (
    WIDTH,
    aligned_zeros,
    broadcast_wide,
    deinterleave,
    if_greater,
    interleave,
    load,
    load_repeated,
    load_wide,
    multiply_add,
    singles,
    store,
    total,
    wide_singles,
)

Offsets = NDArray[np.int64]

WIDE = WIDTH * LANES
TILE = 6 * LANES  # three wide vectors, or twice that
# Short enough to stay in the first cache, and for float32 sums to stay accurate.
CHUNK = 1024


@kernel(inline="always")
def _add_scaled(sums: Any, three: Any, factor: Any) -> Any:
    return (
        multiply_add(three[0], factor, sums[0]),
        multiply_add(three[1], factor, sums[1]),
        multiply_add(three[2], factor, sums[2]),
    )


@kernel()
def convolve(x: Singles, taps: Offsets, weights: Singles, start: int, stop: int, out: Singles) -> None:
    """out[c, p] = sum over t of weights[t, c] * x.flat[taps[t] + p]."""
    channels, length = out.shape
    zero = wide_singles(0)
    for p in range(start, stop, 3 * WIDE):
        for c in range(0, channels, 4):
            s0 = s1 = s2 = s3 = (zero, zero, zero)
            w = c
            for tap in taps:
                at = tap + p
                pixels = load_wide(x, at), load_wide(x, at + WIDE), load_wide(x, at + 2 * WIDE)
                s0 = _add_scaled(s0, pixels, broadcast_wide(weights, w))
                s1 = _add_scaled(s1, pixels, broadcast_wide(weights, w + 1))
                s2 = _add_scaled(s2, pixels, broadcast_wide(weights, w + 2))
                s3 = _add_scaled(s3, pixels, broadcast_wide(weights, w + 3))
                w += channels
            for k in range(3):
                at = c * length + p + k * WIDE
                store(out, at, s0[k])
                store(out, at + length, s1[k])
                store(out, at + 2 * length, s2[k])
                store(out, at + 3 * length, s3[k])


@kernel()
def correlate(x: Singles, taps: Offsets, y: Singles, start: int, stop: int, sums: Floats) -> None:
    """sums[t, c] += sum over p of x.flat[taps[t] + p] * y[c, p]. A wide vector holds WIDTH channels."""
    channels, length = y.shape
    zero, together = wide_singles(0), 4 * WIDTH
    packed, tile = aligned_zeros(together * CHUNK, np.float32), aligned_zeros(12 * WIDE, np.float32)
    for first in range(start, stop, CHUNK):
        last = min(first + CHUNK, stop)
        for c in range(0, channels, together):
            count = min(together, channels - c)  # lanes beyond these hold junk, which is left out
            for p in range(0, last - first, LANES):
                for k in range(count):
                    store(packed, p * together + k * LANES, load(y, (c + k) * length + first + p))
            for t in range(0, taps.size, 3):
                s0 = s1 = s2 = s3 = (zero, zero, zero)
                t0, t1, t2 = taps[t], taps[t + 1], taps[t + 2]
                for p in range(first, last, LANES):
                    pixels = load_repeated(x, t0 + p), load_repeated(x, t1 + p), load_repeated(x, t2 + p)
                    at = (p - first) * together
                    s0 = _add_scaled(s0, pixels, load_wide(packed, at))
                    s1 = _add_scaled(s1, pixels, load_wide(packed, at + WIDE))
                    s2 = _add_scaled(s2, pixels, load_wide(packed, at + 2 * WIDE))
                    s3 = _add_scaled(s3, pixels, load_wide(packed, at + 3 * WIDE))
                for k in range(3):
                    for place, own in enumerate((s0[k], s1[k], s2[k], s3[k])):
                        store(tile, (4 * k + place) * WIDE, own)
                for k in range(3):
                    for channel in range(count):
                        lanes = load(tile, (k * together + channel) * LANES)
                        sums[np.uintp(t + k), np.uintp(c + channel)] += total(lanes)


@kernel()
def activate(z: Singles, scale: Singles, shift: Singles, inside: Singles, out: Singles) -> None:
    """Batch norm and ReLU, with zeros in the padding."""
    channels, length = z.shape
    zero = singles(0)
    for c in range(channels):
        factor, offset = singles(scale[c]), singles(shift[c])
        for p in range(0, length, LANES):
            y = multiply_add(load(z, c * length + p), factor, offset)
            store(out, c * length + p, if_greater(load(inside, p), zero, if_greater(y, zero, y, zero), zero))


@kernel()
def gate_into(values: Singles, gate: Singles, target: Singles, sums: Floats) -> None:
    """Replace `target` by u = `values` where `gate` > 0, and add u and u * `target` to the rows of `sums`.

    Batch norm needs these sums in both directions. A gate of one plane serves all channels.
    """
    channels, length = values.shape
    zero = singles(0)
    for c in range(channels):
        gate_row = c % gate.shape[0] * length
        for first in range(0, length, CHUNK):
            plain = weighted = zero
            for p in range(first, min(first + CHUNK, length), LANES):
                at = c * length + p
                u = if_greater(load(gate, gate_row + p), zero, load(values, at), zero)
                plain, weighted = plain + u, multiply_add(u, load(target, at), weighted)
                store(target, at, u)
            sums[0, c] += total(plain)
            sums[1, c] += total(weighted)


@kernel(inline="always")
def _larger(a: Any, b: Any) -> Any:
    return if_greater(b, a, b, a)


@kernel()
def pool(z: Singles, grid: tuple[int, int, int], out: Singles, out_grid: tuple[int, int, int]) -> None:
    """2 x 2 max pooling. A grid is (side, origin, stride)."""
    _, origin, stride = grid
    side, out_origin, out_stride = out_grid
    for c in range(z.shape[0]):
        for row in range(side):
            for step in range(0, side, LANES):
                column = min(step, side - LANES)  # the last vector overlaps the one before
                at = c * z.shape[1] + origin + 2 * (row * stride + column)
                left, right = deinterleave(
                    _larger(load(z, at), load(z, at + stride)),
                    _larger(load(z, at + LANES), load(z, at + stride + LANES)),
                )
                store(out, c * out.shape[1] + out_origin + row * out_stride + column, _larger(left, right))


@kernel()
def unpool(
    pooled_gradient: Singles,
    pooled_grid: tuple[int, int, int],
    z: Singles,
    grid: tuple[int, int, int],
    terms: Singles,
    out: Singles,
) -> None:
    """The gradient at `z`: slope * z + offset, plus scale * the pooled gradient at each first maximum."""
    side, origin, stride = grid
    half, pooled_origin, pooled_stride = pooled_grid
    zero = singles(0)
    for c in range(z.shape[0]):
        scale, slope, offset = singles(terms[0, c]), singles(terms[1, c]), singles(terms[2, c])
        for row in range(half):
            pooled_row = c * pooled_gradient.shape[1] + pooled_origin + row * pooled_stride
            for step in range(0, half, LANES):
                column = min(step, half - LANES)
                at = c * z.shape[1] + origin + 2 * (row * stride + column)
                z0, z1 = deinterleave(load(z, at), load(z, at + LANES))
                z2, z3 = deinterleave(load(z, at + stride), load(z, at + stride + LANES))
                g = multiply_add(scale, load(pooled_gradient, pooled_row + column), zero)
                top, bottom = _larger(z0, z1), _larger(z2, z3)
                for left, right, share, to in (
                    (z0, z1, if_greater(bottom, top, zero, g), at),
                    (z2, z3, if_greater(bottom, top, g, zero), at + stride),
                ):
                    first, second = interleave(
                        multiply_add(slope, left, offset) + if_greater(right, left, zero, share),
                        multiply_add(slope, right, offset) + if_greater(right, left, share, zero),
                    )
                    store(out, to, first)
                    store(out, to + LANES, second)
        if side % 2:  # pooling drops the last row and column, but they count in the statistics
            for k in range(side):
                for p in (origin + (side - 1) * stride + k, origin + k * stride + side - 1):
                    out[c, p] = terms[1, c] * z[c, p] + terms[2, c]


@kernel()
def look_up_and_pool(
    levels: NDArray[np.uint16],
    table: Singles,
    out: Singles,
    out_grid: tuple[int, int, int],
    winners: NDArray[np.uint8],
) -> None:
    """The first convolution and its pooling, noting in `winners` which corner (0 to 3) held each maximum.

    `table[level, tap]` is what a pixel adds to the eight channels: 25 additions replace 75 products.
    """
    side, origin, stride = out_grid
    pooled = np.empty((side, LANES), np.float32)
    for row in range(side):
        for column in range(side):
            z0 = z1 = z2 = z3 = singles(0)
            for i in range(6):
                for j in range(6):
                    level = levels[np.uintp(2 * row + i), np.uintp(2 * column + j)]
                    at = (25 * level + 5 * i + j) * LANES
                    if i < 5 and j < 5:
                        z0 += load(table, at)
                    if i < 5 and j > 0:
                        z1 += load(table, at - LANES)
                    if i > 0 and j < 5:
                        z2 += load(table, at - 5 * LANES)
                    if i > 0 and j > 0:
                        z3 += load(table, at - 6 * LANES)
            top, bottom = _larger(z0, z1), _larger(z2, z3)
            upper, lower = (
                if_greater(z1, z0, singles(1), singles(0)),
                if_greater(z3, z2, singles(3), singles(2)),
            )
            store(pooled, column * LANES, _larger(top, bottom))
            store(winners, (row * side + column) * LANES, if_greater(bottom, top, lower, upper))
        for column in range(side):
            for c in range(LANES):
                out[c, np.uintp(origin + row * stride + column)] = pooled[column, c]


@kernel()
def correlate_winners(
    levels: NDArray[np.uint16],
    colours: Singles,
    gradient: Singles,
    grid: tuple[int, int, int],
    winners: NDArray[np.uint8],
    sums: Singles,
) -> None:
    """Add to `sums` (channel, 5, 16) each winner's colour patch times its gradient.

    A patch row is 5 pixels of 3 colours, and the 16th value is junk. `colours` has a vector for each level.
    """
    side, origin, stride = grid
    width = 3 * levels.shape[1]
    picture = np.empty(levels.size * 3 + LANES, np.float32)
    corners = np.array([0, 3, width, width + 3])
    painted, zero = 0, wide_singles(0)
    for row in range(side):
        while painted < 2 * row + 6:
            for column in range(levels.shape[1]):
                store(picture, painted * width + 3 * column, load(colours, LANES * levels[painted, column]))
            painted += 1
        for c in range(LANES):
            for part in range(0, 2 * LANES, WIDE):
                a0 = a1 = a2 = a3 = a4 = zero
                for column in range(side):
                    g = broadcast_wide(gradient, c * gradient.shape[1] + origin + row * stride + column)
                    at = 2 * row * width + 6 * column + corners[winners[row, column, c]] + part
                    a0 = multiply_add(g, load_wide(picture, at), a0)
                    a1 = multiply_add(g, load_wide(picture, at + width), a1)
                    a2 = multiply_add(g, load_wide(picture, at + 2 * width), a2)
                    a3 = multiply_add(g, load_wide(picture, at + 3 * width), a3)
                    a4 = multiply_add(g, load_wide(picture, at + 4 * width), a4)
                for line, own in enumerate((a0, a1, a2, a3, a4)):
                    at = 2 * LANES * (5 * c + line) + part
                    store(sums, at, load_wide(sums, at) + own)
