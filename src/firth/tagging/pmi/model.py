"""Ask and store a PMI model. `WordTagCounts.pmi` has the formula."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from firth.arrays.dense import Doubles
from firth.arrays.ragged import Ragged, Sparse
from firth.features.passages import Texts
from firth.features.product import InvertedIndex
from firth.storage import Stored
from firth.tagging.calibration import Curve, sigmoid
from firth.tagging.learned import Fingerprints
from firth.tagging.method import (
    SUMMARY_WORDS,
    Evidence,
    Explanation,
    Place,
    Ranking,
    Summary,
    TagSet,
    word_places,
)
from firth.tagging.predictions import HeldOutTable
from firth.tagging.word_tags import WordTagCounts, pmi_tokenizer
from firth.text import Tokenizer, tokenize
from firth.text.turkish import respelled

SAMPLE_SIZE = 2_000
_MANY_WORDS = 10_000  # a longer text loses its repeats first, which saves memory
_HASHED_CHARACTERS = 400
_STEP = 2.0**-36


@dataclass(frozen=True, eq=False)
class Sample:
    """The words and tags of the documents with the lowest hashes.

    The same ones are chosen however the corpus is cut up, so an update calibrates as a
    training on everything would.
    """

    hashes: NDArray[np.uint32]
    words: Ragged
    tags: Ragged

    def merged(self, other: Self) -> Self:
        hashes = np.append(self.hashes, other.hashes)
        kept = np.argsort(hashes, kind="stable")[:SAMPLE_SIZE]
        words, tags = (
            Ragged.joined([self.words, other.words]),
            Ragged.joined([self.tags, other.tags]),
        )
        return type(self)(hashes[kept], words.take(kept), tags.take(kept))

    def tensors(self) -> dict[str, NDArray[Any]]:
        return {
            "sample.hashes": self.hashes,
            "sample.word_starts": self.words.starts,
            "sample.words": self.words.values,
            "sample.tag_starts": self.tags.starts,
            "sample.tags": self.tags.values,
        }

    @classmethod
    def restore(cls, stored: Stored, table: WordTagCounts) -> Self:
        hashes = stored.tensor("sample.hashes", np.uint32, None)
        words = stored.ragged("sample.word_starts", "sample.words", len(table.words))
        tags = stored.ragged("sample.tag_starts", "sample.tags", table.width)
        stored.require(words.height == tags.height == len(hashes), "its sample is uneven")
        return cls(hashes, words, tags)


@dataclass(frozen=True, eq=False)
class PmiModel:
    """The `curve` takes asinh(logit), which tames long documents' sums."""

    OPTIONS: ClassVar = frozenset({"vocab"})

    tokenizer: Tokenizer
    tags: TagSet
    word_tags: WordTagCounts
    sample: Sample
    curve: Curve
    dotless_i: bool
    """Whether it has met Turkish ı, which a capital I may then stand for."""
    fingerprints: Fingerprints
    """Only of the decided documents, since hashing all would take as long as training."""
    fields = ()
    learns_corrections = False
    held_out = HeldOutTable.empty()
    word_documents = np.zeros(0, np.int64)

    @staticmethod
    def default_tokenizer() -> Tokenizer:
        return pmi_tokenizer()

    @property
    def guessed(self) -> int:
        return 0

    @property
    def forgets_documents(self) -> bool:
        return not len(self.sample.hashes)

    def unquoted(self) -> Self:
        return self

    def rank(self, texts: Texts, k: int, asked: Ragged | None = None) -> Ranking:
        texts = texts.mapped(self._respelled) if self.dotless_i else texts
        _, held = distinct_words(self.tokenizer, texts, self._seen)
        columns, logits, others = self._index.best(Sparse.of_ones(held), k, asked)
        return Ranking.of(
            columns, logits, self._scores(logits), held.lengths > 0, self._scores(others)
        )

    def explain(
        self, title: str, text: str, columns: Sequence[int], fields: str = ""
    ) -> list[Explanation]:
        if self.dotless_i:
            title, text = self._respelled(title), self._respelled(text)
        places: dict[str, list[Place]] = {}
        for word, place in word_places(self.tokenizer, title, text):
            if word in self._seen:
                places.setdefault(word, []).append(place)
        rows = np.array([self._seen[word] for word in places], np.int64)
        return [
            Explanation(0.0, list(map(Evidence, places, pmi, map(tuple, places.values()))))
            for pmi in (self._index.cells(rows, np.array(columns)).T * _STEP).tolist()
        ]

    def summarise(self, texts: Texts, ranking: Ranking, *, words: bool) -> Summary:
        strongest = []
        for at, column in enumerate(ranking.columns[:, 0].tolist() if words else []):
            [(_, evidence)] = self.explain(texts.titles[at], texts.bodies[at], [column])
            best = sorted(evidence, key=lambda part: -part.weight)[:SUMMARY_WORDS]
            strongest.append(", ".join(part.word for part in best if part.weight > 0))
        rows = len(texts.titles)
        return Summary(np.ones(rows, np.float32), Ragged.empty(rows), strongest)

    def learned(self, texts: Texts) -> NDArray[np.bool_]:
        """Its sample has every training document up to some hash, and none above."""
        hashes, kept = sample_hashes(texts), self.sample.hashes
        if len(kept) < self.tags.documents:
            hashes = hashes[hashes <= kept.max(initial=0)]
        return np.isin(hashes, kept)

    def contents(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        tensors = self.sample.tensors() | self.fingerprints.tensors()
        return {"dotless_i": True} if self.dotless_i else {}, tensors | {
            "curve.knots": self.curve.knots,
            "curve.slopes": np.exp(self.curve.parameters[1:]),
            "curve.intercept": self.curve.parameters[:1],
        }

    @classmethod
    def restore(
        cls, stored: Stored, tokenizer: Tokenizer, tags: TagSet, word_tags: WordTagCounts
    ) -> Self:
        knots = stored.tensor("curve.knots", np.float64, None)
        slopes = stored.tensor("curve.slopes", np.float64, len(knots) + 1)
        stored.require(slopes.min() > 0, "its curve doesn't rise")
        parameters = np.append(stored.tensor("curve.intercept", np.float64, 1), np.log(slopes))
        sample = Sample.restore(stored, word_tags)
        dotless_i = bool(stored.settings.get("dotless_i"))
        curve, fingerprints = Curve(knots, parameters), Fingerprints.restore(stored)
        return cls(tokenizer, tags, word_tags, sample, curve, dotless_i, fingerprints)

    def _respelled(self, text: str) -> str:
        seen, documents = self._seen, self.word_tags.word_documents
        return respelled(text, lambda words: [int(w in seen and documents[seen[w]]) for w in words])

    def _scores(self, logits: Doubles) -> Doubles:
        return sigmoid(self.curve(np.arcsinh(logits)))

    @cached_property
    def _seen(self) -> dict[str, int]:
        """A fixed vocabulary may list words that no document has held yet."""
        table = self.word_tags
        return {table.words[row]: row for row in np.flatnonzero(table.word_documents).tolist()}

    @cached_property
    def _index(self) -> InvertedIndex:
        return pmi_index(self.word_tags)


def pmi_index(counts: WordTagCounts) -> InvertedIndex:
    steps = np.rint(counts.pmi.values / _STEP).astype(np.int64)
    return InvertedIndex(
        counts.pmi._replace(values=steps), np.zeros(counts.width, np.float32), _STEP
    )


def distinct_words(
    tokenizer: Tokenizer, texts: Texts, index: Mapping[str, int] | None
) -> tuple[list[str], Ragged]:
    """Each document's distinct words as rising ids: those of `index`, or else of the list."""
    tokens = tokenize(tokenizer, [*texts.titles, *texts.bodies])
    long = np.flatnonzero(tokens.ragged.lengths > _MANY_WORDS).tolist()
    held = tokens.ragged.replaced({row: np.unique(tokens.ragged.row(row)) for row in long})
    documents, ids = held.rows.astype(np.int64) % len(texts.titles), held.values
    if index is not None:
        ids = np.array([index.get(word, -1) for word in tokens.words], np.int32)[ids]
        documents, ids = documents[ids >= 0], ids[ids >= 0]
    keys = np.sort(documents << 32 | ids)
    keys = keys[np.diff(keys, prepend=-1) != 0]
    starts = np.searchsorted(keys, np.arange(len(texts.titles) + 1) << 32)
    return tokens.words, Ragged(starts, keys.astype(np.int32))


def sample_hashes(texts: Texts) -> NDArray[np.uint32]:
    openings = (title + text[:_HASHED_CHARACTERS] for title, text, _ in texts.rows())
    return np.array([zlib.crc32(text.encode()) for text in openings], np.uint32)
