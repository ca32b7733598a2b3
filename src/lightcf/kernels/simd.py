"""A vector type for Numba, so that a kernel can keep a whole table row in registers.

`lanes(table)` views a float32 matrix as a list of vectors. The width is part of the view's type, so Numba
compiles and caches a kernel once per width, and LLVM lowers it to whatever the processor has.
Vectors support `+`, `-` and `*`, with each other and with numbers.
"""

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

intrinsic: Any = extending.intrinsic  # its declared type keeps the first parameter, which callers do not pass
CACHE_LINE, CACHED_BYTES = 64, 48 << 20
I32, I64, F32 = ir.IntType(32), ir.IntType(64), ir.FloatType()


@cache
def _row_type(width: int) -> np.dtype:
    return np.dtype([("lane", np.float32, (width,))])


def lanes(table: np.ndarray) -> np.ndarray:
    """View the last axis of a contiguous float32 array as vectors."""
    return table.reshape(-1).view(_row_type(table.shape[-1]))


def windows(table: np.ndarray, width: int) -> np.ndarray:
    """View a contiguous float32 array as the vectors that start at each of its numbers."""
    return np.ndarray(table.size - width + 1, _row_type(width), table, strides=table.itemsize)


def aligned(*shape: int) -> np.ndarray:
    """An uninitialised float32 array that starts on a cache line, so that no row straddles more than it must."""
    size = 4 * math.prod(shape)
    memory = np.empty(size + CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % CACHE_LINE
    return memory[start : start + size].view(np.float32).reshape(shape)


class Vector(types.Type):
    """Held as pieces whose widths are powers of two, because LLVM takes any other width apart lane by lane."""

    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"Vector{width}")

    @property
    def pieces(self) -> list[Any]:
        return [ir.VectorType(F32, 1 << bit) for bit in reversed(range(16)) if self.width >> bit & 1]


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        super().__init__(manager, kind, ir.LiteralStructType(kind.pieces))


def _vector_of(table: Any) -> Vector:
    return Vector(table.dtype.typeof("lane").shape[0])


def _pointers(context: Any, builder: Any, signature: Any, args: Any) -> Iterator[Any]:
    """Where each piece lies of the vector that a call's first two arguments, a table and a row, name."""
    table = signature.args[0]
    view = context.make_array(table)(context, builder, args[0])
    start = cgutils.get_item_pointer(context, builder, table, view, [args[1]])
    for piece in _vector_of(table).pieces:
        start = builder.bitcast(start, piece.as_pointer())
        yield start
        start = builder.gep(start, [I64(1)])


def _split(context: Any, builder: Any, value: Any, kind: Any, vector: Vector) -> list[Any]:
    """The pieces of a vector, or of one with a number in every lane."""
    if isinstance(kind, Vector):
        return cgutils.unpack_tuple(builder, value, len(vector.pieces))
    blank = ir.VectorType(F32, 1)(ir.Undefined)
    single = builder.insert_element(blank, context.cast(builder, value, kind, types.float32), I32(0))
    return [builder.shuffle_vector(single, blank, ir.VectorType(I32, piece.count)(None)) for piece in vector.pieces]


def _call(builder: Any, name: str, result: Any, *args: Any, flags: tuple[str, ...] = ()) -> Any:
    function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(result, [a.type for a in args]), name)
    return builder.call(function, args, fastmath=flags)


