"""Choose between a kernel and its plain NumPy twin, which give the same result.

Loading the kernels takes a third of a second, so a call that has little to do goes without them.
"""

import sys
from importlib import import_module

_NEEDED_BY_EVERY_KERNEL = "firth.runtime.compiling.decorators"
# The twins take about as long for this much as loading the kernels does (on mathse and cooking).
_ITEMS, _DOCUMENTS = 100_000, 100


def worth_a_kernel(items: int) -> bool:
    """For a call that handles this many characters, words or cells."""
    return items >= _ITEMS or _NEEDED_BY_EVERY_KERNEL in sys.modules


def load_kernels() -> None:
    import_module(_NEEDED_BY_EVERY_KERNEL)


class Usage:
    """A model keeps one, since many small calls are worth the kernels though none of them is."""

    def __init__(self) -> None:
        self._documents = 0

    def add(self, documents: int) -> None:
        self._documents += documents
        if self._documents >= _DOCUMENTS:
            load_kernels()
