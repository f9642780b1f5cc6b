"""Train a PMI model: one pass for the counts, and a sample of the documents to calibrate on."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firth.arrays.ragged import Integers, Ragged, Sparse
from firth.errors import FirthError, warn
from firth.features.passages import Texts
from firth.features.store import RowStore
from firth.runtime.parallel import Pool
from firth.tagging import memory
from firth.tagging.calibration import Curve
from firth.tagging.learned import Fingerprints, Hashed
from firth.tagging.method import Setup, TagSet
from firth.tagging.options import FEWEST_HOLDING, SHOWN
from firth.tagging.pmi.counting import WordTagCounter
from firth.tagging.pmi.model import (
    SAMPLE_SIZE,
    PmiModel,
    Sample,
    distinct_words,
    pmi_index,
    sample_hashes,
)
from firth.tagging.word_tags import PMI_WORDS, WordTagCounts, commonest_words, stop_words_among
from firth.text import Lexicon
from firth.text.tokenizer import keeps, unfiltered
from firth.text.turkish import is_turkish

# The curve's pieces, and how firmly their slopes are held near 1; chosen by hand.
_MOST_PIECES, _CASES_PER_PIECE, _FIRMNESS = 8, 200, 0.2
_BYTES_PER_THREAD = 100_000_000  # to tokenise a batch


def train(batches: Iterable[pl.DataFrame], setup: Setup, earlier: PmiModel | None) -> PmiModel:
    if setup.fields:
        raise FirthError("Only the linear method uses --feature-field. Leave out one of them.")
    setup = replace(setup, vocab=earlier.word_tags.words) if earlier else setup
    with Pool(setup.workspace.threads(setup.threads, _BYTES_PER_THREAD)) as pool:
        reader = _Reader(setup, pool)
        reader.read(batches)
        tags = TagSet.total([reader.tags, earlier.tags] if earlier else [reader.tags])
        tags = replace(tags, labels=setup.labels, reading=setup.reading, excluded=setup.excluded)
        table = reader.table(tags)
    if earlier:
        table = table.plus(earlier.word_tags, tags.columns_of(earlier.tags.names))
    if not len(table.counts.values):
        raise FirthError(
            "No tagged document holds a word to learn from: the pmi method leaves out stop "
            "words, single letters and any word outside the vocabulary. Check the text "
            "field, or use the linear method."
        )
    sample = reader.sample(table, tags)
    if earlier:
        renumbered = earlier.sample.tags.mapped(tags.columns_of(earlier.tags.names))
        sample = replace(earlier.sample, tags=renumbered).merged(sample)
        if blank := [name for name in reader.tags.names if not table.tag_totals[tags.index[name]]]:
            warn(
                f"{len(blank):,} tags, such as {blank[0]!r}, have no word of the model's "
                "vocabulary, which the pmi method keeps in an update. Train again to learn them."
            )
    curve = _calibrate(table, sample)
    if setup.forget_documents:
        table, none = table.commonest(None, FEWEST_HOLDING), np.zeros(0, np.intp)
        sample = Sample(sample.hashes[none], sample.words.take(none), sample.tags.take(none))
    fingerprints = Fingerprints.of(Hashed.joined(reader.decided), forgets=setup.forget_documents)
    dotless_i = is_turkish(setup.tokenizer, table.words)
    return PmiModel(setup.tokenizer, tags, table, sample, curve, dotless_i, fingerprints)


class _Reader:
    """Keeps each document's words, since which are commonest is known only at the end."""

    def __init__(self, setup: Setup, pool: Pool) -> None:
        self._setup, self._pool = setup, pool
        self._held = RowStore(setup.workspace, memory.BAGS, pool)
        self._words, self._names = Lexicon(), Lexicon()
        self._vocab = None if setup.vocab is None else set(setup.vocab)
        self._tagged: list[Ragged] = []
        self._sampled: list[dict[str, Any]] = []
        self.decided: list[Hashed] = []

    def read(self, batches: Iterable[pl.DataFrame]) -> None:
        tokenizer = self._setup.tokenizer

        def split(batch: pl.DataFrame) -> tuple[pl.DataFrame, list[str], Ragged]:
            texts = Texts.of(batch)
            hashed = batch.with_columns(hash=pl.Series(sample_hashes(texts)))
            return hashed, *distinct_words(unfiltered(tokenizer), texts, None)

        for batch, words, held in self._pool.map(split, _unweighted(batches)):
            self._held.append(Sparse.of_ones(_renumbered(held, self._ids(words)), np.uint8))
            names = self._names.add(batch["tags"].explode().to_list())
            self._tagged.append(Ragged.of_lengths(batch["tags"].list.len().to_numpy(), names))
            self._sampled = _lowest(self._sampled, batch.select("title", "text", "tags", "hash"))
            if "decided" in batch:
                self.decided.append(Hashed.read(tokenizer, [batch.filter(pl.col("decided") > 0)]))
        tagged = Ragged.joined(self._tagged)
        self.tags = TagSet(self._names.words, np.bincount(tagged.values), tagged.height)

    def table(self, tags: TagSet) -> WordTagCounts:
        setup, words = self._setup, self._words.words
        kept = np.array([keeps(setup.tokenizer, word) for word in words], np.bool_)
        stop_words = stop_words_among(compress(words, ~kept), setup.tokenizer)
        vocab = self._commonest(kept) if setup.vocab is None else list(setup.vocab)
        counter = WordTagCounter(vocab, stop_words, setup.workspace, self._pool)
        rows = {word: at for at, word in enumerate(vocab) if keeps(setup.tokenizer, word)}
        rows |= {word: at for at, word in enumerate(stop_words, len(vocab))}
        places = np.array([rows.get(word, -1) for word in words], np.int32)
        for chunk in self._held.chunks(drain=True):
            counter.add(_renumbered(chunk.pattern, places))

        tagged = Ragged.joined(self._tagged).mapped(tags.columns_of(self.tags.names))
        return counter.table(tagged, np.arange(tagged.height), len(tags.names))

    def sample(self, table: WordTagCounts, tags: TagSet) -> Sample:
        sampled = pl.DataFrame(self._sampled)
        _, held = distinct_words(self._setup.tokenizer, Texts.of(sampled), table.index)
        return Sample(
            sampled["hash"].to_numpy().astype(np.uint32), held, tags.of_documents(sampled)
        )

    def _ids(self, words: list[str]) -> Integers:
        """-1 for a word that a fixed vocabulary has no use for."""
        if self._vocab is None:
            return self._words.add(words)
        stopped = set(stop_words_among(words, self._setup.tokenizer))
        wanted = np.array([word in self._vocab or word in stopped for word in words], np.bool_)
        ids = np.full(len(words), -1, np.int32)
        ids[wanted] = self._words.add(list(compress(words, wanted)))
        return ids

    def _commonest(self, among: NDArray[np.bool_]) -> list[str]:
        words, documents = self._words.words, np.zeros(len(among), np.int64)
        for chunk in self._held.chunks():
            np.add.at(documents, chunk.columns, 1)
        chosen = commonest_words(words, documents * among, self._setup.vocab_size or PMI_WORDS)
        return [words[at] for at in chosen.tolist()]


