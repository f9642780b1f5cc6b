"""Keep compiled kernels on disk. It only saves time: what can't be trusted is compiled again.

Numba's own cache follows only the kernel's file, though constants and functions of other files are
compiled into it. It also fails on a damaged file, and where no folder can be written.
"""

import hashlib
import inspect
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import caching, serialize
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys

from firth.runtime.compiling import before_compiling
from firth.runtime.compiling.fingerprint import fingerprint

# What compiles a kernel: these libraries, and firth's additions to Numba, which no kernel names.
_VERSIONS = sys.version, numba.__version__, llvmlite.__version__, np.__version__
_HERE = Path(__file__).parent
_ADDITIONS = sorted([*_HERE.glob("decorators.py"), *_HERE.parent.glob("simd/[!.]*.py")])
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
        for file in files:
            with suppress(OSError):
                kept = file.read_bytes()
                checksum, code = kept[:_CHECKSUM_BYTES], kept[_CHECKSUM_BYTES:]
                if checksum == self._checksum(signature, file, code):
                    return CompileResult._rebuild(context, *pickle.loads(code))
        before_compiling(self._function.__module__, can_keep=any(map(_can_write, files)))
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # addresses that hold in this process only
            return
        code = serialize.dumps(compiled._reduce())
        for file in self._files(signature, compiled.codegen):
            with suppress(OSError):
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(self._checksum(signature, file, code) + code)
                return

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
