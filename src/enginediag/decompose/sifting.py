"""The sifting kernels: extrema, cubic-spline envelopes, and the loop that subtracts their mean.

Maxima and minima alternate, so one array of knots holds both envelopes: knot j's neighbours on its
own envelope are j - 2 and j + 2. Between two successive knots the envelopes' mean is a single cubic.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, int64, types, uint64
from numba.cpython.unsafe.numbers import trailing_zeros

from enginediag.arrays import Floats
from enginediag.jit import kernel

MIN_EXTREMA = 3  # with fewer, a signal is a trend
NEGLIGIBLE = 1e-9  # swings below this share of the window's peak are rounding errors
_MIRRORED = 4  # knots added at each end, two for each envelope
_WORD = 64  # samples compared at once
_LANES = 4  # samples evaluated at once
_RUN = 64  # knots eliminated before the minors restart from 1, short of overflow at any allowed length
_FUSED = {"contract"}

intrinsic: Any = extending.intrinsic  # callers omit the first argument, which its type hints overlook


def _vector_at(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), ir.VectorType(ir.DoubleType(), _LANES).as_pointer())


@intrinsic
def _compare_word(_: Any, x: Any, start: Any) -> Any:
    """A word whose bit b says that `x` rises after sample start + b, and whether any step is level."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        word, mask = ir.IntType(_WORD), ir.IntType(_LANES)
        rises, level = word(0), mask(0)
        for bit in range(0, _WORD, _LANES):
            here, after = (
                builder.load(_vector_at(context, builder, x, args[0], builder.add(args[1], word(i))), align=8)
                for i in (bit, bit + 1)
            )
            up, same = (builder.bitcast(builder.fcmp_ordered(op, after, here), mask) for op in (">", "=="))
            rises = builder.or_(rises, builder.shl(builder.zext(up, word), word(bit)))
            level = builder.or_(level, same)
        return context.make_tuple(builder, signature.return_type, [rises, builder.zext(level, word)])

    return types.UniTuple(types.uint64, 2)(x, types.int64), generate


