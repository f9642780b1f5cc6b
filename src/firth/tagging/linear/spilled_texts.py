"""The training documents' texts, which go to disk when they outgrow their share of memory."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from firth.arrays.ragged import Integers, starts_of
from firth.features.passages import Texts
from firth.runtime.workspace import SpilledArray, Workspace
from firth.storage import pack_strings, unpack_strings
from firth.tagging.linear import memory


class SpilledTexts:
    def __init__(self, workspace: Workspace) -> None:
        self._file = workspace.spill_file(memory.TEXTS)
        self._chunks: list[SpilledArray] = []
        self._sizes: list[int] = []

    def append(self, texts: Texts) -> None:
        self._chunks.append(self._file.keep(pack_strings(list(chain(*texts)))))
        self._sizes.append(len(texts.titles))

    def runs(self, size: int) -> Iterator[Texts]:
        """All in order, at most `size` at a time."""
        for number, count in enumerate(self._sizes):
            texts = self._chunk(number)
            for first in range(0, count, size):
                yield texts.take(range(first, min(first + size, count)))

    def take(self, rows: Integers) -> Texts:
        firsts, found = starts_of(self._sizes), dict[int, tuple[str, str, str]]()
        numbers = firsts.searchsorted(rows, side="right") - 1
        for number in np.unique(numbers).tolist():
            own = rows[numbers == number]
            documents = self._chunk(number).take((own - firsts[number]).tolist()).rows()
            found.update(zip(own.tolist(), documents, strict=True))
        return Texts(*([found[row][part] for row in rows.tolist()] for part in range(3)))

    def _chunk(self, number: int) -> Texts:
        strings, size = unpack_strings(self._chunks[number].get()), self._sizes[number]
        return Texts(strings[:size], strings[size : 2 * size], strings[2 * size :])
