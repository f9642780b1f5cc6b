"""Whether Polars still works in this process, which may have been forked.

`import firth` loads this module, so that it is there before any fork.
"""

import os
import re
import sys
from contextlib import suppress
from pathlib import Path

from firth.errors import FirthError

# A fork copies Polars' pools but not their threads, so work that is sent to them waits for ever.
_POOL_THREAD = re.compile(rb"polars-\d|async-executor|tokio")
_pools_started = _pools_lost = False


def polars_works() -> bool:
    return not _pools_lost


def require_polars() -> None:
    if _pools_lost:
        raise FirthError(
            "This process was forked after Polars had started its threads, so this call would "
            'never end. Start workers with multiprocessing.get_context("spawn"), or make the call '
            "before forking. Tagger.suggest works after a fork."
        )


def _before_fork() -> None:
    global _pools_started
    _pools_started = _pools_started or ("polars" in sys.modules and _has_pool_threads())


def _in_child() -> None:
    global _pools_lost
    _pools_lost = _pools_started


def _has_pool_threads() -> bool:
    """Importing Polars starts no pool. Only Linux can tell whether something else has."""
    if not (threads := Path("/proc/self/task")).is_dir():
        return True
    for thread in threads.iterdir():
        with suppress(OSError):  # it has just ended
            if _POOL_THREAD.match((thread / "comm").read_bytes()):
                return True
    return False


if sys.platform != "win32":
    os.register_at_fork(before=_before_fork, after_in_child=_in_child)