@intrinsic
def _subtract_cubic(_: Any, source: Any, target: Any, start: Any, offset: Any, cubic: Any) -> Any:
    """target[start + i] = source[start + i] - cubic(offset + i) for one vector of samples. Unchecked.

    The compiler vectorises long loops only, and most pieces of an envelope span a few samples.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        vector = ir.VectorType(ir.DoubleType(), _LANES)

        def spread(value: Any) -> Any:
            first = builder.insert_element(vector(None), value, ir.IntType(32)(0))
            return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), _LANES)(None))

        time = builder.fadd(spread(args[3]), vector([float(lane) for lane in range(_LANES)]))
        total = spread(builder.extract_value(args[4], 3))
        for power in (2, 1, 0):
            term = spread(builder.extract_value(args[4], power))
            total = builder.fadd(builder.fmul(total, time, flags=[*_FUSED]), term, flags=[*_FUSED])
        samples = builder.load(_vector_at(context, builder, source, args[0], args[2]), align=8)
        place = _vector_at(context, builder, target, args[1], args[2])
        builder.store(builder.fsub(samples, total), place, align=8)

    return types.void(source, target, types.int64, types.float64, cubic), generate


@kernel()
def find_extrema(x: Floats, times: Floats, values: Floats) -> int:
    """Lists the turning points in order and returns their count. A plateau turns at its middle."""
    count, done = uint64(0), 0
    rose = uint64(x[1] > x[0])
    while done + _WORD < x.size:
        rises, level = _compare_word(x, done)
        if level:  # plateaus are rare after the first sift, so go on one sample at a time
            break
        turns = rises ^ (rises << uint64(1) | rose)
        rose = rises >> uint64(_WORD - 1)
        while turns:
            at = done + int64(trailing_zeros(turns))  # type: ignore[call-arg, operator]
            times[count], values[count] = at, x[uint64(at)]
            count += uint64(1)
            turns &= turns - uint64(1)
        done += _WORD
    direction = 0 if done == 0 else 1 if rose else -1
    plateau = done
    for i in range(done, x.size - 1):
        step = int64(x[i + 1] > x[i]) - int64(x[i + 1] < x[i])
        if step:
            times[count], values[count] = np.rint(0.5 * (plateau + i)), x[i]
            count += uint64(step == -direction)
            direction, plateau = step, i + 1
    return int64(count)  # type: ignore[return-value]


@kernel()
def _mirror(t: Floats, y: Floats, first: int, inward: int, count: int, edge: int, edge_value: float) -> None:
    """Adds knots beyond extremum `first`, the nearest to sample `edge` (Rilling et al., 2003)."""
    second = first + inward
    overshoots = edge_value <= y[second] if y[first] > y[second] else edge_value >= y[second]
    reaches_edge = count > _MIRRORED and inward * (2 * t[first] - t[first + 3 * inward] - edge) <= 0
    for i in range(_MIRRORED):
        if overshoots:  # the edge sample is itself an extremum
            axis, source = float(edge), i - 1
        elif reaches_edge:
            axis, source = t[first], i + 1
        else:  # about the edge, each knot staying on its own envelope
            axis, source = float(edge), i ^ 1
        knot = first - inward * (i + 1)
        if source < 0:
            t[knot], y[knot] = edge, edge_value
        elif source < count:
            t[knot], y[knot] = 2 * axis - t[first + inward * source], y[first + inward * source]
        else:
            t[knot], y[knot] = 2 * t[knot + 2 * inward] - axis, y[knot + 2 * inward]


@kernel(fastmath=_FUSED)
def _end_row(outer: float, inner: float, bend: float) -> tuple[float, float]:
    """The not-a-knot equation of the last knot but one, as c + ratio * (its inner neighbour's c) = value."""
    diagonal = outer + 2 * inner
    return (inner - outer) / diagonal, bend * inner / ((outer + inner) * diagonal)


@kernel(fastmath=_FUSED)
def _solve_splines(t: Floats, slope: Floats, ratio: Floats, c: Floats, m: int) -> None:
    """Fills `c` with a sixth of each envelope's second derivative at its knots.

    Each pivot of the tridiagonal elimination is a quotient of successive leading minors. Their
    recurrence has no division, so no step waits for one, and the two envelopes take turns.
    """
    for j in (2, 3):
        ratio[j], c[j] = _end_row(t[j] - t[j - 2], t[j + 2] - t[j], slope[j] - slope[j - 2])
    for start in range(4, m - 4, _RUN):
        own = 1.0, ratio[start - 2], c[start - 2], t[start] - t[start - 2]
        other = 1.0, ratio[start - 1], c[start - 1], t[start + 1] - t[start - 1]
        for j in range(uint64(start), uint64(min(start + _RUN, m - 4))):
            minor, coupling, value, before = own
            after = t[j + uint64(2)] - t[j]
            next_minor = 2 * (before + after) * minor - before * coupling
            inverse_pivot = minor / next_minor
            value = (slope[j] - slope[j - uint64(2)] - before * value) * inverse_pivot
            ratio[j], c[j] = after * inverse_pivot, value
            own, other = other, (next_minor, after * minor, value, after)
    for j in (m - 4, m - 3):
        end_ratio, value = _end_row(t[j + 2] - t[j], t[j] - t[j - 2], slope[j] - slope[j - 2])
        c[j] = (value - end_ratio * c[j - 2]) / (1 - end_ratio * ratio[j - 2])
    next_own, next_other = c[m - 3], c[m - 4]
    for j in range(m - 5, 1, -1):
        value = c[uint64(j)] - ratio[uint64(j)] * next_own
        c[uint64(j)] = value
        next_own, next_other = next_other, value
    for j, step in ((0, 2), (1, 2), (m - 2, -2), (m - 1, -2)):
        near, far = j + step, j + 2 * step
        c[j] = c[near] + (c[far] - c[near]) * (t[j] - t[near]) / (t[far] - t[near])


@kernel(fastmath=_FUSED)
def _mean_cubics(knots: Floats, m: int) -> None:
    """Rows 0 and 1 hold the knots. Column j of rows 1 to 4 becomes the mean's cubic after knot j + 1."""
    t, y, b, c, d, ratio = knots[0], knots[1], knots[2], knots[3], knots[4], knots[5]
    for j in range(m - 2):
        d[j] = 1 / (t[j + 2] - t[j])
        b[j] = (y[j + 2] - y[j]) * d[j]
    _solve_splines(t, b, ratio, c, m)
    # The compiler gives up vectorising a loop over many arrays, hence one loop for each result.
    for j in range(m - 2):
        b[j] -= (t[j + 2] - t[j]) * (2 * c[j] + c[j + 2])
    for j in range(m - 2):
        d[j] *= c[j + 2] - c[j]
    for j in range(m - 3):
        gap = t[j + 1] - t[j]
        y[j] = 0.5 * (y[j + 1] + y[j] + gap * (b[j] + gap * (3 * c[j] + gap * d[j])))
    for j in range(m - 3):
        gap = t[j + 1] - t[j]
        b[j] = 0.5 * (b[j + 1] + b[j] + 3 * gap * (2 * c[j] + gap * d[j]))
    for j in range(m - 3):
        c[j] = 1.5 * (c[j + 1] + c[j] + (t[j + 1] - t[j]) * d[j])
    for j in range(m - 3):
        d[j] = 0.5 * (d[j + 1] + d[j])


@kernel(inline="always")
def _subtract_pieces(source: Floats, target: Floats, n: int, knots: Floats, m: int, vectors: int) -> None:
    """Each piece writes whole vectors, and the next piece overwrites what ran past its end."""
    t = knots[0]
    first, last = 1, m - 3
    while t[first + 1] <= 0:
        first += 1
    while t[last] >= n:
        last -= 1
    start, offset = 0, -t[first]
    for piece in range(first - 1, last):
        j = uint64(piece)
        cubic = knots[1, j], knots[2, j], knots[3, j], knots[4, j]
        end = n if piece == last - 1 else int64(t[j + uint64(2)])
        while True:
            for i in range(vectors):
                _subtract_cubic(source, target, start + i * _LANES, offset + i * _LANES, cubic)
            start += vectors * _LANES
            if start >= end:
                break
            offset += vectors * _LANES
        start, offset = end, 0.0


@kernel()
def _sift(source: Floats, target: Floats, n: int, knots: Floats) -> bool:
    """Subtracts the mean of the envelopes, unless the signal is only a trend."""
    t, y = knots[0], knots[1]
    count = find_extrema(source[:n], t[_MIRRORED:], y[_MIRRORED:])
    m = count + 2 * _MIRRORED
    if count < MIN_EXTREMA:
        return False
    for j in range(_MIRRORED + 1, _MIRRORED + count):
        if abs(y[j] - y[_MIRRORED]) > NEGLIGIBLE:
            break
    else:
        return False
    for first, inward, edge in ((_MIRRORED, 1, 0), (_MIRRORED + count - 1, -1, n - 1)):
        _mirror(t, y, first, inward, count, edge, source[edge])
    _mean_cubics(knots, m)
    # A stride that covers most pieces in one step spares the mispredicted branches.
    if n < 3 * count:
        _subtract_pieces(source, target, n, knots, m, 1)
    elif n < 6 * count:
        _subtract_pieces(source, target, n, knots, m, 2)
    else:
        _subtract_pieces(source, target, n, knots, m, 4)
    return True


def workspace(n: int) -> Floats:
    """Scratch rows for `add_modes`, padded for the mirrored knots and for vectors that run past the end."""
    row = (n // _WORD + 2) * _WORD + 8
    flat = np.zeros(8 * row + 8)
    skip = -flat.ctypes.data % 64 // 8  # rows that start on a cache line load faster
    return flat[skip : skip + 8 * row].reshape(8, row)


@kernel()
def add_modes(remainder: Floats, modes: Floats, sifts: int, scratch: Floats) -> int:
    """Moves the modes out of `remainder`, adds them to `modes`, and returns the number of sifts."""
    n, done = remainder.size, 0
    source, target = scratch[6], scratch[7]
    for i in range(n):
        source[i] = remainder[i]
    for k in range(len(modes)):
        for _ in range(sifts):
            if not _sift(source, target, n, scratch):
                return done
            source, target = target, source
            done += 1
        mode = modes[k]
        for i in range(n):
            mode[i] += source[i]
            remainder[i] -= source[i]
            source[i] = remainder[i]
    return done
