"""Run calls on many threads or workers. Results come in order, so the number changes nothing."""

import sys
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from threading import Condition
from typing import Generic, Self, TypeVar

from firth.options import ThreadsOption
from firth.runtime.limits import usable_cores

Item = TypeVar("Item")
Result = TypeVar("Result")
Array = TypeVar("Array")
Value = TypeVar("Value")


def thread_count(threads: int | None) -> int:
    """Check a `threads` option; None stands for every core that this process may use."""
    return ThreadsOption(threads=threads).threads or usable_cores()


class Kept(Generic[Value]):
    """What one call leaves for another, so that it need not pass through this process."""

    def __init__(self, value: Value) -> None:
        self._value = value

    def get(self) -> Value:
        return self._value

    def discard(self) -> None:
        """Only once the calls that need it have returned, as they may be run again."""


class Executor(ABC):
    """Threads (`Pool`) or Dask workers (`firth.runtime.cluster.Cluster`). `Resources` opens either.

    To run on both, a function and its items must pickle, large arrays must go through `share`,
    and a call must be safe to repeat, since one whose worker dies is run again.
    """

    threads: int
    """How many calls can run at once."""
    _calls_per_thread = 2

    def map(
        self, function: Callable[[Item], Result], items: Iterable[Item], ahead: int | None = None
    ) -> Iterator[Result]:
        """Yield results in order, with at most `ahead` items taken and not yet yielded."""
        ahead = ahead or self._calls_per_thread * self.threads
        pending: deque[Callable[[], Result]] = deque()
        for item in items:
            pending.append(self._submit(function, item))
            if len(pending) >= ahead:
                yield pending.popleft()()
        while pending:
            yield pending.popleft()()

    def run(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """Call `function` on all of `items` and wait for them."""
        return list(self.map(function, items, sys.maxsize))

    def share(self, array: Array) -> Callable[[], Array]:
        """A handle that is cheap to send. Calling it gives the array, which must not be changed."""
        return lambda: array

    def share_object(self, value: Value) -> Callable[[], Value]:
        """As `share`, for anything that pickles, such as a model. A worker loads it only once."""
        return lambda: value

    def share_file(self, path: Path) -> Path:
        """Where calls can read this file."""
        return path

    @property
    def keep(self) -> Callable[[Value], Kept[Value]]:
        """A function that calls can take along, for large results."""
        return Kept

    @abstractmethod
    def _submit(self, function: Callable[[Item], Result], item: Item) -> Callable[[], Result]:
        """Start a call, and return the function that waits for its result."""


class Pool(Executor):
    """Runs `nogil` kernels and Polars calls while the main thread stays free for Ctrl-C.

    Leaving the `with` block waits for the calls under way, so keep each well under a second.
    """

    def __init__(self, threads: int | None = None) -> None:
        self.threads = thread_count(threads)
        self._executor = ThreadPoolExecutor(self.threads)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._executor.shutdown(cancel_futures=True)

    def _submit(self, function: Callable[[Item], Result], item: Item) -> Callable[[], Result]:
        return self._executor.submit(function, item).result


class MemorySemaphore:
    """Lets threads work side by side while their needs fit in `room` bytes. One always may."""

    def __init__(self, room: int) -> None:
        self._room, self._used, self._changed = room, 0, Condition()

    @contextmanager
    def reserve(self, size: int) -> Iterator[None]:
        with self._changed:
            self._changed.wait_for(lambda: not self._used or self._used + size <= self._room)
            self._used += size
        try:
            yield
        finally:
            with self._changed:
                self._used -= size
                self._changed.notify_all()
