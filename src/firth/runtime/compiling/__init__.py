"""What a command does when a kernel is not in the cache: it says so, and gets help to compile.

Numba compiles one kernel at a time in a process. So other processes compile the job's last kernels
into the cache, while the command works its way to them. If they fail, it compiles them itself.
"""

import atexit
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Literal

from firth.runtime.limits import free_memory, usable_cores

Job = Literal["tagging", "counting", "vectors"]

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
_expected: tuple[tuple[Job, ...], int | None] | None = None


def report_to(tell: Callable[[str], None]) -> None:
    """Only a program calls this. As a library, firth prints nothing and starts no process."""
    global _tell
    _tell = tell


def expect(*jobs: Job, threads: int | None) -> None:
    """Say that these jobs are about to run. Other processes compile for them in the order given."""
    global _expected
    _expected = jobs, threads


def start_no_processes() -> None:
    """For a run with an allowance, which has no room set aside for them."""
    global _is_alone
    _is_alone = True


def before_compiling(module: str, can_keep: bool) -> None:
    """The cache calls this under Numba's lock, so threads never meet here."""
    purpose = _PURPOSES.get(module.removeprefix("firth.").partition(".")[0])
    if _tell is None or purpose is None or purpose in _told:
        return
    why = "" if _told else _KEPT if can_keep else _NOT_KEPT
    _told.add(purpose)
    with suppress(OSError):  # a log that has closed must not end the work
        _tell(f"Compiling the kernels for {purpose}.{why}")
    if can_keep:
        start_processes()


def start_processes() -> None:
    """For the expected jobs, once. They end soon if they find their kernels in the cache."""
    global _expected
    if _tell is None or _expected is None or _is_alone:
        return
    (jobs, threads), _expected = _expected, None
    spare_cores = min(threads or usable_cores(), usable_cores()) - 1
    count = min(spare_cores, _MOST_PROCESSES, free_memory() // _BYTES_PER_PROCESS)
    nowhere = subprocess.DEVNULL
    # -P keeps the user's own files in this folder from being imported.
    program = [sys.executable, "-P", "-m", "firth.runtime.compiling.ahead"]
    for share in range(count):
        command = [*program, str(share), str(count), *jobs]
        with suppress(OSError):
            process = subprocess.Popen(command, stdin=nowhere, stdout=nowhere, stderr=nowhere)
            atexit.register(_stop, process)


def _stop(process: "subprocess.Popen[bytes]") -> None:
    process.kill()  # The cache's checksum would catch a half-written kernel.
    process.wait()
