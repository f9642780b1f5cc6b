"""What a command does when a kernel is not in the cache: it says so, and gets help to compile.

Numba compiles one kernel at a time in a process, so the help is a `Crew` of other processes.
"""

import atexit
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Literal

from firth.runtime.compiling.ahead import entries
from firth.runtime.compiling.crew import Crew
from firth.runtime.limits import free_memory, usable_cores

Job = Literal["tagging", "counting", "vectors", "other"]

_PURPOSES = {
    "corpus": "finding copies",
    "text": "splitting words",
    "features": "a tagger's features",
    "tagging": "learning and ranking tags",
    "counts": "counting words",
    "vectors": "word vectors",
}
_KEPT = " They are kept, so only a first run waits for this."
_NOT_KEPT = " To keep them for the next run, set NUMBA_CACHE_DIR to a folder that you can write."
# More would gain little: each takes seconds to start, and the largest kernel can't be shared.
_MOST_PROCESSES = 3
_BYTES_PER_PROCESS = 1_000_000_000  # one holds about a quarter of this

_tell: Callable[[str], None] | None = None
_told: set[str] = set()
_is_alone = False
_crew: Crew | None = None
_expected: tuple[tuple[Job, ...], int | None] | None = None


def report_to(tell: Callable[[str], None]) -> None:
    """Only a program calls this. As a library, firth prints nothing and gets no help unasked."""
    global _tell
    _tell = tell


def expect(*jobs: Job, threads: int | None) -> None:
    """Say that these jobs are about to run, in this order."""
    global _expected
    _expected = jobs, threads
    if _tell is not None and _is_cache_empty():
        _get_help()


def start_no_processes() -> None:
    """For a run with an allowance, which has no room set aside for them."""
    global _is_alone
    _is_alone = True


def on_miss(function: Any, signature: Any, can_keep: bool) -> bool:
    """Says whether another process has compiled the kernel meanwhile.

    The cache calls this under Numba's lock, so threads never meet here.
    """
    purpose = _PURPOSES.get(function.__module__.removeprefix("firth.").partition(".")[0])
    _say_once(purpose, can_keep)
    if can_keep:
        _get_help()
    return _crew is not None and _crew.wait_for(function, signature)


def _say_once(purpose: str | None, can_keep: bool) -> None:
    if _tell is not None and purpose is not None and purpose not in _told:
        why = "" if _told else _KEPT if can_keep else _NOT_KEPT
        _told.add(purpose)
        with suppress(OSError):  # a log that has closed must not end the work
            _tell(f"Compiling the kernels for {purpose}.{why}")


def _get_help() -> None:
    """For the expected jobs, once."""
    global _expected
    if _tell is not None and _expected is not None and not _is_alone:
        (jobs, threads), _expected = _expected, None
        until_exit = ExitStack()
        atexit.register(until_exit.close)
        until_exit.enter_context(helped(jobs, threads))


@contextmanager
def helped(jobs: Sequence[Job], threads: int | None) -> Iterator[None]:
    """Other processes compile for these jobs meanwhile. They end soon if all is in the cache."""
    global _crew
    spare_cores = min(threads or usable_cores(), usable_cores()) - 1
    size = min(spare_cores, _MOST_PROCESSES, free_memory() // _BYTES_PER_PROCESS)
    _crew = crew = Crew(entries(jobs), size)
    try:
        yield
    finally:
        crew.stop()
        _crew = None


def _is_cache_empty() -> bool:
    """And can be written. This needs no Numba, so it is known a second before the first miss."""
    folder = Path(os.environ.get("NUMBA_CACHE_DIR") or Path(__file__).parents[2])
    can_write = os.access(folder if folder.exists() else folder.parent, os.W_OK)
    return can_write and not any(folder.rglob("*.kernel"))
