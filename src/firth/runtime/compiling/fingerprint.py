"""Describe everything that is compiled into a kernel, so that the cache can tell when it changes.

The rule is the one that Numba follows: take the kernel's code, and what each name in it stands
for, and so on through the functions that it calls. All is read from memory, so it is what would be
compiled, even after the files have been upgraded. Comments and line numbers don't count.
"""

import hashlib
import pickle
import re
from collections.abc import Iterator
from enum import Enum
from types import BuiltinMethodType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba import types


def fingerprint(function: Any, signature: Any) -> bytes:
    """Of a kernel's Python function, and the types of its arguments."""
    walk = _Walk(packages={"firth", _package_of(function.__module__)})
    return hashlib.sha256(repr(walk.describe([function, signature])).encode()).digest()


class _Walk:
    """Looks inside what `packages` define. A library's things go by name: its version is known."""

    def __init__(self, packages: set[str]) -> None:
        self._packages = packages
        self._seen: set[FunctionType | type] = set()

    def describe(self, value: Any) -> Any:
        """As plain data, whose repr is the same in every process."""
        match value:
            case tuple() | list():
                return self.describe(type(value)), [self.describe(item) for item in value]
            case dict():
                return [(self.describe(key), self.describe(item)) for key, item in value.items()]
            case set() | frozenset():
                return sorted(repr(self.describe(item)) for item in value)
            case Enum():
                return value.name, self.describe(value.value)
            case np.ndarray() | re.Pattern():  # whose reprs are cut short
                return pickle.dumps(value)
            case types.BaseTuple():
                return self.describe([getattr(value, "instance_class", None), value.types])
            case ModuleType():
                return value.__name__
            case BuiltinMethodType():
                return value.__name__, self.describe(value.__self__)
            case CodeType():
                return value.co_code, value.co_names, self.describe(value.co_consts)
            case FunctionType() | type():
                return value.__module__, value.__qualname__, self._inside(value)
            case object(__wrapped__=function):  # compiled, an intrinsic, or memoised
                return self.describe([function, getattr(value, "targetoptions", None)])
        return repr(value)

    def _inside(self, value: FunctionType | type) -> Any:
        if value in self._seen or _package_of(value.__module__) not in self._packages:
            return None
        self._seen.add(value)
        if isinstance(value, FunctionType):
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            named = self._named(value.__globals__, list(_names_in(value.__code__)))
            return self.describe([value.__code__, value.__defaults__, cells, named])
        if issubclass(value, tuple):  # Numba knows a named tuple's fields, and not its methods.
            return self.describe([getattr(value, each) for each in ("_fields", "_field_defaults")])
        return self.describe({name: item for name, item in vars(value).items() if name[0] != "_"})

    def _named(self, namespace: dict[str, Any], names: list[str]) -> list[Any]:
        """What the names stand for here, and after a dot in any of our modules that they name."""
        found = [namespace[name] for name in names if name in namespace]
        for module in [each for each in found if isinstance(each, ModuleType)]:
            if _package_of(module.__name__) in self._packages:
                found += self._named(vars(module), names)
        return found


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _package_of(module: str) -> str:
    return module.partition(".")[0]
