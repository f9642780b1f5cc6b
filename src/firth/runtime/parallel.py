"""Run calls on many threads or workers. Results come in order, so the number changes nothing."""

import sys
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, partial
from itertools import chain, islice
from pathlib import Path
from threading import Condition, get_ident
from typing import Any, Generic, Self, TypeVar

from firth.options import ThreadsOption
from firth.runtime.limits import usable_cores

Item = TypeVar("Item")
Result = TypeVar("Result")
Value = TypeVar("Value")

Share = Callable[[Any], Callable[[], Any]]
"""Puts an array somewhere, and gives the function that gets it back."""
Submit = Callable[[Item], Callable[[], Result]]
"""Starts a call, and gives the function that waits for its result."""


def thread_count(threads: int | None) -> int:
    """Check a `threads` option; None stands for every core that this process may use."""
    return ThreadsOption(threads=threads).threads or usable_cores()


class Kept(Generic[Value]):
    """What one call leaves for another, so that it need not pass through this process."""

    is_on_disk = False

    def __init__(self, value: Value) -> None:
        self._value = value

    def get(self) -> Value:
        return self._value


class Executor(ABC):
    """Threads (`Pool`) or Dask workers (`firth.runtime.cluster.Cluster`). `Resources` opens either.

    To run on both, a function, its items and its results must pickle, and a call must change
    nothing that it is given, since one whose worker dies is run again. A closure will do: the
    function of a `map` is sent once, with all that it holds. A call that uses the executor itself
    does that work on its own thread. A call's warnings don't come back, so return them as notes.

    Most work needs only `map`. The other ways to make calls:

    - `run`: a few calls, whose results are all needed at once.
    - `map_brief`: many calls that are too short to be worth a message each.
    - `start`: one call, beside whatever comes next. Always wait for it, or its error is lost.
    - `call`: one call, which reads what lies with the workers or is too large for this process.

    These keep large things out of a cluster's messages, and cost threads nothing:

    - `share`, `share_file`: from this process to many calls.
    - `sharing`: arrays from one call to later ones, which read only the parts that they need.
    - `keep`: any other result from one call to a later one.
    """

    threads: int
    """How many calls can run at once."""
    _calls_per_thread = 2
    _brief_per_call = 1

    def map(
        self, function: Callable[[Item], Result], items: Iterable[Item], ahead: int | None = None
    ) -> Iterator[Result]:
        """Yield results in order, with at most `ahead` items taken and not yet yielded."""
        ahead = ahead or self._calls_per_thread * self.threads
        pending: deque[Callable[[], Result]] = deque()
        submit = self._submitter(function)
        for item in items:
            pending.append(submit(item))
            if len(pending) >= ahead:
                yield pending.popleft()()
        while pending:
            yield pending.popleft()()

    def run(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """Call `function` on all of `items` and wait for them."""
        return list(self.map(function, items, sys.maxsize))

    def map_brief(
        self, function: Callable[[Item], Result], items: Iterable[Item]
    ) -> Iterator[Result]:
        """As `map`, for calls of a few hundredths of a second. A worker gets several at a time."""
        items = iter(items)
        runs = iter(lambda: list(islice(items, self._brief_per_call)), [])
        return chain.from_iterable(self.map(partial(_each, function), runs))

    def start(self, function: Callable[[], Result]) -> Callable[[], Result]:
        """Begin a call that runs beside later ones, and give the function that waits for it."""
        return cache(self._submitter(_called)(function))

    def call(self, function: Callable[[], Result]) -> Result:
        """For work that can't be divided. It stays on this thread, unless there are workers."""
        return function()

    def sharing(self, otherwise: Share) -> Share:
        """What calls take along to leave arrays for later calls. Threads use `otherwise`."""
        return otherwise

    def share(self, value: Value) -> Callable[[], Value]:
        """A handle that is cheap to send. Calling it gives the value, which must not be changed."""
        return lambda: value

    def share_file(self, path: Path) -> Path:
        """Where calls can read this file."""
        return path

    @property
    def keep(self) -> Callable[[Value], Kept[Value]]:
        """A function that calls can take along, for large results."""
        return Kept

    def __reduce__(self) -> tuple[Any, ...]:
        return OwnThread, ()

    @abstractmethod
    def _submitter(self, function: Callable[[Item], Result]) -> Submit[Item, Result]: ...


def _each(function: Callable[[Item], Result], items: list[Item]) -> list[Result]:
    return list(map(function, items))


def _called(function: Callable[[], Result]) -> Result:
    return function()


class OwnThread(Executor):
    """Makes each call when its result is wanted. Any executor becomes one on a worker."""

    threads = _calls_per_thread = 1

    def _submitter(self, function: Callable[[Item], Result]) -> Submit[Item, Result]:
        return lambda item: partial(function, item)


class Pool(Executor):
    """Runs `nogil` kernels and Polars calls while the main thread stays free for Ctrl-C.

    Leaving the `with` block waits for the calls under way, so keep each well under a second.
    A longer one ends at the next call that it makes through the pool.
    """

    def __init__(self, threads: int | None = None) -> None:
        self.threads = thread_count(threads)
        self._own, self._has_ended = (own := set[int]()), False
        self._executor = ThreadPoolExecutor(self.threads, initializer=lambda: own.add(get_ident()))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._has_ended = True
        self._executor.shutdown(cancel_futures=True)

    def _submitter(self, function: Callable[[Item], Result]) -> Submit[Item, Result]:
        if get_ident() in self._own:  # All threads could otherwise come to wait for each other.
            return lambda item: partial(self._unless_ended, function, item)
        return lambda item: self._executor.submit(function, item).result

    def _unless_ended(self, function: Callable[[Item], Result], item: Item) -> Result:
        if self._has_ended:
            raise CancelledError
        return function(item)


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
