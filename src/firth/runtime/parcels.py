"""Send values between a cluster's processes: the small in a message, the large through its folder.

Each file has a name of its own, in case a worker that was given up for dead is still writing.
"""

import pickle
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from io import BytesIO
from pathlib import Path
from threading import Lock
from typing import Any, Generic
from uuid import uuid4

import numpy as np
from numpy.typing import NDArray

from firth.arrays.ragged import starts_of
from firth.errors import FirthError
from firth.runtime.parallel import Kept, Value

_LARGEST_MESSAGE = 2**17  # chosen by hand
_ALIGNMENT = 64

_THIS_PROCESS = uuid4()
_owned = weakref.WeakValueDictionary[Path, "SharedFile"]()
_loaded: dict[Path, Any] = {}
_loading = Lock()


@dataclass(frozen=True)
class SharedFolder:
    """Any process may write here. A file goes once the folder's `owner` has met and dropped it."""

    path: Path
    owner: object = _THIS_PROCESS

    def share(self, array: Any) -> "SharedFile":
        file = self._new_array()
        with writing_in(self.path):
            np.save(file, np.asarray(array))
        return _handle(file, self.owner)

    def joined(self, parts: Sequence[Callable[[], Any]]) -> "SharedFile":
        """Flat arrays end to end, with only one of them in memory."""
        file, size = self._new_array(), sum(len(part()) for part in parts)
        header = np.lib.format.header_data_from_array_1_0(parts[0]()) | {"shape": (size,)}
        with writing_in(self.path), file.open("wb") as opened:
            np.lib.format.write_array_header_1_0(opened, header)
            opened.writelines(part().data for part in parts)
        return _handle(file, self.owner)

    def _new_array(self) -> Path:
        return self.path / f"array-{uuid4().hex}.npy"

    def parcel(self, value: Value) -> "Parcel[Value]":
        buffers: list[pickle.PickleBuffer] = []
        (pickler := _pickler()(pickled := BytesIO(), buffers)).dump(value)
        parts = [pickled.getbuffer(), *(each.raw() for each in buffers)]
        sizes = np.array(list(map(len, parts)))
        starts = starts_of(sizes + -sizes % _ALIGNMENT)
        padded = (each for part in parts for each in (part, bytes(-len(part) % _ALIGNMENT)))
        layout = starts[:-1].tolist(), sizes.tolist(), pickler.files
        if starts[-1] <= _LARGEST_MESSAGE:
            return Parcel(b"".join(padded), *layout)
        file = self.path / f"parcel-{uuid4().hex}"
        with writing_in(self.path), file.open("wb") as opened:
            opened.writelines(padded)
        return Parcel(_handle(file, self.owner), *layout)


@cache
def _pickler() -> Any:
    """Dask brings cloudpickle, which takes closures too."""
    import cloudpickle  # type: ignore[import-untyped]

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def __init__(self, file: BytesIO, buffers: list[pickle.PickleBuffer]) -> None:
            super().__init__(file, 5, buffers.append)
            self.files: list[SharedFile] = []

        def reducer_override(self, value: Any) -> Any:
            if isinstance(value, SharedFile):
                self.files.append(value)
            # NumPy would make a copy of the type, with which `add.at` takes ten times as long.
            if isinstance(value, np.dtype) and value.isbuiltin == 1:
                return np.dtype, (value.char,)
            return super().reducer_override(value)

    return Pickler


@dataclass(frozen=True)
class SharedFile:
    path: Path
    owner: object

    def __call__(self) -> Any:
        """Its array. Copy-on-write, since Numba would compile again for one that is read-only."""
        return np.asarray(np.load(self.path, mmap_mode="c"))

    def __reduce__(self) -> tuple[Any, ...]:
        return _handle, (self.path, self.owner)


def _handle(path: Path, owner: object) -> SharedFile:
    handle = SharedFile(path, owner)
    if owner == _THIS_PROCESS and (handle := _owned.setdefault(path, new := handle)) is new:
        weakref.finalize(handle, _remove, path)
    return handle


@dataclass(frozen=True)
class Parcel(Generic[Value]):
    """A pickle, followed by the bytes of its arrays."""

    content: bytes | SharedFile
    starts: list[int]
    sizes: list[int]
    files: list[SharedFile] = field(default_factory=list)
    """Those that its value names, which must stay as long as its sender has it."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Parcel, (self.content, self.starts, self.sizes)

    def opened(self) -> Value:
        """A copy of its own."""
        if isinstance(self.content, bytes):
            return self._value(np.frombuffer(self.content, np.uint8).copy())
        return self._value(np.fromfile(self.content.path, np.uint8))

    def __call__(self) -> Value:
        """For a value that many calls need. A worker loads it once, and maps its arrays."""
        if isinstance(self.content, bytes):
            return self.opened()
        with _loading:
            if (file := self.content.path) not in _loaded:
                for ended in [each for each in _loaded if not each.exists()]:
                    del _loaded[ended]
                _loaded[file] = self._value(np.memmap(file, mode="c"))
            return _loaded[file]  # type: ignore[no-any-return]

    def _value(self, content: NDArray[np.uint8]) -> Value:
        view, spans = content.data, zip(self.starts, self.sizes, strict=True)
        pickled, *buffers = (view[start : start + size] for start, size in spans)
        return pickle.loads(pickled, buffers=buffers)  # type: ignore[no-any-return]


class KeptFile(Kept[Value]):
    is_on_disk = True

    def __init__(self, folder: SharedFolder, value: Value) -> None:
        self._file = _handle(folder.path / f"kept-{uuid4().hex}", folder.owner)
        with writing_in(folder.path), self._file.path.open("wb") as file:
            pickle.dump(value, file, pickle.HIGHEST_PROTOCOL)

    def get(self) -> Value:
        with self._file.path.open("rb") as file:
            return pickle.load(file)  # type: ignore[no-any-return]


@contextmanager
def writing_in(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise FirthError(
            f"Temporary files can't be written in {folder.parent}: {error.strerror or error}. "
            "Name another folder with --tmp."
        ) from error


def _remove(file: Path) -> None:
    with suppress(OSError):  # It may have gone with the folder, or on Windows still be mapped.
        file.unlink()
