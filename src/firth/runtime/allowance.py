"""The bound that `--memory` sets on a whole run, and what counts against it.

A run's memory is worked out, not measured, so that the same job always gets the same answer.
`benchmarks/memory.py` holds the sizes here, and those that each job states, to real peaks.
"""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from firth.errors import FirthError
from firth.runtime.limits import free_memory

PROGRAM_BYTES = 350_000_000
"""Python, with Polars, SciPy and Numba's compiler. Each process holds it."""
LEAST_ROOM = 100_000_000
"""For what may go to disk. With less, a run would do little but read its files."""
EARLY_SHARE = 0.1
"""The most of the room that a job may fill for good before it knows its needs."""
COPIES_OF_TEXT = 9
"""Of a document, while it is read. Polars makes most of them, and only of a batch of one row."""
LONGEST_DOCUMENT = "The longest document", "break it into shorter ones"

# In 1,500MB or 1.500MB the sign may part either thousands or decimals.
_SIZE = re.compile(r"(\d{1,15}(?:[.,]\d{1,2})?) ?(?:([kmgt])(i?))?b?")
_STEP = 10_000_000  # an allowance is named in whole steps
# Needs are stated for the worst case, and a job may take as little as this share of them.
_LUCKIEST = 0.5


class Need(NamedTuple):
    """Something that can't go to disk. Its size comes first, so `max` gives the largest."""

    size: float
    what: str
    advice: str
    """How to shrink it, as an order that can follow "or"."""


@dataclass(frozen=True)
class Allowance:
    size: float = math.inf
    is_default: bool = False
    """Then it is half of what is free, and yields to a job that needs more."""
    workers: int = 0
    """The processes that the run starts."""
    needs: tuple[Need, ...] = ()

    @classmethod
    def of(cls, memory: int | str | None, workers: int = 0) -> "Allowance":
        size = free_memory() // 2 if memory is None else bytes_of(memory)
        return cls(size, memory is None, workers)

    @property
    def least(self) -> float:
        """The smallest size that holds the needs."""
        needed = total_of(self.needs) / (1 - EARLY_SHARE)
        return (1 + self.workers) * (PROGRAM_BYTES + LEAST_ROOM) + needed

    @property
    def room(self) -> float:
        """What each process has beside the needs."""
        return LEAST_ROOM + max(self.size - self.least, 0) / (1 + self.workers)

    @property
    def is_short(self) -> bool:
        if self.is_default:
            return _LUCKIEST * total_of(self.needs) > 2 * self.size
        return self.least > self.size

    def refusal(self) -> FirthError:
        """It names an allowance that would do, and the largest need if that is worth shrinking."""
        least = f"{math.ceil(self.least / _STEP) * _STEP // 10**6}MB"
        workers = Need(
            self.workers * (PROGRAM_BYTES + LEAST_ROOM),
            "The workers of --cluster local",
            "start fewer with --threads",
        )
        largest, cause, other = max([workers, *self.needs]), "", ""
        if largest.size > self.least / 5:
            cause = f" {largest.what} would take about {readable_size(largest.size)}."
            other = f", or {largest.advice}"
        if self.is_default:
            has, fix = f"only {readable_size(2 * self.size)} is free", "Free some memory"
        else:
            has, fix = f"the allowance is {readable_size(self.size)}", f"Raise --memory to {least}"
        return FirthError(f"This run needs {least} of memory, and {has}.{cause} {fix}{other}.")


def total_of(needs: Iterable[Need]) -> float:
    return sum(need.size for need in needs)


def readable_size(size: float) -> str:
    for unit, name in ((1e12, "TB"), (1e9, "GB"), (1e6, "MB"), (1e3, "kB")):
        if size >= unit:
            return f"{size / unit:.1f} {name}"
    return f"{size:.0f} bytes"


def bytes_of(memory: int | str) -> int:
    size = 0
    if match := _SIZE.fullmatch(str(memory).strip().lower()):
        number, prefix, binary = match.groups()
        unit = (1024 if binary else 1000) ** " kmgt".index(prefix or " ")
        size = int(float(number.replace(",", ".")) * unit)
    if size < 10**6:  # most likely, its unit was left out
        raise FirthError(
            f"memory is {memory!r}; it must be a size with its unit, such as 4GB or 1500MB. "
            "The number may have up to two decimals."
        )
    return size
