"""Train, ask and store a PMI model. `WordTagCounts.pmi` has the formula."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firth.arrays.ragged import Integers, Ragged, Sparse
from firth.errors import FirthError, warn
from firth.features.passages import Texts
from firth.features.product import Table
from firth.storage import Stored
from firth.tagging.calibration import Curve, Floats, sigmoid
from firth.tagging.fingerprints import Fingerprints, Hashed
from firth.tagging.method import (
    SUMMARY_WORDS,
    Evidence,
    Explanation,
    Place,
    Ranking,
    Setup,
    Summary,
    TagSet,
    word_places,
)
from firth.tagging.options import FEWEST_HOLDING, SHOWN
from firth.tagging.pmi.counting import Sample, count_corpus, distinct_words, sample_hashes
from firth.tagging.pmi.totals import Counted, total
from firth.tagging.predictions import HeldOutTable, no_values
from firth.tagging.word_tags import WordTagCounts, pmi_tokenizer
from firth.text import Tokenizer
from firth.text.turkish import is_turkish, respelled

# The curve's pieces, and how firmly their slopes are held near 1; chosen by hand.
_MOST_PIECES, _CASES_PER_PIECE, _FIRMNESS = 8, 200, 0.2
_STEP = 2.0**-36


@dataclass(frozen=True, eq=False)
class PmiModel:
    """The `curve` takes asinh(logit), which tames long documents' sums."""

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

    @property
    def forgets_documents(self) -> bool:
        return not len(self.sample.hashes)

    def unquoted(self) -> Self:
        return self

    @classmethod
    def train(
        cls, batches: Iterable[pl.DataFrame], setup: Setup, earlier: Self | None = None
    ) -> Self:
        if setup.fields:
            raise FirthError("Only the linear method uses --feature-field. Leave out one of them.")
        tokenizer = earlier.tokenizer if earlier else setup.tokenizer or pmi_tokenizer()
        vocab = earlier.word_tags.words if earlier else setup.vocab
        index = None if vocab is None else {word: at for at, word in enumerate(vocab)}
        decided: list[Hashed] = []

        def noted(batch: pl.DataFrame) -> pl.DataFrame:
            if "decided" in batch:
                decided.append(Hashed.read(tokenizer, [batch.filter(pl.col("decided") > 0)]))
            return batch

        new, stopped, sampled = count_corpus(map(noted, batches), tokenizer, index, setup)
        table, tags = total([Counted(earlier.word_tags, earlier.tags), new]) if earlier else new
        if not len(table.counts.values):
            raise FirthError(
                "No tagged document holds a word to learn from: the pmi method leaves out stop "
                "words, single letters and any word outside the vocabulary. Check the text "
                "field, or use the linear method."
            )
        table = table.with_stop_words(
            (stopped.table, tags.columns_of(stopped.tags.names)),
            (earlier.word_tags, tags.columns_of(earlier.tags.names)) if earlier else None,
        )
        _, held = distinct_words(tokenizer, Texts.of(sampled), table.index)
        sample = Sample(sampled["hash"].to_numpy(), held, tags.of_documents(sampled))
        if earlier:
            renumbered = earlier.sample.tags.mapped(tags.columns_of(earlier.tags.names))
            sample = replace(earlier.sample, tags=renumbered).merged(sample)
            if blank := [name for name in new.tags.names if not table.tag_totals[tags.index[name]]]:
                warn(
                    f"{len(blank):,} tags, such as {blank[0]!r}, have no word of the model's "
                    "vocabulary, which the pmi method keeps in an update. "
                    "Train again to learn them."
                )
        curve = _calibrate(table, sample)
        if setup.forget_documents:
            table, none = table.held_by(FEWEST_HOLDING), np.zeros(0, np.intp)
            sample = Sample(sample.hashes[none], sample.words.take(none), sample.tags.take(none))
        fingerprints = Fingerprints.of(Hashed.joined(decided), forgets=setup.forget_documents)
        dotless_i = is_turkish(tokenizer, table.words)
        return cls(tokenizer, tags, table, sample, curve, dotless_i, fingerprints)

    def rank(self, texts: Texts, k: int, asked: Ragged | None = None) -> Ranking:
        texts = texts.mapped(self._respelled) if self.dotless_i else texts
        _, held = distinct_words(self.tokenizer, texts, self._seen)
        columns, logits, others = self._table.best(Sparse.of_ones(held), k, asked)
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
            for pmi in (self._table.cells(rows, np.array(columns)).T * _STEP).tolist()
        ]

    def summarise(self, texts: Texts, columns: Integers | None) -> Summary:
        words = []
        for at, column in enumerate([] if columns is None else columns.tolist()):
            [(_, evidence)] = self.explain(texts.titles[at], texts.bodies[at], [column])
            best = sorted(evidence, key=lambda part: -part.weight)[:SUMMARY_WORDS]
            words.append(", ".join(part.word for part in best if part.weight > 0))
        rows = len(texts.titles)
        return Summary(np.ones(rows, np.float32), no_values(rows), words)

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

    def _scores(self, logits: Floats) -> Floats:
        return sigmoid(self.curve(np.arcsinh(logits)))

    @cached_property
    def _seen(self) -> dict[str, int]:
        """A fixed vocabulary may list words that no document has held yet."""
        table = self.word_tags
        return {table.words[row]: row for row in np.flatnonzero(table.word_documents).tolist()}

    @cached_property
    def _table(self) -> Table:
        return _table_of(self.word_tags)


def _table_of(counts: WordTagCounts) -> Table:
    steps = np.rint(counts.pmi.values / _STEP)
    return Table(counts.pmi._replace(values=steps), np.zeros(counts.width, np.float32), _STEP)


def _calibrate(table: WordTagCounts, sample: Sample) -> Curve:
    """Fit on the sample's first suggestions, each document's own tags judged without it."""
    depth = SHOWN + int(sample.tags.lengths.max())
    best = _table_of(table).best(Sparse.of_ones(sample.words), depth)
    keys = table.counts.pattern.rows.astype(np.int64) * table.width + table.counts.columns
    all_words, shown, right = table.word_documents.sum(), [], []
    for row in range(sample.words.height):
        words, tags = sample.words.row(row).astype(np.int64)[:, None], sample.tags.row(row)
        cells = np.searchsorted(keys, words * table.width + tags)
        together = table.counts.values.take(cells, mode="clip") - 1.0
        expected = (table.word_documents[words] - 1) * (table.tag_totals[tags] - len(words))
        ratios = np.ones(together.shape)
        np.divide(together * (all_words - len(words)), expected, ratios, where=together > 0)
        others = ~np.isin(best.columns[row], tags)
        logits = np.append(np.log(ratios).sum(axis=0), best.values[row, others])
        first = np.lexsort((np.append(tags, best.columns[row, others]), -logits))[:SHOWN]
        shown.append(logits[first])
        right.append(first < len(tags))
    values, hits = np.arcsinh(np.concatenate(shown)), np.concatenate(right)
    pieces = min(_MOST_PIECES, 1 + len(values) // _CASES_PER_PIECE)
    start = Curve(np.quantile(values, np.arange(1, pieces) / pieces), np.zeros(1 + pieces))
    # Platt's targets keep a few separable cases from giving certainty.
    targets = np.where(hits, 1 - 1 / (hits.sum() + 2), 1 / ((~hits).sum() + 2))
    return start.fitted(values, targets, np.ones(len(values)), _FIRMNESS)
