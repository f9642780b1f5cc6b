"""Sixteen float32 values as one Numba value, and the decorator that kernels share.

Left to itself, the compiler uses half-width registers and spends most of a short row on loop
set-up. These are LLVM's portable vector operations, so any processor runs them. Positions count
values from the start of a C-contiguous array and are not checked.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, models, register_model
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])

LANES = 16
_CACHE_LINE = 64
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INT = ir.IntType(32)


def kernel(function: Function) -> Function:
    """Compile on first use, keep the result on disk, and run without the interpreter's lock."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def inlined(function: Function) -> Function:
    """Compile into each kernel that calls it."""
    return cast(Function, numba.njit(inline="always", error_model="numpy")(function))


def padded(dim: int) -> int:
    return -(-dim // LANES) * LANES


def aligned_zeros(*shape: int) -> NDArray[np.float32]:
    """Zeros that start on a cache line, so that no load of sixteen straddles two."""
    size = int(np.prod(shape))
    block = np.zeros(size + LANES, np.float32)
    start = -block.ctypes.data % _CACHE_LINE // block.itemsize
    return block[start : start + size].reshape(shape)


class _Lanes(types.Type):
    pass


lanes_type = _Lanes("lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))
operation: Callable[[Callable[..., Any]], Callable[..., Any]] = intrinsic


def address_of(context: Any, builder: Any, signature: Any, args: Any, pointee: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.bitcast(builder.gep(data, [args[1]]), pointee.as_pointer())


def is_floats(array: Any) -> bool:
    return bool(array.dtype == types.float32 and array.layout == "C")


def shuffled(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INT, len(order))(order))


@operation
def load(_: Any, array: Any, position: Any) -> Any:
    """load(array, position): the sixteen values that start there."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(address_of(context, builder, signature, args, _VECTOR), align=4)

    return (lanes_type(array, types.intp), build) if is_floats(array) else None


@operation
def store(_: Any, array: Any, position: Any, value: Any) -> Any:
    """store(array, position, lanes)"""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], address_of(context, builder, signature, args, _VECTOR), align=4)

    return (types.void(array, types.intp, lanes_type), build) if is_floats(array) else None


@operation
def splat(_: Any, value: Any) -> Any:
    """splat(x): x in every lane."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = builder.insert_element(_VECTOR(ir.Undefined), args[0], _INT(0))
        return shuffled(builder, first, [0] * LANES)

    return lanes_type(types.float32), build


@operation
def muladd(_: Any, a: Any, b: Any, c: Any) -> Any:
    """muladd(a, b, c): a * b + c in each lane."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
        name = f"llvm.fmuladd.v{LANES}f32"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)

    return lanes_type(lanes_type, lanes_type, lanes_type), build


@operation
def total(_: Any, value: Any) -> Any:
    """total(lanes): their sum, always added in the same order."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector, width = args[0], LANES
        while width > 1:
            width //= 2
            low = shuffled(builder, vector, list(range(width)))
            high = shuffled(builder, vector, list(range(width, 2 * width)))
            vector = builder.fadd(low, high)
        return builder.extract_element(vector, _INT(0))

    return types.float32(lanes_type), build


@operation
def load_word(_: Any, array: Any, position: Any) -> Any:
    """load_word(array, position): the eight bytes that start there, as one unsigned number."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(address_of(context, builder, signature, args, ir.IntType(64)), align=1)

    return types.uint64(array, types.intp), build


@operation
def prefetch(_: Any, array: Any, position: Any) -> Any:
    """prefetch(array, position): start bringing that value, of any type, into the cache."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pointer = address_of(context, builder, signature, args, ir.IntType(8))
        kind = ir.FunctionType(ir.VoidType(), [pointer.type, _INT, _INT, _INT])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [pointer, _INT(0), _INT(3), _INT(1)])

    return types.void(array, types.intp), build
