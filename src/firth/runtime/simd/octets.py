"""Eight float32 values as one Numba value, with + - * / and a square root.

An octet is two quads of four values, and a quad is two twos. GloVe's update has four AdaGrad steps
for each of two pairs. As scalars, their roots and divisions would cost more than the vectors'
arithmetic.
"""

import operator
from collections.abc import Sequence
from typing import Any

from llvmlite import ir
from numba.core import types
from numba.extending import overload

from firth.runtime.simd import (
    LANES,
    Operation,
    VectorType,
    call_llvm,
    clipping,
    lanes_type,
    load_and_store,
    on_values,
    shuffled,
    vector_of,
)

_quad, _octet = VectorType(4), VectorType(8)


def _reordering(result: VectorType, given: VectorType, order: Sequence[int]) -> Operation:
    return on_values(result, given)(lambda builder, values: shuffled(builder, values, order))


load_quad, store_quad = load_and_store(_quad)
item = on_values(types.float32, _octet, types.intp)(ir.IRBuilder.extract_element)
clipped = on_values(*[_octet] * 4)(clipping)
first_quad = _reordering(_quad, _octet, [0, 1, 2, 3])
second_quad = _reordering(_quad, _octet, [4, 5, 6, 7])
quads_swapped = _reordering(_octet, _octet, [4, 5, 6, 7, 0, 1, 2, 3])
twos_swapped = _reordering(_octet, _octet, [2, 3, 0, 1, 6, 7, 4, 5])
upper_twos = _reordering(_octet, _octet, [2, 3, 2, 3, 6, 7, 6, 7])
swapped = _reordering(_octet, _octet, [place ^ 1 for place in range(8)])
lanes_swapped = _reordering(lanes_type, lanes_type, [place ^ 1 for place in range(LANES)])
# The first two values of one quad, over and over.
spread_first = _reordering(lanes_type, _octet, [0, 1] * (LANES // 2))
spread_second = _reordering(lanes_type, _octet, [4, 5] * (LANES // 2))


@on_values(_octet, _quad, _quad)
def joined(builder: Any, first: Any, second: Any) -> Any:
    return shuffled(builder, first, range(8), second)


@on_values(_octet, *[types.float32] * 2)
def by_quad(builder: Any, a: Any, b: Any) -> Any:
    """(a, a, a, a, b, b, b, b)"""
    return shuffled(builder, vector_of(builder, [a, b]), [0, 0, 0, 0, 1, 1, 1, 1])


@on_values(_octet, *[types.float32] * 2)
def by_two(builder: Any, a: Any, b: Any) -> Any:
    """(a, a, b, b, a, a, b, b)"""
    return shuffled(builder, vector_of(builder, [a, b]), [0, 0, 1, 1] * 2)


@on_values(lanes_type, lanes_type)
def lower_half(builder: Any, lanes: Any) -> Any:
    """With zeros in place of the upper eight."""
    return shuffled(builder, lanes, [*range(8), *range(LANES + 8, 2 * LANES)], lanes.type(None))


@on_values(_octet, _octet)
def root(builder: Any, eight: Any) -> Any:
    return call_llvm(builder, "llvm.sqrt.v8f32", eight.type, eight)


@on_values(_octet, lanes_type, lanes_type)
def alternate_totals(builder: Any, first: Any, second: Any) -> Any:
    """(a, b, a, b, c, d, c, d): the sums of the even and the odd lanes of each argument."""
    low = [side + quad + n for quad in (0, 4) for side in (0, LANES) for n in range(4)]
    high = [place + 8 for place in low]
    both = builder.fadd(*(shuffled(builder, first, places, second) for places in (low, high)))
    for halves in (range(8), range(8, 16)), (range(8), [2, 3, 0, 1, 6, 7, 4, 5]):
        both = builder.fadd(*(shuffled(builder, both, places) for places in halves))
    return both


def _define(symbol: Any, instruction: str) -> None:
    @on_values(_octet, _octet, _octet)
    def apply(builder: Any, a: Any, b: Any) -> Any:
        return getattr(builder, instruction)(a, b, flags=["contract"])

    overload(symbol)(lambda a, b: (lambda a, b: apply(a, b)) if a == b == _octet else None)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
