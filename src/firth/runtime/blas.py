"""Hold BLAS and OpenMP to one thread for a while, so that no result depends on the cores."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from threading import Lock

from threadpoolctl import ThreadpoolController

_lock, _limits, _holders = Lock(), ExitStack(), set[object]()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS has one setting for the whole process, which goes back when the last holder leaves.

    OpenMP has one for each thread. A library that is loaded later needs a call of its own.
    """
    loaded, holder = ThreadpoolController(), object()
    with loaded.select(user_api="openmp").limit(limits=1):
        try:
            with _lock:
                _holders.add(holder)
                _limits.enter_context(loaded.select(user_api="blas").limit(limits=1))
            yield
        finally:
            with _lock:
                _holders.discard(holder)
                if not _holders:
                    _limits.close()
