"""A vector type for Numba, so that a kernel can keep a whole table row in registers.

`lanes(table)` views a float32 matrix as a list of vectors. The width is part of the view's type, so Numba
compiles and caches a kernel once per width, and LLVM lowers it to whatever the processor has.
Vectors support `+`, `-` and `*`, with each other and with numbers.
"""

import operator
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

intrinsic: Any = extending.intrinsic  # its declared type keeps the first parameter, which callers do not pass
CACHE_LINE = 64
I32, I64, F32 = ir.IntType(32), ir.IntType(64), ir.FloatType()


@cache
def _row_type(width: int) -> np.dtype:
    return np.dtype([("lane", np.float32, (width,))])


def lanes(table: np.ndarray) -> np.ndarray:
    """View the last axis of a contiguous float32 array as vectors."""
    return table.reshape(-1).view(_row_type(table.shape[-1]))


def aligned(*shape: int) -> np.ndarray:
    """An uninitialised float32 array that starts on a cache line, so that no row straddles more than it must."""
    size = 4 * int(np.prod(shape))
    memory = np.empty(size + CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % CACHE_LINE
    return memory[start : start + size].view(np.float32).reshape(shape)


class Vector(types.Type):
    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"Vector{width}")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        super().__init__(manager, kind, ir.VectorType(F32, kind.width))


def _vector_of(table: Any) -> Vector:
    return Vector(table.dtype.size // 4)


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """A pointer to the vector that a call's first two arguments, a table and a row, name."""
    table = signature.args[0]
    data = context.make_array(table)(context, builder, args[0]).data
    return builder.bitcast(builder.gep(data, [args[1]]), context.get_value_type(_vector_of(table)).as_pointer())


def _widen(context: Any, builder: Any, value: Any, kind: Any, width: int) -> Any:
    if isinstance(kind, Vector):
        return value
    blank = ir.VectorType(F32, width)(ir.Undefined)
    first = builder.insert_element(blank, context.cast(builder, value, kind, types.float32), I32(0))
    return builder.shuffle_vector(first, blank, ir.VectorType(I32, width)([0] * width))


def _call(builder: Any, name: str, result: Any, *args: Any, flags: tuple[str, ...] = ()) -> Any:
    function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(result, [a.type for a in args]), name)
    return builder.call(function, args, fastmath=flags)


@intrinsic
def load(_: Any, table: Any, row: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=4)

    return _vector_of(table)(table, types.int64), emit


@intrinsic
def store(_: Any, table: Any, row: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args), align=4)

    return types.void(table, types.int64, _vector_of(table)), emit


@intrinsic
def stream(_: Any, table: Any, row: Any, vector: Any) -> Any:
    """Store past the cache. The row must start on a cache line, and `fence` must follow the last such store."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        written = builder.store(args[2], _address(context, builder, signature, args), align=CACHE_LINE)
        written.set_metadata("nontemporal", builder.module.add_metadata([I32(1)]))

    return types.void(table, types.int64, _vector_of(table)), emit


@intrinsic
def fence(_: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.fence("seq_cst")

    return types.void(), emit


@intrinsic
def prefetch(_: Any, table: Any, row: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        start = builder.bitcast(_address(context, builder, signature, args), cgutils.voidptr_t)
        for offset in range(0, table.dtype.size, CACHE_LINE):
            line = builder.gep(start, [I64(offset)])
            _call(builder, "llvm.prefetch.p0", ir.VoidType(), line, I32(0), I32(3), I32(1))

    return types.void(table, types.int64), emit


@intrinsic
def filled(_: Any, table: Any, value: Any) -> Any:
    """A vector as wide as the table's rows, with `value` in every lane."""
    vector = _vector_of(table)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _widen(context, builder, args[1], value, vector.width)

    return vector(table, value), emit


@intrinsic
def total(_: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        name = f"llvm.vector.reduce.fadd.v{vector.width}f32"
        return _call(builder, name, F32, F32(0), args[0], flags=("reassoc",))

    return types.float32(vector), emit


@intrinsic
def reaches(_: Any, vector: Any, level: Any) -> Any:
    """Whether any lane is at or above `level`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        hits = builder.fcmp_ordered(">=", args[0], _widen(context, builder, args[1], level, vector.width))
        return _call(builder, f"llvm.vector.reduce.or.v{vector.width}i1", ir.IntType(1), hits)

    return types.boolean(vector, level), emit


def _lanewise(build: Callable[..., Any]) -> Any:
    """An intrinsic of two operands, of which one may be a number."""

    @intrinsic
    def operation(_: Any, left: Any, right: Any) -> Any:
        vector = left if isinstance(left, Vector) else right

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            operands = zip(args, signature.args, strict=True)
            return build(builder, *(_widen(context, builder, *operand, vector.width) for operand in operands))

        return vector(left, right), emit

    return operation


def _define(instruction: str, *operators: Any) -> None:
    operation = _lanewise(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"]))

    def for_vectors(left, right):  # type: ignore[no-untyped-def]  # Numba compares the two signatures
        if isinstance(left, Vector) or isinstance(right, Vector):
            return lambda left, right: operation(left, right)

    for symbol in operators:
        overload(symbol)(for_vectors)


def _times_power_of_two(builder: Any, value: Any, exponent: Any) -> Any:
    whole = ir.VectorType(I32, value.type.count)
    biased = builder.add(builder.fptosi(exponent, whole), whole([127] * whole.count))
    return builder.fmul(value, builder.bitcast(builder.shl(biased, whole([23] * whole.count)), value.type))


_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub)
_define("fmul", operator.mul)

# A NaN in the second operand comes through.
maximum = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
ldexp = _lanewise(_times_power_of_two)
# The first operand, or -inf where the second is 0.
masked = _lanewise(
    lambda builder, a, b: builder.select(builder.fcmp_ordered("==", b, b.type(None)), a.type(-np.inf), a)
)
# The first operand times the sign (-1, 0 or 1) of the second.
signed = _lanewise(
    lambda builder, a, b: builder.select(
        builder.fcmp_ordered(">", b, b.type(None)),
        a,
        builder.select(builder.fcmp_ordered("<", b, b.type(None)), builder.fneg(a), a.type(None)),
    )
)
