"""Vectors of four float64 for numba kernels, in portable LLVM instructions.

They take +, -, * and /, with each other and with numbers. Arrays must be C-contiguous. An index counts
elements of the flattened array and is not checked.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import extending, types

intrinsic: Any = extending.intrinsic  # its type hints keep the first argument, which callers never pass

LANES = 4
_DOUBLES = ir.VectorType(ir.DoubleType(), LANES)


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="float64x4")


@extending.register_model(_VectorType)
class _VectorModel(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _DOUBLES)


_vector = _VectorType()


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    array = signature.args[0]
    assert (array.dtype, array.layout) == (types.float64, "C")
    data = context.make_array(array)(context, builder, args[0]).data
    return builder.bitcast(builder.gep(data, [args[1]]), _DOUBLES.as_pointer())


def _shuffle(builder: Any, lanes: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(lanes, lanes, ir.VectorType(ir.IntType(32), LANES)(order))


def _widen(builder: Any, value: Any) -> Any:
    if value.type == _DOUBLES:
        return value
    return _shuffle(builder, builder.insert_element(_DOUBLES(None), value, ir.IntType(32)(0)), [0] * LANES)


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=8, typ=_DOUBLES)

    return _vector(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args), align=8)

    return types.void(array, types.intp, _vector), emit


@intrinsic
def spread(_: Any, value: Any) -> Any:
    """One number in every lane."""
    return _vector(types.float64), lambda context, builder, signature, args: _widen(builder, args[0])


@intrinsic
def flipped(_: Any, lanes: Any) -> Any:
    """The lanes in reverse order."""
    return _vector(_vector), lambda context, builder, _, args: _shuffle(builder, args[0], [3, 2, 1, 0])


@intrinsic
def total(_: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sums = args[0]
        for step in (2, 1):
            sums = builder.fadd(sums, _shuffle(builder, sums, [lane ^ step for lane in range(LANES)]))
        return builder.extract_element(sums, ir.IntType(32)(0))

    return types.float64(_vector), emit


def _define(operation: Any, instruction: str) -> None:
    @extending.type_callable(operation)
    def result_type(_: Any) -> Any:
        return lambda a, b: _vector if _vector in (a, b) else None

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return getattr(builder, instruction)(*(_widen(builder, value) for value in args), flags=["contract"])

    for operands in ((_vector, _vector), (_vector, types.float64), (types.float64, _vector)):
        extending.lower_builtin(operation, *operands)(emit)


_define(operator.add, "fadd")
_define(operator.iadd, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
