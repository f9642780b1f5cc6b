"""Four float32 values as one Numba value, with + - * / and a square root.

A GloVe update has four AdaGrad steps for each word. As scalars, their roots and divisions would
cost more than the vectors' arithmetic.
"""

import operator
from typing import Any

from llvmlite import ir
from numba.core import types
from numba.extending import overload

from firth.runtime.simd import (
    LANES,
    VectorType,
    call_llvm,
    lanes_type,
    load_and_store,
    on_values,
    shuffled,
)

_quad = VectorType(4)

load_quad, store_quad = load_and_store(_quad)
item = on_values(types.float32, _quad, types.intp)(ir.IRBuilder.extract_element)
swapped = on_values(_quad, _quad)(lambda builder, four: shuffled(builder, four, [1, 0, 3, 2]))
upper_twice = on_values(_quad, _quad)(lambda builder, four: shuffled(builder, four, [2, 3, 2, 3]))
halves_swapped = on_values(_quad, _quad)(
    lambda builder, four: shuffled(builder, four, [2, 3, 0, 1])
)


@on_values(_quad, _quad, _quad)
def larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


@on_values(_quad, _quad, _quad)
def smaller(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


@on_values(_quad, *[types.float32] * 4)
def quad(builder: Any, *values: Any) -> Any:
    four = _quad.llvm(ir.Undefined)
    for place, value in enumerate(values):
        four = builder.insert_element(four, value, ir.IntType(32)(place))
    return four


@on_values(_quad, _quad)
def root(builder: Any, four: Any) -> Any:
    return call_llvm(builder, "llvm.sqrt.v4f32", four.type, four)


@on_values(_quad, lanes_type, lanes_type)
def totals(builder: Any, first: Any, second: Any) -> Any:
    """(a, b, a, b), where a and b are the sums of the lanes of `first` and of `second`."""
    low = [side + group + n for group in range(0, LANES, 4) for n in (0, 1) for side in (0, LANES)]
    high = [place + 2 for place in low]
    both = builder.fadd(*(shuffled(builder, first, places, second) for places in (low, high)))
    for halves in (range(8), range(8, 16)), (range(4), range(4, 8)), (range(4), [2, 3, 0, 1]):
        both = builder.fadd(*(shuffled(builder, both, places) for places in halves))
    return both


def _define(symbol: Any, instruction: str) -> None:
    @on_values(_quad, _quad, _quad)
    def apply(builder: Any, a: Any, b: Any) -> Any:
        return getattr(builder, instruction)(a, b, flags=["contract"])

    overload(symbol)(lambda a, b: (lambda a, b: apply(a, b)) if a == b == _quad else None)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
