"""Find the types of a kernel's calls.

Numba tries every known form of an operator at each use, several times over. For `min`, `np.empty`
and the like, it compiles a whole function for each set of types. Here a form is found once, and
those calls are written straight into the kernel.
"""

import operator
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils, errors
from numba.core.typing import npydecl
from numba.core.typing.templates import _OverloadFunctionTemplate
from numba.extending import intrinsic, models, register_model


class TypingContext:
    """Stands in for Numba's, in one compilation."""

    def __init__(self, context: Any) -> None:
        self._context = context

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def __hash__(self) -> int:
        return hash(self._context)

    def __eq__(self, other: object) -> bool:
        return bool(self._context is getattr(other, "_context", other))

    def resolve_value_type(self, value: Any) -> Any:
        return _own(self._context.resolve_value_type(value), self._context)

    def resolve_function_type(self, function: Any, args: Any, kws: Any) -> Any:
        if function is operator.getitem:
            function = self.resolve_value_type(function)
        if (
            isinstance(function, types.Dispatcher)
            and "forceinline" in function.dispatcher.targetoptions
        ):
            args = tuple(map(types.unliteral, args))  # or it would be compiled for each constant
        if isinstance(function, _Function):
            return function.get_call_type(self, args, kws)
        return self._context.resolve_function_type(function, args, kws)

    def resolve_setitem(self, *args: Any) -> Any:
        return self.resolve_value_type(operator.setitem).get_call_type(self, args, {})

    def resolve_getattr(self, owner: Any, name: str) -> Any:
        return _own(self._context.resolve_getattr(owner, name), self._context)


def _own(kind: Any, context: Any) -> Any:
    return _function(kind, context) if type(kind) is types.Function else kind


@cache
def _function(usual: Any, context: Any) -> Any:
    if direct := _DIRECT.get(usual.typing_key):
        return _Function(usual, context.resolve_value_type(direct))
    plain = [each for each in usual.templates if _OverloadFunctionTemplate not in each.__mro__]
    return _Function(usual, types.Function(plain)) if plain else usual


class _Function(types.Function):  # type: ignore[misc]
    """First tries the `direct` forms, which compile nothing, and remembers what they give."""

    def __init__(self, usual: Any, direct: Any) -> None:
        super().__init__(usual.templates)
        self._direct = direct
        self._found: dict[Any, Any] = {}

    def get_call_type(self, context: Any, args: Any, kws: Any) -> Any:
        context, key = getattr(context, "_context", context), (*args, *dict(kws).items())
        if key not in self._found:
            self._found[key] = None
            with suppress(errors.TypingError):
                self._found[key] = self._direct.get_call_type(context, args, kws)
        if (signature := self._found[key]) is None:
            return super().get_call_type(context, args, kws)
        self._impl_keys[signature.args] = self._direct.get_impl_key(signature)
        return signature


register_model(_Function)(models.OpaqueModel)


def _extreme(is_further: Callable[[Any, Any], bool]) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        from numba.cpython.builtins import do_minmax

        values = cgutils.unpack_tuple(builder, args[0])
        return do_minmax(context, builder, signature.args[0].types, values, is_further)

    def extreme(context: Any, *kinds: Any) -> Any:
        if len(kinds) > 1 and all(isinstance(each, types.Number) for each in kinds):
            kinds = tuple(map(types.unliteral, kinds))
            return context.unify_types(*kinds)(types.StarArgTuple.from_types(kinds)), build
        return None

    return intrinsic(extreme)


def _new_array(zeroed: bool) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        from numba.np import arrayobj

        kind, shape = arrayobj._parse_empty_args(context, builder, signature, args)
        array = arrayobj._empty_nd_impl(context, builder, kind, shape)
        if zeroed:
            cgutils.memset(builder, array.data, builder.mul(array.itemsize, array.nitems), 0)
        return array._getvalue()

    def new_array(_: Any, shape: Any, dtype: Any = None) -> Any:
        element = types.float64 if dtype is None else npydecl.parse_dtype(dtype)
        if element is None or (ndim := npydecl.parse_shape(shape)) is None:
            return None
        return types.Array(element, ndim, "C")(shape, dtype or types.none), build

    return intrinsic(new_array)


_DIRECT = {
    min: _extreme(operator.lt),
    max: _extreme(operator.gt),
    np.empty: _new_array(zeroed=False),
    np.zeros: _new_array(zeroed=True),
}