def _renumbered(held: Ragged, ids: Integers) -> Ragged:
    """Without the words whose new id is -1."""
    mapped = held.mapped(ids)
    return mapped.where(mapped.values >= 0)


def _unweighted(batches: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    weights: set[float] = set()
    for batch in batches:
        weights.update(batch["weight"].unique() if "weight" in batch else [1])
        if len(weights) > 1:
            raise FirthError(
                "The pmi method counts every document once, but these have different weights. "
                "Use the linear method, or leave out the weights."
            )
        yield batch


def _lowest(sampled: list[dict[str, Any]], batch: pl.DataFrame) -> list[dict[str, Any]]:
    """Held as Python values, since rows in Polars would keep each batch's text alive."""
    if len(sampled) == SAMPLE_SIZE:
        batch = batch.filter(pl.col("hash") < sampled[-1]["hash"])
    new = batch.sort("hash", maintain_order=True).head(SAMPLE_SIZE).to_dicts()
    return sorted(sampled + new, key=lambda document: document["hash"])[:SAMPLE_SIZE]


def _calibrate(table: WordTagCounts, sample: Sample) -> Curve:
    """Fit on the sample's first suggestions, each document's own tags judged without it."""
    depth = SHOWN + int(sample.tags.lengths.max())
    best = pmi_index(table).best(Sparse.of_ones(sample.words), depth)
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
