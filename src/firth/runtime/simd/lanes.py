"""More operations on sixteen float32 values. A *mask* has a bit for each lane."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.types.containers import Tuple

from firth.runtime.simd import (
    LANES,
    call_llvm,
    clipping,
    lanes_type,
    on_values,
    operation,
    shuffled,
    spread,
    vector_of,
)

_FLOATS, _INT, _LONG = lanes_type.llvm, ir.IntType(32), ir.IntType(64)
_BITS, _SHORTS, _INTS = (ir.VectorType(ir.IntType(bits), LANES) for bits in (1, 16, 32))
_HALVES = ir.VectorType(_INT, 2 * LANES)

_of_two = on_values(lanes_type, lanes_type, lanes_type)
add = _of_two(lambda builder, a, b: builder.fadd(a, b))
subtract = _of_two(lambda builder, a, b: builder.fsub(a, b))
multiply = _of_two(lambda builder, a, b: builder.fmul(a, b))
divide = _of_two(lambda builder, a, b: builder.fdiv(a, b))
larger = _of_two(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
clipped = on_values(*[lanes_type] * 4)(clipping)


@on_values(types.int64, lanes_type, lanes_type)
def above(builder: Any, a: Any, b: Any) -> Any:
    """The mask of a > b."""
    return _as_number(builder, builder.fcmp_ordered(">", a, b))


@on_values(lanes_type, types.int64, lanes_type, lanes_type)
def where(builder: Any, mask: Any, a: Any, b: Any) -> Any:
    """a in the lanes of the mask, and b in the others."""
    return builder.select(builder.bitcast(builder.trunc(mask, ir.IntType(LANES)), _BITS), a, b)


@_of_two
def outer(builder: Any, a: Any, b: Any) -> Any:
    """Lane 4i + j is a[i] * b[j]."""
    rows, columns = zip(*(divmod(lane, 4) for lane in range(LANES)), strict=True)
    return builder.fmul(shuffled(builder, a, rows), shuffled(builder, b, columns))


@on_values(lanes_type, *[types.float32] * 4)
def tiled(builder: Any, *values: Any) -> Any:
    """The four values, over and over."""
    return shuffled(builder, vector_of(builder, values), [0, 1, 2, 3] * (LANES // 4))


@_of_two
def sums_of_twos(builder: Any, a: Any, b: Any) -> Any:
    """a[0] + a[1], a[2] + a[3] and so on, and then the same for b."""
    return builder.fadd(*(shuffled(builder, a, range(odd, 2 * LANES, 2), b) for odd in (0, 1)))


@on_values(types.float32, lanes_type)
def total(builder: Any, values: Any) -> Any:
    for half in (8, 4, 2, 1):
        values = builder.fadd(values, shuffled(builder, values, [at ^ half for at in range(LANES)]))
    return builder.extract_element(values, _INT(0))


@on_values(lanes_type, lanes_type)
def rough_log2(builder: Any, values: Any) -> Any:
    """To within 0.01, for values above 0: the exponent, and a parabola in the fraction."""
    bits = builder.sub(builder.bitcast(values, _INTS), _INTS(127 << 23))
    line, fraction = (
        builder.fmul(builder.sitofp(each, _FLOATS), _FLOATS(2.0**-23))
        for each in (bits, builder.and_(bits, _INTS(2**23 - 1)))
    )
    bend = builder.fmul(fraction, builder.fsub(_FLOATS(1.0), fraction))
    return builder.fadd(line, builder.fmul(bend, _FLOATS(11 / 32)))


@on_values(lanes_type, lanes_type)
def low_byte(builder: Any, values: Any) -> Any:
    """The last eight bits of each value, as a number from 0 to 255."""
    return builder.sitofp(builder.and_(builder.bitcast(values, _INTS), _INTS(255)), _FLOATS)


@_of_two
def with_low_byte(builder: Any, values: Any, other: Any) -> Any:
    """The values, with the last eight bits of the others."""
    high = builder.and_(builder.bitcast(values, _INTS), _INTS(-256))
    low = builder.and_(builder.bitcast(other, _INTS), _INTS(255))
    return builder.bitcast(builder.or_(high, low), _FLOATS)


ones_in = on_values(types.int64, types.int64)(lambda builder, bits: builder.ctpop(bits))
lowest_one = on_values(types.int64, types.int64)(
    lambda builder, bits: builder.cttz(bits, ir.IntType(1)(0))
)


@operation
def copy_marked(_: Any, cells: Any, first: Any, stop: Any, row: Any, done: Any, size: Any) -> Any:
    """copy_marked(cells, first, stop, row, done, size), for at most sixteen cells from `first`.

    `cells` are int32 columns and int16 values. `row` is a `Row` of the solver, which has these
    cells' words from place `done` on, and gets the marked ones from place `size` on.
    Returns its new size, and the values that were not copied.
    """

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def addresses(argument: int, *places: Any) -> list[Any]:
            arrays = cgutils.unpack_tuple(builder, args[argument])
            return [
                builder.gep(context.make_array(kind)(context, builder, array).data, [place])
                for kind, array, place in zip(signature.args[argument], arrays, places, strict=True)
            ]

        count = spread(builder, builder.trunc(builder.sub(args[2], args[1]), _INT))
        exist = builder.icmp_signed("<", _INTS(list(range(LANES))), count)
        columns, steps = (
            _masked_load(builder, kind, address, exist)
            for kind, address in zip((_INTS, _SHORTS), addresses(0, args[1], args[1]), strict=True)
        )
        words, *out = addresses(3, args[4], args[5], args[5])
        halves = builder.load(builder.bitcast(words, _HALVES.as_pointer()), align=8)
        bits, before = (shuffled(builder, halves, range(at, 2 * LANES, 2)) for at in (0, 1))
        # The column's own bit comes first, and those of the earlier columns after it.
        bits = builder.shl(bits, builder.and_(builder.not_(columns), _INTS(31)))
        kept = builder.and_(exist, builder.icmp_signed("<", bits, _INTS(0)))
        ones = call_llvm(builder, f"llvm.ctpop.v{LANES}i32", _INTS, builder.shl(bits, _INTS(1)))
        found = builder.add(before, ones), builder.sitofp(steps, _FLOATS)
        for address, each in zip(out, found, strict=True):
            name = f"llvm.experimental.vector.compress.v{LANES}{each.type.element.intrinsic_name}"
            packed = call_llvm(builder, name, each.type, each, kept, each.type(ir.Undefined))
            builder.store(packed, builder.bitcast(address, each.type.as_pointer()), align=4)
        after = builder.add(args[5], builder.ctpop(_as_number(builder, kept)))
        others = builder.select(kept, _FLOATS(0), found[1])
        return context.make_tuple(builder, signature.return_type, (after, others))

    kinds, whole = [each.dtype for each in (*cells, *row)], types.int64
    fits = kinds == [types.int32, types.int16, whole, types.uint32, types.float32]
    result = Tuple([whole, lanes_type])
    return (result(cells, whole, whole, row, whole, whole), build) if fits else None


def _as_number(builder: Any, bits: Any) -> Any:
    return builder.zext(builder.bitcast(bits, ir.IntType(LANES)), _LONG)


def _masked_load(builder: Any, kind: Any, address: Any, mask: Any) -> Any:
    name = f"llvm.masked.load.v{LANES}{kind.element.intrinsic_name}.p0"
    return call_llvm(builder, name, kind, address, _INT(1), mask, kind(0))
