"""Mark a function as a kernel, or as a part of one."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba.core.registry import CPUDispatcher
from numba.extending import overload

from firth.runtime.compiling.ahead import kernel_named, name_of
from firth.runtime.compiling.cache import KernelCache
from firth.runtime.compiling.pipeline import Pipeline

Function = TypeVar("Function", bound=Callable[..., Any])


class _Kernel(CPUDispatcher):  # type: ignore[misc]
    """What `numba.njit` would make."""

    def __init__(self, function: Callable[..., Any], **options: bool) -> None:
        # A wrapper that nothing calls would only make compiling slower.
        usual = {"nopython": True, "error_model": "numpy", "no_cfunc_wrapper": True}
        super().__init__(function, targetoptions=usual | options, pipeline_class=Pipeline)

    def __reduce__(self) -> tuple[Any, ...]:
        """By name. Numba would send a worker the source, to compile again with no cache."""
        return kernel_named, name_of(self.py_func)


class _Part(_Kernel):
    def __init__(self, function: Callable[..., Any], **options: bool) -> None:
        super().__init__(function, no_cpython_wrapper=True, **options)

    def __call__(self, *_: Any, **__: Any) -> Any:
        """It has no entry for Python, so the call would crash the process."""
        raise TypeError(f"Only a kernel can call {self.__name__}. Python can call its `py_func`.")


def kernel(function: Function) -> Function:
    """Compile on first use, keep the result on disk, and run without the interpreter's lock."""
    # Kernels that one function makes for several widths need names of their own, or one would
    # replace the other when both are loaded.
    function.__qualname__ += "".join(f"_{c.cell_contents}" for c in function.__closure__ or ())
    compiled = _Kernel(function, nogil=True)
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
    return cast(Function, _Part(function, _nrt=True, forceinline=True))


def subroutine(function: Function) -> Function:
    """For a step that kernels share, which makes arrays. Python can't call it."""
    return cast(Function, _Part(function))


def helper(function: Function) -> Function:
    """For a kernel's inner loops: it can't make an array, and so spends nothing on counting
    references to them. Python can't call it."""
    return cast(Function, _Part(function, _nrt=False))
