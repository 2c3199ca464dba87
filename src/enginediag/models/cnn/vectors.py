"""Vectors of eight float32 for numba kernels, in portable LLVM instructions.

The auto-vectoriser will not hold a tile of sums in registers, so the CNN's kernels spell theirs out.
Arrays must be C-contiguous. An index counts elements of the flattened array and is not checked.
"""

from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, register_model

intrinsic: Any = extending.intrinsic  # its type hints keep the first argument, which callers never pass

LANES = 8
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(32), LANES)
_BYTES = ir.VectorType(ir.IntType(8), LANES)


class VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="float32x8")


@register_model(VectorType)
class VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


vector = VectorType()
_pair = types.UniTuple(vector, 2)


def _holds(array: Any, *dtypes: Any) -> bool:
    return isinstance(array, types.Array) and array.layout == "C" and array.dtype in dtypes


def _address(context: Any, builder: Any, signature: Any, args: Any, pointee: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.bitcast(builder.gep(data, [args[1]]), pointee.as_pointer())


def _shuffle(builder: Any, a: Any, b: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(a, b, _INTEGERS(lanes))


def _spread(builder: Any, value: Any) -> Any:
    first = builder.insert_element(_FLOATS(None), value, ir.IntType(32)(0))
    return _shuffle(builder, first, first, [0] * LANES)


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args, _FLOATS), align=4, typ=_FLOATS)

    return (vector(array, types.intp), emit) if _holds(array, types.float32) else None


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Write eight values, which for a uint8 array must be whole numbers that fit."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        lanes = args[2]
        if array.dtype == types.uint8:
            lanes = builder.trunc(builder.fptosi(lanes, _INTEGERS), _BYTES)
        builder.store(lanes, _address(context, builder, signature, args, lanes.type), align=1)

    fits = _holds(array, types.float32, types.uint8)
    return (types.void(array, types.intp, vector), emit) if fits else None


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """One number in every lane."""
    return vector(types.float32), lambda context, builder, signature, args: _spread(builder, args[0])


@intrinsic
def broadcast(_: Any, array: Any, index: Any) -> Any:
    """One element in every lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        element = ir.FloatType()
        return _spread(
            builder, builder.load(_address(context, builder, signature, args, element), typ=element)
        )

    return (vector(array, types.intp), emit) if _holds(array, types.float32) else None


@intrinsic
def add(_: Any, a: Any, b: Any) -> Any:
    return vector(vector, vector), lambda context, builder, signature, args: builder.fadd(*args)


@intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, fused where the processor can."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        shape = ir.FunctionType(_FLOATS, [_FLOATS] * 3)
        return builder.call(cgutils.get_or_insert_function(builder.module, shape, "llvm.fmuladd.v8f32"), args)

    return vector(vector, vector, vector), emit


@intrinsic
def if_greater(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", args[0], args[1]), args[2], args[3])

    return vector(vector, vector, vector, vector), emit


@intrinsic
def total(_: Any, a: Any) -> Any:
    """The sum of the lanes, added in a fixed order."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sums = args[0]
        for step in (4, 2, 1):
            sums = builder.fadd(sums, _shuffle(builder, sums, sums, [lane ^ step for lane in range(LANES)]))
        return builder.extract_element(sums, ir.IntType(32)(0))

    return types.float32(vector), emit


def _rearrangement(order: list[int]) -> Any:
    def rearrange(_: Any, a: Any, b: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            halves = [_shuffle(builder, args[0], args[1], lanes) for lanes in (order[:LANES], order[LANES:])]
            return context.make_tuple(builder, _pair, halves)

        return _pair(vector, vector), emit

    return intrinsic(rearrange)


# Sixteen values to their evens and odds, and back.
deinterleave = _rearrangement([*range(0, 2 * LANES, 2), *range(1, 2 * LANES, 2)])
interleave = _rearrangement([lane + half for lane in range(LANES) for half in (0, LANES)])
