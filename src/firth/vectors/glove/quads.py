"""Four float32 values as one Numba value, with + - * / and a square root.

A GloVe update has four AdaGrad steps for each word. As scalars, their roots and divisions would
cost more than the vectors' arithmetic.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import models, overload, register_model

from firth.simd import LANES, address_of, is_floats, lanes_type, operation, shuffled

_VECTOR = ir.VectorType(ir.FloatType(), 4)
_INT = ir.IntType(32)


class _Quad(types.Type):
    pass


_quad = _Quad("quad")
register_model(_Quad)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


@operation
def quad(_: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """quad(a, b, c, d)"""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = _VECTOR(ir.Undefined)
        for place, value in enumerate(args):
            vector = builder.insert_element(vector, value, _INT(place))
        return vector

    return _quad(*[types.float32] * 4), build


@operation
def load_quad(_: Any, array: Any, position: Any) -> Any:
    """load_quad(array, position)"""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(address_of(context, builder, signature, args, _VECTOR), align=4)

    return (_quad(array, types.intp), build) if is_floats(array) else None


@operation
def store_quad(_: Any, array: Any, position: Any, value: Any) -> Any:
    """store_quad(array, position, quad)"""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], address_of(context, builder, signature, args, _VECTOR), align=4)

    return (types.void(array, types.intp, _quad), build) if is_floats(array) else None


@operation
def item(_: Any, value: Any, place: Any) -> Any:
    """item(quad, place)"""
    return types.float32(_quad, types.intp), lambda _, builder, __, args: builder.extract_element(
        *args
    )


@operation
def root(_: Any, value: Any) -> Any:
    """root(quad): the square root of each."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR])
        sqrt = cgutils.get_or_insert_function(builder.module, kind, "llvm.sqrt.v4f32")
        return builder.call(sqrt, args)

    return _quad(_quad), build


@operation
def totals(_: Any, first: Any, second: Any) -> Any:
    """totals(lanes, lanes): (a, b, a, b), where a and b are their sums."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def halves(a: Any, b: Any, low: list[int], high: list[int]) -> Any:
            orders = (ir.VectorType(_INT, len(order))(order) for order in (low, high))
            return builder.fadd(*(builder.shuffle_vector(a, b, order) for order in orders))

        low = [
            side + group + n for group in range(0, LANES, 4) for n in (0, 1) for side in (0, LANES)
        ]
        both = halves(args[0], args[1], low, [place + 2 for place in low])
        both = halves(both, both, list(range(8)), list(range(8, 16)))
        both = halves(both, both, [0, 1, 2, 3], [4, 5, 6, 7])
        return halves(both, both, [0, 1, 2, 3], [2, 3, 0, 1])

    return _quad(lanes_type, lanes_type), build


def _reordering(order: list[int]) -> Callable[..., Any]:
    def reorder(_: Any, value: Any) -> Any:
        return _quad(_quad), lambda _, builder, __, args: shuffled(builder, args[0], order)

    return operation(reorder)


swapped = _reordering([1, 0, 3, 2])
upper_twice = _reordering([2, 3, 2, 3])


def _define(symbol: Callable[[Any, Any], Any], instruction: str) -> None:
    @operation
    def apply(_: Any, a: Any, b: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return getattr(builder, instruction)(*args, flags=["contract"])

        return _quad(_quad, _quad), build

    overload(symbol)(lambda a, b: (lambda a, b: apply(a, b)) if a == b == _quad else None)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
