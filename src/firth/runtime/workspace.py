"""A memory allowance, and arrays that go to disk once their share of it is used."""

import ctypes
import mmap
import re
import shutil
import sys
import tempfile
import weakref
from dataclasses import dataclass
from pathlib import Path
from threading import Lock
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from firth.errors import FirthError
from firth.options import PathLike
from firth.runtime.limits import free_memory
from firth.storage.atomic import try_writing

_SIZE = re.compile(r"(\d{1,15}(?:[.,]\d{1,2})?) ?(?:([kmgt])(i?))?b?")
_SMALLEST_ALLOWANCE = 10**6
_USE_TMP = "Name another folder with --tmp."


@dataclass(frozen=True)
class Workspace:
    """How many bytes the work may hold, and the folder that takes the rest."""

    memory: int
    folder: Path

    @classmethod
    def of(cls, memory: int | str | None = None, tmp: PathLike | None = None) -> "Workspace":
        """Check the `memory` and `tmp` options. The default is half of the memory that is free."""
        folder = Path(tempfile.gettempdir() if tmp is None else tmp)
        try:
            try_writing(folder)
        except OSError as error:
            raise _no_room(folder, error) from error
        if memory is None:
            return cls(max(free_memory() // 2, _SMALLEST_ALLOWANCE), folder)
        return cls(_bytes(memory), folder)

    def spill_file(self, share: float) -> "SpillFile":
        return SpillFile(int(self.memory * share), self.folder)

    def without(self, size: int, what: str, advice: str) -> "Workspace":
        """What is left beside something that can't go to disk."""
        if size > self.memory:
            raise FirthError(
                f"{what} would take {readable_size(size)}, and the memory allowance has "
                f"{readable_size(self.memory)} left. Raise --memory, or {advice}."
            )
        return Workspace(self.memory - size, self.folder)


def release_freed_memory() -> None:
    """Give freed arrays back to the system. glibc keeps them otherwise, in a heap for each thread,
    where they add to the peak of the next step."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def check_disk(folder: Path, size: int, what: str, advice: str) -> None:
    free = shutil.disk_usage(folder).free
    if size > free:
        raise FirthError(
            f"{what} would take about {readable_size(size)} in {folder}, which has "
            f"{readable_size(free)} free. Free some space, or {advice}."
        )


def readable_size(size: float) -> str:
    for unit, name in ((1e12, "TB"), (1e9, "GB"), (1e6, "MB"), (1e3, "kB")):
        if size >= unit:
            return f"{size / unit:.1f} {name}"
    return f"{size:.0f} bytes"


def _bytes(memory: int | str) -> int:
    size = 0
    if match := _SIZE.fullmatch(str(memory).strip().lower()):
        number, prefix, binary = match.groups()
        unit = (1024 if binary else 1000) ** " kmgt".index(prefix or " ")
        size = int(float(number.replace(",", ".")) * unit)
    if size < _SMALLEST_ALLOWANCE:
        raise FirthError(f"memory is {memory!r}; it must be a size of at least 1MB, such as 4GB.")
    return size


def _no_room(folder: Path, error: OSError, advice: str = _USE_TMP) -> FirthError:
    return FirthError(f"Temporary files can't be written in {folder}: {error.strerror}. {advice}")


class SpillFile:
    """Keeps flat arrays: in memory up to `room` bytes, and the rest in one file.

    The file has no name, so the system removes it however the process ends.
    """

    def __init__(self, room: int, folder: Path, advice: str = _USE_TMP) -> None:
        self._room, self._folder, self._advice = room, folder, advice
        self._file: IO[bytes] | None = None
        self._lock = Lock()

    def keep(self, array: NDArray[Any]) -> "SpilledArray":
        with self._lock:
            if array.nbytes <= self._room:
                self._room -= array.nbytes
                return SpilledArray.of(array)
            try:
                if self._file is None:
                    self._file = tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115
                    weakref.finalize(self, _discard, self._file)
                place = self._file.seek(-self._file.seek(0, 2) % array.itemsize, 2)  # aligned
                self._file.write(array.view(np.uint8).data)
                self._file.flush()
            except OSError as error:
                raise _no_room(self._folder, error, self._advice) from error
            return SpilledArray(np.empty(0, array.dtype), self, place, len(array))

    def read_into(self, array: NDArray[Any], place: int) -> None:
        with self._lock:
            file: Any = self._file
            file.seek(place)
            file.readinto(array.view(np.uint8).data)

    def mapped(self, place: int, size: int) -> memoryview:
        """Copy-on-write, since Numba would compile each kernel again for a read-only array."""
        file: Any = self._file
        before = place % mmap.ALLOCATIONGRANULARITY
        pages = mmap.mmap(
            file.fileno(), before + size, access=mmap.ACCESS_COPY, offset=place - before
        )
        return memoryview(pages)[before:]


def _discard(file: Any) -> None:
    file.raw.close()  # Closing the buffer would try again to write what a full disk refused.


@dataclass(frozen=True)
class SpilledArray:
    """An array that a `SpillFile` keeps."""

    _array: NDArray[Any]
    _file: SpillFile | None
    _place: int
    size: int

    @classmethod
    def of(cls, array: NDArray[Any]) -> "SpilledArray":
        return cls(array, None, 0, len(array))

    def __len__(self) -> int:
        return self.size

    def get(self, start: int = 0, stop: int | None = None) -> NDArray[Any]:
        stop = self.size if stop is None else stop
        if self._file is None:
            return self._array[start:stop]
        array = np.empty(stop - start, self._array.dtype)
        self.read_into(array, start)
        return array

    def view(self) -> NDArray[Any]:
        """The whole array. From disk, only the pages that are touched get read."""
        if self._file is None:
            return self._array
        pages = self._file.mapped(self._place, self.size * self._array.itemsize)
        return np.frombuffer(pages, self._array.dtype)

    def read_into(self, array: NDArray[Any], start: int = 0) -> None:
        if self._file is None:
            array[:] = self._array[start : start + len(array)]
        else:
            self._file.read_into(array, self._place + int(start) * array.itemsize)
