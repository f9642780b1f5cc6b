"""The list from which kernels are compiled before they are called.

`ahead.jsonl` lists every kernel that firth calls, in the order of first use. A line has the job,
the kernel (or the function that makes it, and the width to give that), and the arguments' types.
A job has what it needs on a typical corpus. `tests/rehearsal.py` writes the file.
"""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

LIST = Path(__file__).with_name("ahead.jsonl")


class Entry(NamedTuple):
    name: str
    widths: list[int]
    arguments: list[Any]

    def resolved(self) -> tuple[Any, tuple[Any, ...]]:
        """The kernel, and its signature."""
        return kernel_named(self.name, self.widths), tuple(map(_type_of, self.arguments))

    def is_of(self, function: Any, signature: Any) -> bool:
        same_kernel = (self.name, self.widths) == name_of(function)
        return same_kernel and tuple(map(_type_of, self.arguments)) == tuple(signature)

    def compile(self) -> Path | None:
        """Returns the file that holds it, if any could be written."""
        kernel, signature = self.resolved()
        kernel.compile(signature)
        kept: Path | None = kernel._cache.file_of(signature, kernel.targetctx)
        return kept


def name_of(function: Any) -> tuple[str, list[int]]:
    """A kernel's `name` and `widths`."""
    widths = [cell.cell_contents for cell in function.__closure__ or ()]
    return f"{function.__module__}:{function.__qualname__.partition('.')[0]}", widths


def kernel_named(name: str, widths: list[int]) -> Any:
    found = resolve_name(name)
    return found(*widths) if widths else found


def entries(jobs: Iterable[str]) -> Iterator[Entry]:
    listed = [json.loads(line) for line in LIST.read_text("ascii").splitlines()]
    return (Entry(*rest) for job in jobs for owner, *rest in listed if owner == job)


def _type_of(described: Any) -> Any:
    import numba
    import numpy as np
    from numba import types

    match described:
        case {"array": element, "ndim": ndim, "writable": writable}:
            layout = described.get("layout", "C")
            return types.Array(_type_of(element), ndim, layout, readonly=not writable)
        case {"record": fields}:
            return numba.from_dtype(np.dtype([tuple(field) for field in fields]))
        case {"tuple": name, "of": parts}:
            kind = resolve_name(name) if name else None
            return types.BaseTuple.from_types([_type_of(part) for part in parts], kind)
        case _:
            return getattr(types, described)
