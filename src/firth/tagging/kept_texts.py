"""Documents' texts, kept after one reading: in memory, on disk, or in a cluster's folder."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firth.arrays.ragged import Integers, starts_of
from firth.features.passages import Texts
from firth.runtime.parallel import Executor, Share
from firth.runtime.workspace import Workspace
from firth.tagging import memory

_COLUMNS = ("title", "text", "fields")
KEPT = "kept"
"""In a batch, the column that stands for those: each row's number in a `TextStore`."""


class TextChunk(NamedTuple):
    """Each document's title, text and fields, end to end in UTF-8."""

    starts: Callable[[], NDArray[np.int64]]
    letters: Callable[[], NDArray[np.uint8]]
    sizes: NDArray[np.uint32]
    """Each document's bytes."""

    @classmethod
    def of(cls, share: Share, batch: pl.DataFrame) -> "TextChunk":
        own = batch.select(pl.col(n) if n in batch else pl.lit("").alias(n) for n in _COLUMNS)
        lengths = own.select(pl.all().str.len_bytes()).to_numpy()
        joined = own.select(pl.concat_str(pl.all()).str.join("").cast(pl.Binary)).item()
        letters, sizes = np.frombuffer(joined, np.uint8), lengths.sum(axis=1, dtype=np.uint32)
        return cls(share(starts_of(lengths.ravel())), share(letters), sizes)

    def rows(self, places: Integers) -> Iterator[list[str]]:
        letters, edges = self.letters().data, self.starts()[3 * places[:, None] + np.arange(4)]
        return ([str(letters[a:b], "utf-8") for a, b in pairwise(row)] for row in edges.tolist())


class KeptTexts(NamedTuple):
    """Some of a store's documents. A `part` is cheap to send."""

    chunks: list[TextChunk]
    owners: Integers
    """Each document's chunk."""
    places: Integers
    """Each one's place in that."""

    def part(self, rows: Integers | slice) -> "KeptTexts":
        used, owners = np.unique(self.owners[rows], return_inverse=True)
        return KeptTexts([self.chunks[at] for at in used.tolist()], owners, self.places[rows])

    def get(self) -> Texts:
        found: dict[int, list[str]] = {}
        for number, chunk in enumerate(self.chunks):
            rows = np.flatnonzero(self.owners == number)
            found.update(zip(rows.tolist(), chunk.rows(self.places[rows]), strict=True))
        return Texts(*([found[row][part] for row in range(len(found))] for part in range(3)))

    def take(self, rows: Integers) -> Texts:
        return self.part(rows).get()

    def parts(self, size: int) -> Iterator["KeptTexts"]:
        """All in order, at most `size` at a time."""
        return (self.part(slice(at, at + size)) for at in range(0, len(self.places), size))

    def runs(self, size: int) -> Iterator[Texts]:
        return map(KeptTexts.get, self.parts(size))

    def sizes(self) -> Integers:
        firsts = starts_of([len(chunk.sizes) for chunk in self.chunks])
        every = np.concatenate([chunk.sizes for chunk in self.chunks])
        return np.asarray(every[firsts[self.owners] + self.places])


class TextStore:
    """Numbers the documents as they are added."""

    def __init__(self, workspace: Workspace, executor: Executor) -> None:
        self.share = executor.sharing(workspace.spill_file(memory.TEXTS).share)
        self.keep = partial(TextChunk.of, self.share)
        """What a call takes along, to make a batch's texts ready for `add`."""
        self._chunks, self._count = list[TextChunk](), 0

    def add(self, chunk: TextChunk) -> int:
        """Returns its first document's number."""
        self._chunks.append(chunk)
        self._count += len(chunk.sizes)
        return self._count - len(chunk.sizes)

    def numbers_of(self, batch: pl.DataFrame) -> Integers:
        """Its texts are added, if it still has them."""
        if KEPT in batch:
            return batch[KEPT].to_numpy()
        return self.add(self.keep(batch)) + np.arange(batch.height)

    def texts(self, numbers: Integers) -> KeptTexts:
        firsts = starts_of([len(chunk.sizes) for chunk in self._chunks])
        owners = (firsts.searchsorted(numbers, side="right") - 1).astype(np.int32)
        return KeptTexts(self._chunks, owners, (numbers - firsts[owners]).astype(np.int32))


def without_texts(batch: pl.DataFrame) -> pl.DataFrame:
    return batch.drop(_COLUMNS, strict=False)
