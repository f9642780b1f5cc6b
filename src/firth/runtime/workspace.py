"""The room that an allowance leaves, and arrays that go to disk once their share of it is used."""

import ctypes
import mmap
import shutil
import sys
import tempfile
import weakref
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Lock
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from firth.errors import FirthError, warn
from firth.options import PathLike, ResourceOptions
from firth.runtime.allowance import Allowance, Need, readable_size
from firth.runtime.parallel import thread_count
from firth.storage.atomic import try_writing

_USE_TMP = "Name another folder with --tmp."
# glibc's numbers for its settings, and the most that it takes for the second.
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _MOST_MMAP_THRESHOLD = -1, -3, 2**25


@dataclass(frozen=True)
class Workspace:
    """The bytes that the work has room for, and the folder that takes the rest.

    A job reads its input, states what can't go to disk with `beside`, and gives shares of the
    room that is left to all else.
    """

    memory: int
    folder: Path
    allowance: Allowance = Allowance()

    @classmethod
    def of(
        cls, memory: int | str | None = None, tmp: PathLike | None = None, workers: int = 0
    ) -> "Workspace":
        """Check the `memory` and `tmp` options, for a run that starts so many `workers`."""
        folder = Path(tempfile.gettempdir() if tmp is None else tmp)
        try:
            try_writing(folder)
        except OSError as error:
            raise _no_room(folder, error) from error
        allowance = Allowance.of(memory, workers)
        if allowance.is_short:
            warn("--memory is too small. Reading the input, to find the least that would do.")
        if memory is not None:
            return_freed_arrays(int(allowance.room))
        return cls(int(allowance.room), folder, allowance)

    @classmethod
    def for_run(cls, options: ResourceOptions) -> "Workspace":
        is_local = getattr(options, "cluster", None) == "local"
        return cls.of(options.memory, options.tmp, thread_count(options.threads) * is_local)

    def spill_file(self, share: float) -> "SpillFile":
        return SpillFile(int(self.memory * share), self.folder)

    def reserving(self, *needs: Need) -> "Workspace":
        """What is left beside these."""
        after = replace(self.allowance, needs=(*self.allowance.needs, *needs))
        return Workspace(int(min(self.memory, after.room)), self.folder, after)

    def beside(self, *needs: Need) -> "Workspace":
        """The same, but it refuses a run that won't fit. A job calls it once, with all that it has
        yet to reserve, so that the allowance that a refusal names will do."""
        if (left := self.reserving(*needs)).allowance.is_short:
            raise left.allowance.refusal()
        return left

    def threads(self, wanted: int, each: int) -> int:
        """As many as there is room for, if each but the first holds so many bytes."""
        return min(wanted, 1 + self.memory // (4 * each))


def return_freed_arrays(room: int) -> None:
    """From now on, have glibc give back each array that is large for this room once it is freed."""
    if sys.platform == "linux" and (set_option := getattr(ctypes.CDLL(None), "mallopt", None)):
        large = min(room // 256, _MOST_MMAP_THRESHOLD)
        set_option(_M_MMAP_THRESHOLD, large)
        set_option(_M_TRIM_THRESHOLD, 4 * large)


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

    def share(self, array: NDArray[Any]) -> Callable[[], NDArray[Any]]:
        return self.keep(array).view

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker gets one of its own."""
        return SpillFile, (self._room, self._folder, self._advice)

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

    def __reduce__(self) -> tuple[Any, ...]:
        return SpilledArray.of, (self.view(),)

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
