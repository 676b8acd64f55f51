"""Vectors of 16 floats for kernels, with ``+``, ``-``, ``*`` and ``/``.

Left to itself the compiler vectorises only long loops well, and a loop over 80 topics is short.
These vectors make a fit about twice as fast (``python -m benchmarks.plumbing``). LLVM splits them
to suit any processor. Nothing here checks bounds.
"""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

LANES = 16

# numba's own annotations would have callers pass the typing context too.
intrinsic: Any = extending.intrinsic

_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INDICES = ir.VectorType(ir.IntType(32), LANES)


def padded(rows: int, columns: int, *, clear: bool = True) -> np.ndarray:
    """A float32 matrix whose rows are whole vectors, each vector on its own cache line."""
    width = math.ceil(columns / LANES) * LANES
    memory = (np.zeros if clear else np.empty)(rows * width + LANES, np.float32)
    skip = -memory.ctypes.data % (4 * LANES) // 4
    return memory[skip : skip + rows * width].reshape(rows, width)


def pad(matrix: np.ndarray) -> np.ndarray:
    """A `padded` copy of `matrix`."""
    copy = padded(*matrix.shape)
    copy[:, : matrix.shape[1]] = matrix
    return copy


class _Vector(types.Type):
    def __init__(self) -> None:
        super().__init__("Vector")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        super().__init__(manager, vector, _FLOATS)


_VECTOR = _Vector()


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    matrix = context.make_array(signature.args[0])(context, builder, arguments[0])
    row, column = (
        context.cast(builder, arguments[i], signature.args[i], types.intp) for i in (1, 2)
    )
    start = builder.mul(row, builder.extract_value(matrix.shape, 1))
    place = builder.gep(builder.gep(matrix.data, [start]), [column])
    return builder.bitcast(place, _FLOATS.as_pointer())


def _is_matrix(matrix: Any) -> bool:
    return (matrix.dtype, matrix.ndim, matrix.layout) == (types.float32, 2, "C")


@intrinsic
def load(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """``matrix[row, column : column + LANES]``."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return (_VECTOR(matrix, row, column), emit) if _is_matrix(matrix) else None


@intrinsic
def store(_: Any, matrix: Any, row: Any, column: Any, vector: Any) -> Any:
    """``matrix[row, column : column + LANES] = vector``."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[3], _address(context, builder, signature, arguments), align=4)

    return (types.none(matrix, row, column, vector), emit) if _is_matrix(matrix) else None


@intrinsic
def splat(_: Any, number: Any) -> Any:
    """The number in every lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        single = context.cast(builder, arguments[0], number, types.float32)
        first = builder.insert_element(_FLOATS(None), single, ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, _INDICES(None))

    return _VECTOR(number), emit


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of the lanes."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        shape = ir.FunctionType(ir.FloatType(), [ir.FloatType(), _FLOATS])
        name = f"llvm.vector.reduce.fadd.v{LANES}f32"
        reduce = cgutils.get_or_insert_function(builder.module, shape, name)
        return builder.call(reduce, [ir.FloatType()(-0.0), arguments[0]], fastmath=("reassoc",))

    return types.float32(vector), emit


@intrinsic
def ratios(_: Any, vectors: Any, counts: Any, fitted: Any, at: Any) -> Any:
    """Four `total`s at once, and one division for them all.

    The totals of the four `vectors` go to ``fitted[at : at + 4]``. The result is a `splat` of each
    of ``counts[at : at + 4]``, divided by its total.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def pick(left: Any, right: Any, lanes: Sequence[int]) -> Any:
            mask = ir.VectorType(ir.IntType(32), len(lanes))(list(lanes))
            return builder.shuffle_vector(left, right, mask)

        def add(left: Any, right: Any, lanes: Sequence[int], distance: int) -> Any:
            others = [lane + distance for lane in lanes]
            return builder.fadd(pick(left, right, lanes), pick(left, right, others))

        def place(number: int) -> Any:
            array = context.make_array(signature.args[number])(context, builder, arguments[number])
            four = ir.VectorType(ir.FloatType(), 4)
            return builder.bitcast(builder.gep(array.data, [arguments[3]]), four.as_pointer())

        given = cgutils.unpack_tuple(builder, arguments[0])
        a, b, c, d = (add(vector, vector, range(8), 8) for vector in given)
        # In this order no value leaves its group of four lanes, which is quickest.
        evens = 0, 2, 8, 10, 4, 6, 12, 14
        halves = add(add(a, b, evens, 1), add(c, d, evens, 1), evens, 1)
        totals = add(halves, halves, range(4), 4)
        builder.store(totals, place(2), align=4)
        found = builder.fdiv(builder.load(place(1), align=4), totals)
        splats = [pick(found, found, [lane] * LANES) for lane in range(4)]
        return context.make_tuple(builder, signature.return_type, splats)

    return types.UniTuple(_VECTOR, 4)(vectors, counts, fitted, at), emit


@intrinsic
def maximum(_: Any, left: Any, right: Any) -> Any:
    """The larger value in each lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *arguments), *arguments)

    return _VECTOR(left, right), emit


def _define(instruction: str, *operators: Callable[..., Any]) -> None:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return getattr(builder, instruction)(*arguments, flags=("contract",))

        return _VECTOR(left, right), emit

    def choose(left: Any, right: Any) -> Any:
        def lanewise(left: Any, right: Any) -> Any:
            return apply(left, right)

        return lanewise if left == right == _VECTOR else None

    for symbol in operators:
        overload(symbol)(choose)


_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub)
_define("fmul", operator.mul)
_define("fdiv", operator.truediv)
