"""Mark a function as a kernel, or as a part of one."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

import numba
from numba.extending import overload

from firth.runtime.compiling.cache import KernelCache
from firth.runtime.compiling.pipeline import Pipeline

Function = TypeVar("Function", bound=Callable[..., Any])

# A wrapper that nothing calls would only make compiling slower.
_compiled = partial(numba.njit, error_model="numpy", no_cfunc_wrapper=True, pipeline_class=Pipeline)


def kernel(function: Function) -> Function:
    """Compile on first use, keep the result on disk, and run without the interpreter's lock."""
    # Kernels that one function makes for several widths need names of their own, or one would
    # replace the other when both are loaded.
    function.__qualname__ += "".join(f"_{c.cell_contents}" for c in function.__closure__ or ())
    compiled = _compiled(nogil=True)(function)
    compiled._cache = KernelCache(function)
    return cast(Function, compiled)


def constant(make: Function) -> Function:
    """In a kernel, `make()` is what it gave at compile time, so later processes never run it.

    The cache follows the functions and values that it names, but no import inside a function, and
    no method of an object.
    """

    @overload(make)  # type: ignore[untyped-decorator]
    def _() -> Any:
        value = make()
        return lambda: value

    return make


def inlined(function: Function) -> Function:
    """A `subroutine` whose code is always copied into its caller, and so costs no call."""
    return cast(Function, _compiled(_nrt=True, no_cpython_wrapper=True, forceinline=True)(function))


def subroutine(function: Function) -> Function:
    """For a step that kernels share, which makes arrays. Python must not call it."""
    return cast(Function, _compiled(no_cpython_wrapper=True)(function))


def helper(function: Function) -> Function:
    """For a kernel's inner loops: it can't make an array, and so spends nothing on counting
    references to them. Python must not call it."""
    return cast(Function, _compiled(_nrt=False, no_cpython_wrapper=True)(function))
