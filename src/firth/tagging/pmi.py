"""The reference method: a tag's logit is the sum of its PMI with a document's distinct words."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firth.counts.word_tags import WordTagCounts, cells_of
from firth.errors import FirthError, warn
from firth.storage import Stored
from firth.tagging.curve import Curve, Floats
from firth.tagging.method import PMI_WORDS, Evidence, Explanation, Logits, Options, Place, TagSet
from firth.tagging.pmi_counting import (
    Sample,
    count_corpus,
    distinct_words,
)
from firth.tagging.pmi_totals import Counted, total
from firth.tagging.ranking import SHOWN, best_columns, rows_at_once
from firth.tagging.runs import Runs, tag_runs
from firth.text import Tokenizer, english_stop_words

_DENSE_CELLS = 4_000_000


def reference_words(table: WordTagCounts) -> WordTagCounts:
    """Of another method's words, the commonest of those that this method would count."""
    tokens = PmiMethod.default_tokenizer().encode(pl.Series(table.words, dtype=pl.String))
    plain = {tokens.words[at] for at in np.flatnonzero(np.bincount(tokens.ids)).tolist()}
    return table.commonest(PMI_WORDS, np.array([word in plain for word in table.words], np.bool_))


@dataclass(frozen=True, eq=False)
class PmiMethod:
    tokenizer: Tokenizer
    tags: TagSet
    word_tags: WordTagCounts
    sample: Sample
    curve: Curve

    @staticmethod
    def default_tokenizer() -> Tokenizer:
        return Tokenizer(latex=False, stop_words=english_stop_words(), min_letters=2)

    @classmethod
    def train(cls, batches: Iterable[pl.DataFrame], options: Options) -> Self:
        tokenizer = options.tokenizer or cls.default_tokenizer()
        index = None if options.vocab is None else {w: at for at, w in enumerate(options.vocab)}
        (table, tags), sampled = count_corpus(batches, tokenizer, index, options)
        if not len(table.counts):
            raise FirthError(
                "No tagged document holds a word to learn from: the pmi method leaves out stop "
                "words, single letters and any word outside the vocabulary. Check the text "
                "field, or use the linear method."
            )
        sample = _sample_of(sampled, tokenizer, table, tags)
        return cls(tokenizer, tags, table, sample, _calibrate(table, sample))

    def updated(self, batches: Iterable[pl.DataFrame], options: Options) -> Self:
        new, sampled = count_corpus(batches, self.tokenizer, self.word_tags.index, options)
        table, tags = total([Counted(self.word_tags, self.tags), new])
        blank = [name for name in new.tags.names if not table.tag_totals[tags.index[name]]]
        if blank:
            warn(
                f"{len(blank):,} tags, such as {blank[0]!r}, have no word of the model's "
                "vocabulary, which the pmi method keeps in an update. Train again to learn them."
            )
        earlier = self.sample.tags
        renumbered = Runs(earlier.starts, tags.columns_of(self.tags.names)[earlier.ids])
        sample = replace(self.sample, tags=renumbered).merged(
            _sample_of(sampled, self.tokenizer, table, tags)
        )
        return type(self)(self.tokenizer, tags, table, sample, _calibrate(table, sample))

    def logits(self, batch: pl.DataFrame) -> tuple[Logits, NDArray[np.bool_]]:
        _, held = distinct_words(self.tokenizer, batch, self._seen)
        return self._sums(held), np.diff(held.starts) > 0

    def scores(self, logits: Logits, best: NDArray[np.intp]) -> Logits:
        return self.curve(np.take_along_axis(logits, best, axis=1).astype(np.float64))

    def explain(self, title: str, text: str, columns: Sequence[int]) -> list[Explanation]:
        places: dict[str, list[Place]] = {}
        fields: dict[Literal["title", "text"], str] = {"title": title, "text": text}
        for field, content in fields.items():
            for word, start, end in self.tokenizer.spans(content):
                if word in self._seen:
                    places.setdefault(word, []).append(Place(field, start, end))
        found = [
            (word, self.word_tags.pmi_of(self._seen[word])[list(columns)].tolist(), tuple(spans))
            for word, spans in places.items()
        ]
        return [
            Explanation(0.0, [Evidence(word, pmi[at], spans) for word, pmi, spans in found])
            for at in range(len(columns))
        ]

    def contents(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        return {}, self.sample.tensors() | {
            "curve.knots": self.curve.knots,
            "curve.slopes": self.curve.slopes,
            "curve.intercept": np.array([self.curve.intercept]),
        }

    @classmethod
    def restore(
        cls, stored: Stored, tokenizer: Tokenizer, tags: TagSet, word_tags: WordTagCounts
    ) -> Self:
        knots = stored.tensor("curve.knots", np.float64, None)
        slopes = stored.tensor("curve.slopes", np.float64, len(knots) + 1)
        curve = Curve(knots, slopes, float(stored.tensor("curve.intercept", np.float64, 1)[0]))
        return cls(tokenizer, tags, word_tags, Sample.restore(stored, word_tags), curve)

    @cached_property
    def _seen(self) -> dict[str, int]:
        """A fixed vocabulary may list words that no document has held yet."""
        table = self.word_tags
        return {table.words[row]: row for row in np.flatnonzero(table.word_documents).tolist()}

    @cached_property
    def _sums(self) -> "_PmiSums":
        return _PmiSums(self.word_tags)


class _PmiSums:
    """Adds up rows of PMI. The first words are common and meet most tags, so are held dense."""

    def __init__(self, table: WordTagCounts) -> None:
        self.table = table
        self.dense = np.zeros((min(len(table.words), _DENSE_CELLS // table.width), table.width))
        cells = slice(table.starts[len(self.dense)])
        self.dense[table.rows[cells], table.columns[cells]] = table.pmi[cells]

    def __call__(self, held: Runs) -> Floats:
        table, count = self.table, len(held.starts) - 1
        documents = np.repeat(np.arange(count), np.diff(held.starts))
        rare = held.ids >= len(self.dense)
        cells, lengths = cells_of(table.starts, held.ids[rare])
        places = np.repeat(documents[rare] * table.width, lengths) + table.columns[cells]
        sums = np.bincount(places, table.pmi[cells], count * table.width)
        logits = sums.astype(np.float64, copy=False).reshape(count, table.width)
        ends = held.starts[1:] - np.bincount(documents[rare], minlength=count)
        for row, start, end in zip(logits, held.starts.tolist(), ends.tolist(), strict=False):
            row += self.dense[held.ids[start:end]].sum(axis=0)
        return logits


def _sample_of(
    documents: pl.DataFrame, tokenizer: Tokenizer, table: WordTagCounts, tags: TagSet
) -> Sample:
    _, held = distinct_words(tokenizer, documents, table.index)
    return Sample(documents["hash"].to_numpy(), held, tag_runs(documents, tags))


def _calibrate(table: WordTagCounts, sample: Sample) -> Curve:
    """Fit on the sample's first suggestions, each document's own tags judged without it."""
    sums, step = _PmiSums(table), rows_at_once(table.width)
    keys = table.rows.astype(np.int64) * table.width + table.columns
    all_words = table.word_documents.sum()
    shown, right = [], []
    for first in range(0, len(sample.hashes), step):
        documents = np.arange(first, min(first + step, len(sample.hashes)))
        logits = sums(sample.words.take(documents))
        truth = np.zeros(logits.shape, np.bool_)
        for row, document in enumerate(documents.tolist()):
            words = sample.words.of(document).astype(np.int64)[:, None]
            tags = sample.tags.of(document)
            cells = np.searchsorted(keys, words * table.width + tags)
            together = table.counts.take(cells, mode="clip") - 1.0
            expected = (table.word_documents[words] - 1) * (table.tag_totals[tags] - len(words))
            ratios = np.ones(together.shape)
            np.divide(together * (all_words - len(words)), expected, ratios, where=together > 0)
            logits[row, tags] = np.log(ratios).sum(axis=0)
            truth[row, tags] = True
        best = best_columns(logits, SHOWN)
        shown.append(np.take_along_axis(logits, best, axis=1).ravel())
        right.append(np.take_along_axis(truth, best, axis=1).ravel())
    return Curve.fit(np.concatenate(shown), np.concatenate(right))