@intrinsic
def load(_: Any, table: Any, row: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pieces = [builder.load(pointer, align=1) for pointer in _pointers(context, builder, signature, args)]
        return cgutils.make_anonymous_struct(builder, pieces)

    return _vector_of(table)(table, types.int64), emit


def _storing(*, past_cache: bool) -> Any:
    @intrinsic
    def operation(_: Any, table: Any, row: Any, vector: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
            pieces = _split(context, builder, args[2], vector, vector)
            for piece, pointer in zip(pieces, _pointers(context, builder, signature, args), strict=True):
                written = builder.store(piece, pointer, align=CACHE_LINE if past_cache else 4)
                if past_cache:
                    written.set_metadata("nontemporal", builder.module.add_metadata([I32(1)]))

        return types.void(table, types.int64, _vector_of(table)), emit

    return operation


store = _storing(past_cache=False)
stream = _storing(past_cache=True)  # for rows of whole cache lines; `fence` must follow the last one


@intrinsic
def fence(_: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.fence("seq_cst")

    return types.void(), emit


@intrinsic
def prefetch(_: Any, table: Any, row: Any) -> Any:
    """Rows of a table that no cache holds go only to the second level, which can wait for more lines at once."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        view = context.make_array(table)(context, builder, args[0])
        start = builder.bitcast(builder.gep(view.data, [args[1]]), cgutils.voidptr_t)
        size = context.get_abi_sizeof(context.get_data_type(table.dtype))
        with builder.if_else(builder.icmp_signed(">", view.nitems, I64(CACHED_BYTES // size))) as branches:
            for branch, locality in zip(branches, (2, 3), strict=True):
                with branch:
                    for offset in range(0, size, CACHE_LINE):
                        line = builder.gep(start, [I64(offset)])
                        _call(builder, "llvm.prefetch.p0", ir.VoidType(), line, I32(0), I32(locality), I32(1))

    return types.void(table, types.int64), emit


@intrinsic
def filled(_: Any, table: Any, value: Any) -> Any:
    """A vector as wide as the table's rows, with `value` in every lane."""
    vector = _vector_of(table)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return cgutils.make_anonymous_struct(builder, _split(context, builder, args[1], value, vector))

    return vector(table, value), emit


@intrinsic
def total(_: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        result = F32(0)
        for piece in _split(context, builder, args[0], vector, vector):
            name = f"llvm.vector.reduce.fadd.v{piece.type.count}f32"
            result = _call(builder, name, F32, result, piece, flags=("reassoc",))
        return result

    return types.float32(vector), emit


@intrinsic
def byte_dots(_: Any, table: Any, codes: Any, tile: Any, factors: Any, rows: Any) -> Any:
    """For each r in the tuple `rows`, a vector like the table's: lane n is Σ codes[tile, k, 2n + j] factors[r, 2k + j].

    The codes are int8 and the factors int16. LLVM turns each two products and their sum into one instruction.
    """
    vector = _vector_of(table)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        left, right = (context.make_array(signature.args[n])(context, builder, args[n]) for n in (1, 3))
        depth = builder.extract_value(left.shape, 1)
        starts = [
            builder.mul(row, builder.extract_value(right.shape, 1)) for row in cgutils.unpack_tuple(builder, args[4])
        ]
        zeros = [ir.VectorType(I32, piece.count)(None) for piece in vector.pieces]
        sums = [[cgutils.alloca_once_value(builder, zero) for zero in zeros] for start in starts]

        def read(array: Any, place: Any, count: int) -> Any:
            kind = ir.VectorType(array.data.type.pointee, count).as_pointer()
            return builder.load(builder.bitcast(builder.gep(array.data, [place]), kind), align=1)

        def picked(values: Any, places: Sequence[int]) -> Any:
            return builder.shuffle_vector(values, values, ir.VectorType(I32, len(places))(list(places)))

        with cgutils.for_range(builder, depth) as loop:
            for start, own in zip(starts, sums, strict=True):
                pair = read(right, builder.add(start, builder.mul(loop.index, I64(2))), 2)
                place = builder.mul(builder.add(builder.mul(args[2], depth), loop.index), I64(2 * vector.width))
                for piece, running in zip(vector.pieces, own, strict=True):
                    count = 2 * piece.count
                    sides = read(left, place, count), picked(pair, [0, 1] * piece.count)
                    products = builder.mul(*(builder.sext(side, ir.VectorType(I32, count)) for side in sides))
                    paired = builder.add(picked(products, range(0, count, 2)), picked(products, range(1, count, 2)))
                    builder.store(builder.add(builder.load(running), paired), running)
                    place = builder.add(place, I64(count))
        floats = ([*map(builder.sitofp, map(builder.load, own), vector.pieces, strict=True)] for own in sums)
        return context.make_tuple(
            builder, signature.return_type, [cgutils.make_anonymous_struct(builder, pieces) for pieces in floats]
        )

    return types.UniTuple(vector, len(rows))(
        table, codes, types.int64, factors, types.UniTuple(types.int64, len(rows))
    ), emit


def _paired(context: Any, builder: Any, signature: Any, args: Any) -> Iterator[tuple[Any, Any]]:
    """The matching pieces of two operands, of which one may be a number."""
    vector = next(kind for kind in signature.args if isinstance(kind, Vector))
    left, right = (_split(context, builder, args[side], signature.args[side], vector) for side in (0, 1))
    return zip(left, right, strict=True)


@intrinsic
def reaches(_: Any, vector: Any, level: Any) -> Any:
    """Whether any lane is at or above `level`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        result = cgutils.false_bit
        for piece, bar in _paired(context, builder, signature, args):
            name, hits = f"llvm.vector.reduce.or.v{piece.type.count}i1", builder.fcmp_ordered(">=", piece, bar)
            result = builder.or_(result, _call(builder, name, cgutils.bool_t, hits))
        return result

    return types.boolean(vector, level), emit


def _lanewise(build: Callable[..., Any]) -> Any:
    @intrinsic
    def operation(_: Any, left: Any, right: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            pieces = [build(builder, *pair) for pair in _paired(context, builder, signature, args)]
            return cgutils.make_anonymous_struct(builder, pieces)

        return (left if isinstance(left, Vector) else right)(left, right), emit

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
