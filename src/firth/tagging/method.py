"""What a tagging method is given, and what its model must do. `Tagger` adds all the rest."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from firth.arrays.dense import Doubles
from firth.arrays.ragged import Integers, Ragged
from firth.corpus.options import NO_TAG, Reading
from firth.features.passages import Passages, Texts
from firth.features.sentence_vectors import DocumentEncoder
from firth.features.word_vectors import WordVectors
from firth.labels import Labels
from firth.labels.themes import Themes
from firth.runtime.workspace import Workspace
from firth.storage import Stored
from firth.tagging.learned import Fingerprints
from firth.tagging.predictions import HeldOutTable
from firth.tagging.word_tags import WordTagCounts
from firth.text import Tokenizer

if TYPE_CHECKING:
    import polars as pl

    from firth.runtime.resources import Resources
    from firth.tagging.kept_texts import TextStore

SUMMARY_WORDS = 3
_QUALIFIER = re.compile(r"(?<=\S)\s+[(<][^()<>]*[)>]\s*$")
_IS_URI = re.compile(r"https?://|urn:", re.IGNORECASE).match


class Place(NamedTuple):
    """Characters `start:end` of the title or the text, as the caller gave it."""

    field: Literal["title", "text"]
    start: int
    end: int


@dataclass(frozen=True)
class Evidence:
    """One part of a logit, and where it stands in the text, if anywhere.

    `kind` is "word" for a word or a pair of words. For any other kind, `word` says what it is.
    """

    word: str
    weight: float
    places: tuple[Place, ...] = ()
    kind: str = "word"


class Explanation(NamedTuple):
    """`bias` plus the weights of `evidence`, which names each word or pair once, is the logit."""

    bias: float
    evidence: list[Evidence]


def word_places(tokenizer: Tokenizer, title: str, text: str) -> list[tuple[str, Place]]:
    fields: dict[Literal["title", "text"], str] = {"title": title, "text": text}
    return [
        (word, Place(field, start, end))
        for field, content in fields.items()
        for word, start, end in tokenizer.spans(content)
    ]


@dataclass(frozen=True)
class Setup:
    """Training options, checked and with their files opened. None leaves it to the method."""

    tokenizer: Tokenizer
    vocab_size: int | None = None
    vocab: Sequence[str] | None = None
    word_vectors: WordVectors | None = None
    encoder: DocumentEncoder | None = None
    labels: Labels | None = None
    reading: Reading = field(default_factory=dict)
    unused_labels: bool = True
    """Whether a label that no document has becomes a tag, in a method that can suggest one."""
    excluded: frozenset[str] = frozenset()
    """The rules of `exclude_tags`; once the labels are settled, as in `TagSet`."""
    balance: bool = False
    untagged: Texts | None = None
    """Documents with no tags, to learn from if that helps."""
    distil: bool = False
    fields: Sequence[str] = ()
    forget_documents: bool = False
    quote_documents: bool = False
    cluster: str | None = None
    seed: int = 0
    threads: int = 1
    workspace: Workspace = field(default_factory=Workspace.of)
    resources: "Resources | None" = None
    texts: "TextStore | None" = None
    """These two are set by `training.resources.opened`."""


@dataclass(frozen=True, eq=False)
class TagSet:
    """A model's tags in the order of its columns, and the documents that it learned from."""

    names: list[str]
    counts: NDArray[np.int64]
    documents: int
    labels: Labels | None = None
    """A tag that is known only from these has a count of 0."""
    reading: Reading = field(default_factory=dict)
    """How the columns of the documents' file were read."""
    excluded: frozenset[str] = frozenset()
    """What it must never learn: tags, and the branches and schemes that were given."""
    themes: Themes | None = None
    """If it was made by `discover`, what that found."""

    @classmethod
    def of(cls, counts: Mapping[str, int], documents: int) -> "TagSet":
        """The commonest come first."""
        names = sorted(counts, key=lambda name: (-counts[name], name))
        return cls(names, np.array([counts[name] for name in names], np.int64), documents)

    @classmethod
    def total(cls, parts: Sequence["TagSet"]) -> "TagSet":
        counts: dict[str, int] = {}
        for part in parts:
            for name, count in zip(part.names, part.counts.tolist(), strict=True):
                counts[name] = counts.get(name, 0) + count
        return cls.of(counts, sum(part.documents for part in parts))

    @cached_property
    def index(self) -> dict[str, int]:
        return {name: column for column, name in enumerate(self.names)}

    @property
    def none(self) -> int:
        """The column of `NO_TAG`, or one that no tag has."""
        return self.index.get(NO_TAG, len(self.names))

    @property
    def shares(self) -> Doubles:
        """The share of the documents that has each tag."""
        return self.counts / max(self.documents, 1)

    @property
    def one_each(self) -> bool:
        """Whether the documents have one tag each, apart from a stray one in a hundred."""
        return 0 < int(self.counts.sum()) <= 1.01 * self.documents

    def columns_of(self, names: Iterable[str]) -> NDArray[np.int32]:
        """The column of each name; -1 for one that is not here."""
        return np.array([self.index.get(name, -1) for name in names], np.int32)

    @cached_property
    def written_names(self) -> list[list[str]]:
        """Each tag's names as a text would have them. A tag with no label is its own name."""
        labelled = (self.labels.names_of(tag) if self.labels else [] for tag in self.names)
        return [
            [_QUALIFIER.sub("", name) for name in names] or [tag] * (not _is_nameless(tag))
            for tag, names in zip(self.names, labelled, strict=True)
        ]

    def name_passages(self, tokenizer: Tokenizer) -> "NamePassages":
        names = self.written_names
        titles = [name.replace("-", " ").replace("_", " ") for own in names for name in own]
        passages = Passages.read(tokenizer, Texts(titles, [""] * len(titles)))
        return NamePassages(
            passages, Ragged.of_lengths(list(map(len, names)), np.arange(len(titles)))
        )

    def of_documents(self, batch: "pl.DataFrame") -> Ragged:
        """Each document's tags as columns."""
        lists = batch["tags"].to_list()
        names = (name for listed in lists for name in listed)
        return Ragged.of_lengths(list(map(len, lists)), self.columns_of(names))


