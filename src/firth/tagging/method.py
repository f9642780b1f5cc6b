"""What a tagging method must do. `Tagger` adds checks, ranking, evaluation and files."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firth.counts.word_tags import WordTagCounts
from firth.storage import Stored
from firth.storage.workspace import Workspace
from firth.text import Tokenizer

if TYPE_CHECKING:
    from firth.vectors import Vectors

Logits = NDArray[np.floating[Any]]

PMI_WORDS = 10_000


class Place(NamedTuple):
    """Characters `start:end` of the title or the text, as the caller gave it."""

    field: Literal["title", "text"]
    start: int
    end: int


@dataclass(frozen=True)
class Evidence:
    """The part that a word, or a pair of words, has in a logit, and where it stands."""

    word: str
    weight: float
    places: tuple[Place, ...] = ()


class Explanation(NamedTuple):
    """`bias` plus the weights of `evidence`, which names each word or pair once, is the logit."""

    bias: float
    evidence: list[Evidence]


@dataclass(frozen=True)
class Options:
    """Training options, already checked. None leaves the choice to the method."""

    tokenizer: Tokenizer | None = None
    vocab_size: int | None = None
    vocab: Sequence[str] | None = None
    vectors: "Vectors | None" = None
    seed: int = 0
    threads: int = 1
    workspace: Workspace = field(default_factory=Workspace.of)


@dataclass(frozen=True, eq=False)
class TagSet:
    """A model's tags in the order of its columns, and the documents that it learned from."""

    names: list[str]
    counts: NDArray[np.int64]
    documents: int

    @cached_property
    def index(self) -> dict[str, int]:
        return {name: column for column, name in enumerate(self.names)}

    def columns_of(self, names: Iterable[str]) -> NDArray[np.int32]:
        """The column of each name; -1 for one that is not here."""
        return np.array([self.index.get(name, -1) for name in names], np.int32)


class Method(Protocol):
    """A trained model. It never changes, and any thread may call it.

    Batches have the columns `title` and `text`. Training batches can be iterated only once,
    hold at least one document, and have `tags`: one or more for each document, none repeated.
    Where they have `group`, documents that share one are not independent of each other.
    """

    @property
    def tokenizer(self) -> Tokenizer: ...

    @property
    def tags(self) -> TagSet: ...

    @property
    def word_tags(self) -> WordTagCounts:
        """The counts behind `Tagger.words` and `Tagger.table`, with the columns of `tags`."""

    @staticmethod
    def default_tokenizer() -> Tokenizer: ...

    @classmethod
    def train(cls, batches: Iterable[pl.DataFrame], options: Options) -> Self: ...

    def updated(self, batches: Iterable[pl.DataFrame], options: Options) -> Self:
        """A model that has also learned these documents. Its words and vectors stay as set."""

    def logits(self, batch: pl.DataFrame) -> tuple[Logits, NDArray[np.bool_]]:
        """A documents × tags array, and which documents hold a known word."""

    def scores(self, logits: Logits, best: NDArray[np.intp]) -> Logits:
        """Probabilities of the columns `best[i]` in each row i. They rise with a row's logits."""

    def explain(self, title: str, text: str, columns: Sequence[int]) -> list[Explanation]:
        """One explanation for each of these tags."""

    def contents(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        """Settings and tensors to store, apart from `tokenizer`, `tags` and `word_tags`."""

    @classmethod
    def restore(
        cls, stored: Stored, tokenizer: Tokenizer, tags: TagSet, word_tags: WordTagCounts
    ) -> Self:
        """Undo `contents`, whose settings are in `stored.settings`, checking every index."""
