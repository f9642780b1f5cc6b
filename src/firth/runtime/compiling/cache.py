"""Keep compiled kernels on disk. It only saves time: what can't be trusted is compiled again.

Numba's own cache follows only the kernel's file, though constants and functions of other files are
compiled into it. It also fails on a damaged file, and where no folder can be written.
"""

import hashlib
import inspect
import os
import pickle
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from enum import Enum
from functools import partial
from pathlib import Path
from types import BuiltinMethodType, CodeType, FunctionType, ModuleType
from typing import Any

import llvmlite
import numba
import numpy as np
from numba import types
from numba.core import caching, serialize
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys

from firth.errors import FirthError
from firth.runtime.compiling import on_miss

# What compiles a kernel: these libraries, and firth's additions to Numba, which no kernel names.
_VERSIONS = sys.version, numba.__version__, llvmlite.__version__, np.__version__
_HERE = Path(__file__).parent
_PATTERNS = "decorators.py", "pipeline/[!.]*.py", "../simd/[!.]*.py"
_ADDITIONS = [file for pattern in _PATTERNS for file in sorted(_HERE.glob(pattern))]
_COMPILER = repr(_VERSIONS).encode() + b"".join(map(Path.read_bytes, _ADDITIONS))
_CHECKSUM_BYTES = hashlib.sha256().digest_size


class KernelCache(caching.NullCache):  # type: ignore[misc]
    """A file for each signature: a checksum of the code and its source, and then the code."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._fingerprints: dict[Any, bytes] = {}

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba's cache would first import all that its compiler knows, which takes 0.4 s.
        # Compiled code needs only the runtime that makes arrays.
        rtsys.initialize(context)
        # Numba always looks here first, so this is the source that it may go on to compile.
        self._fingerprints[signature] = fingerprint(self._function, signature)
        files = self._files(signature, context.codegen())
        read = partial(self._read, signature)
        code = next(filter(None, map(read, files)), None)
        if not code and numba.config.DISABLE_JIT:
            raise FirthError(
                "NUMBA_DISABLE_JIT is set, so firth can't compile its kernels. Unset it, or first "
                "run `firth warmup` without it."
            )
        if not code and on_miss(self._function, signature, can_keep=any(map(_can_write, files))):
            code = next(filter(None, map(read, files)), None)
        return CompileResult._rebuild(context, *pickle.loads(code)) if code else None

    def file_of(self, signature: Any, context: Any) -> Path | None:
        """The file that holds a kernel that was loaded or compiled, if one does."""
        files = self._files(signature, context.codegen())
        return next((file for file in files if self._read(signature, file)), None)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # addresses that hold in this process only
            return
        code = serialize.dumps(compiled._reduce())
        for file in self._files(signature, compiled.codegen):
            with suppress(OSError):
                file.parent.mkdir(parents=True, exist_ok=True)
                # Another process may be reading the file, or be stopped while it writes the same.
                draft = file.with_suffix(f".{os.getpid()}")
                try:
                    draft.write_bytes(self._checksum(signature, file, code) + code)
                    draft.replace(file)
                finally:
                    draft.unlink(missing_ok=True)
                return

    def _read(self, signature: Any, file: Path) -> bytes | None:
        with suppress(OSError):
            kept = file.read_bytes()
            checksum, code = kept[:_CHECKSUM_BYTES], kept[_CHECKSUM_BYTES:]
            if checksum == self._checksum(signature, file, code):
                return code
        return None

    def _checksum(self, signature: Any, file: Path, code: bytes) -> bytes:
        source = self._fingerprints[signature]
        return hashlib.sha256(_COMPILER + source + file.name.encode() + code).digest()

    def _files(self, signature: Any, codegen: Any) -> list[Path]:
        """In the folders where Numba would keep it. One that is read-only can still be read."""
        function, source = self._function, inspect.getfile(self._function)
        locators = [caching.InTreeCacheLocator, caching.UserWideCacheLocator]
        if numba.config.CACHE_DIR:
            locators = [caching.UserProvidedCacheLocator]
        key = function.__qualname__, signature, codegen.magic_tuple(), sys.implementation.cache_tag
        digest = hashlib.sha256(repr(key).encode()).hexdigest()[:16]
        name = f"{Path(source).stem}.{function.__name__}.{digest}.kernel"
        folders = (Path(each(function, source).get_cache_path()) for each in locators)
        # For a user with no home, ~ stays as it is.
        return [folder / name for folder in folders if folder.parts[0] != "~"]


def _can_write(file: Path) -> bool:
    with suppress(OSError):
        file.parent.mkdir(parents=True, exist_ok=True)
        return os.access(file.parent, os.W_OK)
    return False


def fingerprint(function: Any, signature: Any) -> bytes:
    """Of all that is compiled into a kernel, for arguments of these types.

    The rule is the one that Numba follows: take the kernel's code, and what each name in it stands
    for, and so on through the functions that it calls. All is read from memory, so it is what would
    be compiled, even after the files have been upgraded. Comments and line numbers don't count.
    """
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
                names = value.co_names, value.co_varnames
                return value.co_code, names, self.describe(value.co_consts)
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
            defaults = value.__defaults__, value.__kwdefaults__
            return self.describe([value.__code__, defaults, cells, named])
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