def _is_nameless(tag: str) -> bool:
    return tag == NO_TAG or bool(_IS_URI(tag))


class NamePassages(NamedTuple):
    """All of the tags' names as titles, and each tag's among them."""

    passages: Passages
    by_tag: Ragged


class Ranking(NamedTuple):
    """Each document's best tags, as documents × k arrays. A score is a probability."""

    columns: NDArray[np.int32]
    logits: Doubles
    scores: Doubles
    known: NDArray[np.bool_]
    """False for a document with no known word, which gets no suggestions."""
    asked: Doubles
    """The score of each tag that was asked for."""
    calibrated: NDArray[np.bool_]
    """False for a document whose scores are only an order, and no chances."""
    nearness: NDArray[np.float32]
    """As in `Predictions`."""
    passages: Passages | None = None
    """The documents' words, if the model still has them, so that `summarise` needn't split them."""

    @classmethod
    def of(
        cls, columns: NDArray[np.int32], logits: Doubles, scores: Doubles, known: NDArray[np.bool_],
        asked: Doubles, *, calibrated: bool = True,
    ) -> "Ranking":  # fmt: skip
        marks, nearness = np.full(len(known), calibrated), np.zeros(len(known), np.float32)
        return cls(columns, logits, scores, known, asked, marks, nearness)


class Summary(NamedTuple):
    familiarity: NDArray[np.float32]
    known_words: Ragged
    """These two are as in `Predictions`."""
    words: list[str]
    """The few that speak most for its tag, with commas between them."""


class Model(Protocol):
    """A trained model. It never changes, and any thread may call it."""

    OPTIONS: ClassVar[frozenset[str]]
    """Which it takes of the options that only some methods do."""

    @staticmethod
    def default_tokenizer() -> Tokenizer: ...

    @property
    def tokenizer(self) -> Tokenizer: ...

    @property
    def tags(self) -> TagSet: ...

    @property
    def word_tags(self) -> WordTagCounts:
        """The counts behind `Tagger.words` and `Tagger.table`, with the columns of `tags`."""

    @property
    def fields(self) -> Sequence[str]:
        """The names of the columns that are features."""

    @property
    def held_out(self) -> HeldOutTable: ...

    @property
    def word_documents(self) -> Integers:
        """How many training documents hold each of the words that `summarise` finds."""

    @property
    def fingerprints(self) -> Fingerprints:
        """Training gives those of its batches, and `updating.update` adds the earlier."""

    @property
    def guessed(self) -> int:
        """How many untagged documents it has learned from. They count nowhere else."""

    @property
    def forgets_documents(self) -> bool: ...

    @property
    def learns_corrections(self) -> bool:
        """Whether an update with a document's new tags outweighs the old ones."""

    def unquoted(self) -> "Model":
        """The same model, with no training document's text or id."""

    def rank(self, texts: Texts, k: int, asked: Ragged | None = None) -> Ranking:
        """The best `k` tags of each text, and the scores of its row of `asked`."""

    def explain(
        self, title: str, text: str, columns: Sequence[int], fields: str = ""
    ) -> list[Explanation]:
        """One explanation for each of these tags."""

    def summarise(self, texts: Texts, ranking: Ranking, *, words: bool) -> Summary:
        """Far quicker than `explain`. Any `words` are for each text's first tag."""

    def learned(self, texts: Texts) -> NDArray[np.bool_]:
        """Whether it was trained on each text, for as many of them as it can tell."""

    def contents(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        """Settings and tensors to store, apart from `tokenizer`, `tags` and `word_tags`."""

    @classmethod
    def restore(
        cls, stored: Stored, tokenizer: Tokenizer, tags: TagSet, word_tags: WordTagCounts
    ) -> Self:
        """Undo `contents`, whose settings are in `stored.settings`, checking every index."""
