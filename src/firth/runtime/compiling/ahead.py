"""Compile a share of some jobs' kernels into the cache. `start_processes` starts this program.

`ahead.jsonl` lists the kernels that each job calls on a typical corpus, in order. A line has the
job, the kernel (or the function that makes it, and the width to give that), and the arguments'
types. `tests/test_first_run.py` writes the file.
"""

import gc
import json
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numba
import numpy as np
from numba import types


def last_first(jobs: Sequence[str]) -> Iterator[tuple[Any, tuple[Any, ...]]]:
    """Each job's kernels with their signatures, from its end: the command starts at the front."""
    lines = Path(__file__).with_name("ahead.jsonl").read_text("ascii").splitlines()
    listed = [json.loads(line) for line in lines]
    for job in jobs:
        for owner, name, widths, arguments in reversed(listed):
            if owner == job:
                found = resolve_name(name)
                yield found(*widths) if widths else found, tuple(map(_type_of, arguments))


def _type_of(described: Any) -> Any:
    match described:
        case {"array": element, "ndim": ndim, "writable": writable}:
            return types.Array(_type_of(element), ndim, "C", readonly=not writable)
        case {"record": fields}:
            return numba.from_dtype(np.dtype([tuple(field) for field in fields]))
        case {"tuple": name, "of": parts}:
            kind = resolve_name(name) if name else None
            return types.BaseTuple.from_types([_type_of(part) for part in parts], kind)
        case _:
            return getattr(types, described)


if __name__ == "__main__":
    gc.set_threshold(100_000)  # The compiler makes millions of objects, and few are garbage.
    share, shares, *jobs = sys.argv[1:]
    for kernel, signature in list(last_first(jobs))[int(share) :: int(shares)]:
        kernel.compile(signature)
