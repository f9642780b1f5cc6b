"""`warmup`: compile every kernel now, so that no later call waits for one."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import get_args

import firth
from firth.errors import FirthError, check_int, check_iterable
from firth.options import ThreadsOption
from firth.runtime import compiling
from firth.runtime.compiling import ahead
from firth.runtime.progress import progress

_TEXTS = [" ".join(f"w{line * place % 31}" for place in range(40)) for line in range(200)]


def warmup(*, dim: Iterable[int] = (), threads: int | None = None) -> Path:
    """Compile all of firth's kernels for this kind of processor, and return the folder of them.

    Those that are kept already are not compiled again.

    Args:
        dim: Training word vectors needs kernels for their number of dimensions. Those for the
            default are always compiled, and these are further numbers.
        threads: How many processes may compile. The default is one for each core, up to four.

    Raises:
        FirthError: No folder for the kernels can be written.
    """
    dims = [check_int("dim", each, 1) for each in check_iterable("dim", dim)]
    threads, jobs = ThreadsOption(threads=threads).threads, get_args(compiling.Job)
    entries, files = [*ahead.entries(jobs)], []
    with (
        compiling.helped(jobs, threads),
        progress("Compiling", len(entries), "kernels") as advance,
    ):
        for entry in entries:
            if (file := entry.compile()) is None:
                raise FirthError(
                    "The kernels can't be kept anywhere. Set NUMBA_CACHE_DIR to a folder that you "
                    "can write, now and whenever firth runs."
                )
            files.append(file)
            advance(1)
        for each in dims:
            firth.Vectors.train(_TEXTS, dim=each, epochs=1, threads=1)
    return Path(os.path.commonpath(files))
