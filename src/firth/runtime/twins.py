"""Choose between a kernel and its plain NumPy twin, which give the same result.

Loading the kernels takes a third of a second, so a call that has little to do goes without them.
"""

import sys
from collections.abc import Sequence
from importlib import import_module

_NEEDED_BY_EVERY_KERNEL = "firth.runtime.compiling.decorators"
# The twins take about as long for this many characters as loading the kernels does (on mathse).
_ITEMS = 100_000
_ITEMS_PER_DOCUMENT = 200  # what even an empty one costs them


def worth_a_kernel(items: int) -> bool:
    """For a call that handles this many characters, words or cells."""
    return items >= _ITEMS or _NEEDED_BY_EVERY_KERNEL in sys.modules


def load_kernels() -> None:
    import_module(_NEEDED_BY_EVERY_KERNEL)


class Usage:
    """A model keeps one, since many small calls are worth the kernels though none of them is."""

    def __init__(self) -> None:
        self._items = 0

    def add(self, texts: Sequence[str]) -> None:
        self._items += sum(map(len, texts)) + _ITEMS_PER_DOCUMENT * len(texts)
        if self._items >= _ITEMS:
            load_kernels()
