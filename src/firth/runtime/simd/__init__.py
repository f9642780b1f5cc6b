"""Instructions that Numba lacks: sixteen float32 values as one value, and prefetching.

Left to itself, the compiler uses half-width registers and spends most of a short row on loop
set-up. These are LLVM's portable vector operations, so any processor runs them. Positions count
values from the start of a C-contiguous array and are not checked.

This module has what most kernels use, and the means to write more: a function that takes a
`builder` writes LLVM, and `on_values` makes it an operation that a kernel can call. `lanes` has
more operations on sixteen values, `octets` those on eight, and `sums` those on whole numbers.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.types.containers import StarArgTuple
from numba.extending import intrinsic, models, register_model
from numpy.typing import NDArray

Operation = Callable[..., Any]

LANES = 16
_CACHE_LINE = 64
_INT = ir.IntType(32)


def padded(dim: int) -> int:
    return -(-dim // LANES) * LANES


def aligned_zeros(*shape: int) -> NDArray[np.float32]:
    """Zeros that start on a cache line, so that no load of sixteen straddles two."""
    size = int(np.prod(shape))
    block = np.zeros(size + LANES, np.float32)
    start = -block.ctypes.data % _CACHE_LINE // block.itemsize
    return block[start : start + size].reshape(shape)


class VectorType(types.Type):
    """Numba's type for `width` float32 values side by side."""

    def __init__(self, width: int) -> None:
        super().__init__(f"float32x{width}")
        self.llvm = ir.VectorType(ir.FloatType(), width)


register_model(VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.llvm))
lanes_type = VectorType(LANES)
operation: Callable[[Operation], Operation] = intrinsic


def on_values(result: Any, *parameters: Any) -> Callable[[Operation], Operation]:
    """Turn `emit(builder, *values)`, which writes LLVM, into an operation of these types."""
    signature = result(StarArgTuple.from_types(parameters))

    def decorate(emit: Operation) -> Operation:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return emit(builder, *cgutils.unpack_tuple(builder, args[0]))

        return operation(lambda _, *values: (signature, build))

    return decorate


def address_of(context: Any, builder: Any, signature: Any, args: Any, pointee: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.bitcast(builder.gep(data, [args[1]]), pointee.as_pointer())


def _is_floats(array: Any) -> bool:
    return bool(array.dtype == types.float32 and array.layout == "C")


def shuffled(builder: Any, vector: Any, order: Sequence[int], second: Any = None) -> Any:
    """The values at these places. Places past the end are those of `second`."""
    places = ir.VectorType(_INT, len(order))(list(order))
    return builder.shuffle_vector(vector, second or vector, places)


def vector_of(builder: Any, values: Sequence[Any]) -> Any:
    vector = ir.VectorType(values[0].type, len(values))(ir.Undefined)
    for place, value in enumerate(values):
        vector = builder.insert_element(vector, value, _INT(place))
    return vector


def spread(builder: Any, value: Any, count: int = LANES) -> Any:
    """A vector of so many copies."""
    return shuffled(builder, vector_of(builder, [value]), [0] * count)


def clipping(builder: Any, values: Any, least: Any, most: Any) -> Any:
    values = builder.select(builder.fcmp_ordered(">", values, least), values, least)
    return builder.select(builder.fcmp_ordered("<", values, most), values, most)


def call_llvm(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


def load_and_store(kind: VectorType) -> tuple[Operation, Operation]:
    """load(array, position) and store(array, position, values), for this many values."""

    def read(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(address_of(context, builder, signature, args, kind.llvm), align=4)

    def write(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], address_of(context, builder, signature, args, kind.llvm), align=4)

    def load(_: Any, array: Any, position: Any) -> Any:
        return (kind(array, types.intp), read) if _is_floats(array) else None

    def store(_: Any, array: Any, position: Any, values: Any) -> Any:
        return (types.void(array, types.intp, kind), write) if _is_floats(array) else None

    return operation(load), operation(store)


load, store = load_and_store(lanes_type)


@on_values(lanes_type, types.float32)
def splat(builder: Any, x: Any) -> Any:
    """x in every lane."""
    return spread(builder, x)


@on_values(lanes_type, lanes_type, lanes_type, lanes_type)
def muladd(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c in each lane."""
    return call_llvm(builder, f"llvm.fmuladd.v{LANES}f32", a.type, a, b, c)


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
        call_llvm(builder, "llvm.prefetch.p0", ir.VoidType(), pointer, _INT(0), _INT(3), _INT(1))

    return types.void(array, types.intp), build


@operation
def local_floats(_: Any, size: Any) -> Any:
    """local_floats(size): room for `load` and `store`, for a constant multiple of sixteen values.

    It lasts until the kernel returns. The compiler keeps as much of it in registers as it can.
    """
    if not isinstance(size, types.IntegerLiteral):
        return None
    kind = types.float32[::1]

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lines = cgutils.alloca_once(
            builder, ir.ArrayType(lanes_type.llvm, size.literal_value // LANES)
        )
        array = context.make_array(kind)(context, builder)
        array.data = builder.bitcast(lines, ir.FloatType().as_pointer())
        return array._getvalue()

    return kind(size), build
