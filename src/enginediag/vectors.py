"""Vectors of floats for numba kernels, in portable LLVM instructions.

The auto-vectoriser will not hold a tile of sums in registers, so the hottest kernels spell theirs out.
A vector has 32 bytes, and a wide one as many as the processor's registers. They take +, -, * and /, with
each other and with numbers. Arrays must be C-contiguous. An index counts elements of the flattened array
and is not checked.
"""

import operator
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import extending, types

intrinsic: Any = extending.intrinsic  # its type hints keep the first argument, which callers never pass

CACHE_LINE = 64  # bytes
DOUBLES, SINGLES = 4, 8  # lanes
WIDTH = 2 if binding.get_host_cpu_features().get("avx512f") else 1  # of a wide vector, in plain ones


@extending.register_jitable
def aligned_zeros(size: int, dtype: Any) -> Any:
    """Zeros that start on a cache line, since a vector that straddles two costs double."""
    spare = np.zeros(size + CACHE_LINE, dtype)
    skip = -np.int64(spare.ctypes.data) % CACHE_LINE // spare.itemsize
    return spare[skip : skip + size]


class _Vector(types.Type):
    def __init__(self, dtype: Any, width: int = 1) -> None:
        self.dtype, self.lanes = dtype, width * {types.float64: DOUBLES, types.float32: SINGLES}[dtype]
        super().__init__(name=f"{dtype}x{self.lanes}")


@extending.register_model(_Vector)
class _Model(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Vector) -> None:
        super().__init__(manager, kind, ir.VectorType(manager[kind.dtype].get_value_type(), kind.lanes))


def _address(context: Any, builder: Any, signature: Any, args: Any, pointee: Any) -> Any:
    assert signature.args[0].layout == "C"
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.bitcast(builder.gep(data, [args[1]]), pointee.as_pointer())


def _shuffle(builder: Any, a: Any, order: list[int], b: Any = None) -> Any:
    return builder.shuffle_vector(a, b or a, ir.VectorType(ir.IntType(32), len(order))(order))


def _repeated(builder: Any, value: Any, lanes: int) -> Any:
    """A number or a vector, repeated to fill so many lanes."""
    if not isinstance(value.type, ir.VectorType):
        value = builder.insert_element(ir.VectorType(value.type, 1)(None), value, ir.IntType(32)(0))
    return _shuffle(builder, value, [lane % value.type.count for lane in range(lanes)])


def _loader(read_width: int, width: int) -> Any:
    """A `read_width` of 0 reads one element."""

    def load(_: Any, array: Any, index: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            read = context.get_value_type(_Vector(array.dtype, read_width) if read_width else array.dtype)
            value = builder.load(_address(context, builder, signature, args, read), align=1, typ=read)
            return _repeated(builder, value, signature.return_type.lanes)

        return _Vector(array.dtype, width)(array, types.intp), emit

    return intrinsic(load)


load, load_wide = _loader(1, 1), _loader(WIDTH, WIDTH)
load_repeated = _loader(1, WIDTH)  # a plain vector in each part of a wide one
broadcast_wide = _loader(0, WIDTH)  # one element in every lane


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """For a uint8 array, the values must be whole numbers that fit."""
    assert array.dtype in (value.dtype, types.uint8)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        lanes = args[2]
        if array.dtype == types.uint8:
            whole, small = (ir.VectorType(ir.IntType(bits), value.lanes) for bits in (32, 8))
            lanes = builder.trunc(builder.fptosi(lanes, whole), small)
        builder.store(lanes, _address(context, builder, signature, args, lanes.type), align=1)

    return types.void(array, types.intp, value), emit


def _filler(kind: _Vector) -> Any:
    def fill(_: Any, value: Any) -> Any:
        return kind(kind.dtype), lambda context, builder, _, args: _repeated(builder, args[0], kind.lanes)

    return intrinsic(fill)


# One number in every lane.
doubles = _filler(_Vector(types.float64))
singles, wide_singles = (_filler(_Vector(types.float32, width)) for width in (1, WIDTH))


@intrinsic
def if_greater(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", args[0], args[1]), args[2], args[3])

    return a(a, a, a, a), emit


@intrinsic
def total(_: Any, a: Any) -> Any:
    """The sum of the lanes, added in a fixed order."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sums, step = args[0], a.lanes
        while step := step // 2:
            sums = builder.fadd(sums, _shuffle(builder, sums, [lane ^ step for lane in range(a.lanes)]))
        return builder.extract_element(sums, ir.IntType(32)(0))

    return a.dtype(a), emit


@intrinsic
def flipped(_: Any, a: Any) -> Any:
    """The lanes in reverse order."""
    return a(a), lambda context, builder, _, args: _shuffle(builder, args[0], [*range(a.lanes)][::-1])


def _rearrangement(order: list[int]) -> Any:
    def rearrange(_: Any, a: Any, b: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            halves = [_shuffle(builder, args[0], own, args[1]) for own in (order[:SINGLES], order[SINGLES:])]
            return context.make_tuple(builder, signature.return_type, halves)

        return types.UniTuple(a, 2)(a, a), emit

    return intrinsic(rearrange)


# Two vectors of singles to their evens and odds, and back.
deinterleave = _rearrangement([*range(0, 2 * SINGLES, 2), *range(1, 2 * SINGLES, 2)])
interleave = _rearrangement([lane + half for lane in range(SINGLES) for half in (0, SINGLES)])


@intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, fused where the processor can. Unlike the operators, it leaves no choice of what to fuse."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        name, shape = f"llvm.fmuladd.v{a.lanes}f{a.dtype.bitwidth}", args[0].type
        function = builder.module.globals.get(name) or ir.Function(
            builder.module, ir.FunctionType(shape, [shape] * 3), name
        )
        return builder.call(function, args)

    return a(a, a, a), emit


def _define(operation: Any, instruction: str) -> None:
    @extending.type_callable(operation)
    def result_type(_: Any) -> Any:
        return lambda a, b: next((one for one in (a, b) if isinstance(one, _Vector)), None)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        operands = (_repeated(builder, value, signature.return_type.lanes) for value in args)
        return getattr(builder, instruction)(*operands, flags=["contract"])

    for operands in ((_Vector, _Vector), (_Vector, types.Float), (types.Float, _Vector)):
        extending.lower_builtin(operation, *operands)(emit)


_define(operator.add, "fadd")
_define(operator.iadd, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
