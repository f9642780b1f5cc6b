"""A safetensors file with its kind, version, settings and checksum under one metadata key."""

import json
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from firth.arrays.ragged import Ragged, unpack_strings
from firth.errors import FirthError, check_path
from firth.options import PathLike
from firth.storage.atomic import atomic_file
from firth.storage.upgrade import NEWEST_VERSION, upgrade, version_of

ANY_WHOLE = np.integer
MANIFEST = "manifest.firth"
"""The file that speaks for a stored folder."""

_KEY = "firth"
_OPENING = b'{"__metadata__":{"firth":'

Tensors = Mapping[str, NDArray[Any]]


@dataclass(frozen=True)
class Stored:
    """The contents of a file whose checksum is right."""

    path: Path
    settings: dict[str, Any]
    tensors: Tensors
    checksum: int

    def require(self, condition: object, what: str) -> None:
        """A checksum can be recomputed, so loaders also check whatever they index with."""
        if not condition:
            raise _damaged(self.path, what)

    def tensor(self, name: str, dtype: type, *shape: int | None) -> NDArray[Any]:
        """The finite tensor of this name, type and shape; None stands for any length."""
        self.require(name in self.tensors, f"it lacks {name}")
        array = self.tensors[name]
        fits = array.ndim == len(shape) and all(
            wanted in (None, found) for wanted, found in zip(shape, array.shape, strict=True)
        )
        self.require(
            fits and np.issubdtype(array.dtype, dtype), f"{name} has the wrong type or shape"
        )
        self.require(array.dtype.kind != "f" or np.isfinite(array).all(), f"{name} is not finite")
        return array

    def ragged(
        self, starts_name: str, values_name: str, limit: int, dtype: type = np.int32
    ) -> Ragged:
        """Rows of ids below `limit`, checked so that they are safe to index with."""
        starts = self.tensor(starts_name, np.int64, None)
        ids = self.tensor(values_name, dtype, None)
        rising = len(starts) and starts[0] == 0 and (starts[1:] >= starts[:-1]).all()
        self.require(rising and starts[-1] == len(ids), f"{starts_name} is out of order")
        within = not len(ids) or 0 <= ids.min() <= ids.max() < limit
        self.require(within, f"{values_name} is out of range")
        return Ragged(starts, ids)

    def strings(self, name: str) -> list[str]:
        with self.reading():
            return unpack_strings(self.tensor(name, np.uint8, None))

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Report settings that are missing or of the wrong type as damage to this file."""
        try:
            yield
        except FirthError as error:
            if str(error).startswith(str(self.path)):
                raise
            raise FirthError(f"{self.path}: {error}") from error
        except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
            raise _damaged(self.path, f"its contents don't fit together: {error}") from error


def save(path: PathLike, kind: str, settings: Mapping[str, Any], tensors: Tensors) -> int:
    """Write one file atomically and return its checksum."""
    arrays = {name: np.ascontiguousarray(array) for name, array in tensors.items()}
    # Through JSON and back, so that keys sort as they will when the file is read.
    header = json.loads(
        _canonical({"kind": kind, "version": version_of(kind), "settings": settings})
    )
    checksum = _checksum(header, arrays)
    with atomic_file(path) as temporary:
        temporary.touch()
        usual_mode = temporary.stat().st_mode
        try:
            save_file(arrays, temporary, {_KEY: _canonical({**header, "checksum": checksum})})
        except SafetensorError as error:
            raise OSError(str(error)) from error
        temporary.chmod(usual_mode)  # safetensors makes its files private
    return checksum


def load(path: PathLike, kind: str) -> Stored:
    """Read a file of this kind, or the manifest of such a folder, and verify it.

    Whatever its version, it comes back in today's form.
    """
    header = read_header(path)
    if header["kind"] != kind:
        raise FirthError(f"{path} holds {_named(header['kind'])}, but {_named(kind)} must go here.")
    file = _file_of(path)
    with _opened(file) as handle:
        names = handle.keys()
        tensors = {name: handle.get_tensor(name) for name in names}
        # Read again with the tensors, in case the file has just been replaced.
        header = json.loads(handle.metadata()[_KEY])
        checksum = header.pop("checksum")
        intact = checksum == _checksum(header, tensors)
    if not intact:
        raise _damaged(file, "its checksum is wrong")
    stored = Stored(file, header["settings"], tensors, checksum)
    with stored.reading():
        upgrade(kind, header["version"], stored.settings, tensors)
    return stored


def read_header(path: PathLike) -> dict[str, Any]:
    """The `kind`, `version` and `settings` of a stored file, not yet verified."""
    if not Path(check_path("path", path)).exists():
        raise FirthError(f"{path}: no such file or folder.")
    file = _file_of(path)
    if not _is_ours(file):
        raise FirthError(f"{path} is not a tagger, counts or vectors saved by firth.")
    with _opened(file) as handle:
        header: dict[str, Any] = json.loads(handle.metadata()[_KEY])
        newer = header["version"] > NEWEST_VERSION
        whole = newer or (isinstance(header["kind"], str) and isinstance(header["settings"], dict))
    if newer:
        raise FirthError(
            f"{path} has format version {header['version']}, and this firth reads up to "
            f"{NEWEST_VERSION}. Upgrade firth to open it."
        )
    if not whole:
        raise _damaged(file, "its header is incomplete")
    return header


def stored_kind(path: PathLike) -> str | None:
    """What firth stored at `path`, judged by content; None for anything else."""
    return str(read_header(path)["kind"]) if _is_ours(_file_of(path)) else None


def narrowed(numbers: NDArray[Any]) -> NDArray[Any]:
    """Whole numbers from 0 up, in the smallest type that holds them."""
    return numbers.astype(np.min_scalar_type(int(numbers.max(initial=0))))


def _file_of(path: PathLike) -> Path:
    return Path(path, MANIFEST) if Path(check_path("path", path)).is_dir() else Path(path)


def _is_ours(file: Path) -> bool:
    if not file.is_file():
        return False
    with file.open("rb") as handle:
        return handle.read(8 + len(_OPENING))[8:] == _OPENING


@contextmanager
def _opened(file: Path) -> Iterator[Any]:
    try:
        # A mapped file would be resident beside the arrays that are copied from it.
        with safe_open(file, "numpy", backend="pread") as handle:
            yield handle
    except (SafetensorError, LookupError, TypeError, ValueError, RecursionError) as error:
        raise _damaged(file, "it is cut short or altered") from error


def _canonical(value: object) -> str:
    return json.dumps(value, sort_keys=True, separators=(",", ":"), allow_nan=False)


def _checksum(header: Mapping[str, Any], tensors: Tensors) -> int:
    """CRC-32: it is there to catch damage, and is fast enough to run on every load."""
    checksum = zlib.crc32(_canonical(header).encode())
    for name, array in sorted(tensors.items()):
        checksum = zlib.crc32(f"{name}{array.dtype.str}{array.shape}".encode(), checksum)
        checksum = zlib.crc32(array.reshape(-1).data, checksum)
    return checksum


def _named(kind: str) -> str:
    return kind if kind.endswith("s") else f"a {kind}"


def _damaged(path: Path, what: str) -> FirthError:
    return FirthError(f"{path} is damaged ({what}). Restore it from a copy, or make it again.")
