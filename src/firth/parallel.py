"""A thread pool whose results come back in order, so that threads never change a result."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Self, TypeVar

from firth.errors import check_int

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_THREADS = 1024


def thread_count(threads: int | None) -> int:
    """Check a `threads` option; None stands for every core that this process may use."""
    if threads is not None:
        return check_int("threads", threads, 1, MAX_THREADS)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class Pool:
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

    def map(
        self, function: Callable[[Item], Result], items: Iterable[Item], ahead: int | None = None
    ) -> Iterator[Result]:
        """Yield results in order, with at most `ahead` items taken and not yet yielded."""
        ahead = ahead or 2 * self.threads
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(self._executor.submit(function, item))
            if len(pending) >= ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()

    def run(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """Call `function` on all of `items` and wait for them."""
        return list(self._executor.map(function, items))
