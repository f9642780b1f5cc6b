"""The tagged documents as they have been read, which every part of a linear model learns from."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firth.arrays.ragged import Integers, Ragged, Sparse
from firth.features.hashing import Hashes
from firth.features.neighbours import MOST_DOCUMENTS
from firth.features.selection import KeyCounts
from firth.features.sentence_vectors import Steps
from firth.features.store import RowStore
from firth.runtime.parallel import Executor, Pool
from firth.tagging.kept_texts import KeptTexts
from firth.tagging.learned import Hashed, ReplayBuffer
from firth.tagging.method import NamePassages, Setup, TagSet


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Its rows are the `new` documents, and then those that an earlier model kept for replay."""

    setup: Setup
    pool: Pool
    """This process's threads."""
    executor: Executor
    """The cluster if there is one, and otherwise the pool."""

    tags: TagSet
    names: NamePassages
    earlier_tags: TagSet
    """Those of the model that is being updated, if any."""
    new: int
    first_learned: int
    """The weights that a fit starts from have already learned the rows from here on."""

    # For every row.
    tagged: Ragged
    """Columns of `tags`."""
    weights: NDArray[np.float32]
    """How much each row counts; 1 on average."""
    bags: RowStore
    key_counts: KeyCounts
    spellings: list[Callable[[], NDArray[np.uint8]]]
    """The words behind the keys. These three are freed when the features are chosen."""
    word_vectors: RowStore | None

    # For the new rows.
    order: Integers
    """At random. Copies of a document stand together, and so does a group."""
    group_starts: Integers
    """The places in `order` at which a group starts."""
    texts: KeptTexts
    encoded: RowStore | None
    """The encoder's vectors."""
    ids: pl.Series
    """Null where they came without."""
    hashed: Hashed
    origins: NDArray[np.uint8]

    # For the model to keep.
    length: int | None
    replay: ReplayBuffer

    guessed: Integers = field(default_factory=lambda: np.zeros(0, np.intp))
    """The rows whose tags are a model's guesses, and no person's."""

    @property
    def earlier_columns(self) -> Integers:
        return self.tags.columns_of(self.earlier_tags.names)

    @property
    def new_share(self) -> float:
        return self.new / self.tags.documents

    @cached_property
    def indexed(self) -> Integers:
        """The rising rows whose TF-IDF vectors a fit keeps."""
        return np.sort(self.with_replayed(self.sample(MOST_DOCUMENTS)))

    def sample(self, most: int) -> Integers:
        """The new rows' share of a sample of `most` among all the documents, old and new."""
        return self.order[: -(-most * self.new // self.tags.documents)]

    def with_replayed(self, rows: Integers) -> Integers:
        return np.append(rows, np.arange(self.new, self.tagged.height))

    def rows_without(self, held: Integers, *, replayed: bool) -> Integers:
        return np.delete(np.arange(self.tagged.height if replayed else self.new), held)

    def rows_by_tag(self, among: NDArray[np.bool_]) -> Ragged:
        kept = Sparse.of_ones(self.tagged.where(among[self.tagged.rows]), np.int8)
        return kept.transposed(len(self.tags.names)).pattern

    def counts_without(self, held: Integers) -> NDArray[np.int64]:
        """Each tag's documents."""
        tags = self.tagged.take(held).values
        return self.tags.counts - np.bincount(tags, minlength=len(self.tags.names))

    def encoded_rows(self, rows: Integers) -> Steps:
        assert self.encoded and self.setup.encoder
        return self.encoded.take(rows).values.reshape(len(rows), self.setup.encoder.encoder.width)


@dataclass(frozen=True, eq=False)
class NGramCounts:
    """The n-grams that are worth learning, and how often each row holds each."""

    keys: Hashes
    counts: RowStore
    of_unused_tags: Integers
    """The places in `keys` of the names of tags that no document has."""
