"""A quick look at many documents: how familiar their words are, and which speak for a tag."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firth.arrays.ragged import Integers, Ragged
from firth.features.bags import bags_of
from firth.features.hashing import Family, families_of, word_keys
from firth.features.ngrams import NGrams
from firth.features.passages import Passages
from firth.tagging.linear.first_stage import FirstStage
from firth.tagging.method import SUMMARY_WORDS
from firth.tagging.predictions import NO_WORDS

_LEAST_SHARE = 0.15  # of the strongest word's weight


def familiarity(ngrams: NGrams, passages: Passages) -> tuple[NDArray[np.float32], Ragged]:
    """The share of each document's words that training met, with rare words counting more; and
    those words, each once, as places in `ngrams`."""
    rows, words = passages.ids.rows, passages.ids.values
    places = ngrams.index.find(word_keys(passages.words))
    documents, height = np.zeros(len(places)), passages.ids.height
    documents[places >= 0] = ngrams.documents[places[places >= 0]]
    idf = ngrams.idf(documents) + 0.01
    met, total = (np.bincount(rows, each[words], height) for each in (idf * (documents > 0), idf))
    shares = np.where(total > 0, met / np.maximum(total, 1e-9), NO_WORDS).astype(np.float32)
    cells = np.sort((rows.astype(np.int64) << 32 | places[words])[documents[words] > 0])
    cells = cells[np.diff(cells, prepend=-1) != 0]
    return shares, Ragged(cells.searchsorted(np.arange(height + 1) << 32), cells.astype(np.int32))


def strongest_words(stage: FirstStage, passages: Passages, columns: Integers) -> list[str]:
    """For each document, the words whose own features weigh most for its tag in `columns`."""
    rows, words, size = passages.ids.rows, passages.ids.values, len(passages.words)
    in_lead = np.arange(len(rows)) - passages.ids.starts[rows] < passages.lead_lengths[rows]
    cells = np.sort((rows.astype(np.int64) * size + words) * 2 + in_lead)
    # A word counts once, as in the lead if it stands there at all.
    cells = cells[np.diff(cells // 2, append=-1) != 0]
    rows, words = np.divmod(cells // 2, max(size, 1))
    features = _features_of(stage.ngrams, passages.words).take(words + size * (cells % 2))
    weights = stage.weights.at(features.values, columns[rows][features.rows])
    weights = weights * stage.ngrams.scales[features.values].astype(np.float32)
    sums = np.bincount(features.rows, weights, len(rows))
    order = np.flatnonzero(sums > 0)
    order = order[np.lexsort((-sums[order], rows[order]))]
    rows, words, sums = rows[order], words[order], sums[order]
    firsts = rows.searchsorted(rows)
    ranks = np.arange(len(rows)) - firsts
    shown = (ranks < SUMMARY_WORDS) & (sums >= _LEAST_SHARE * sums[firsts])
    chosen = np.full((SUMMARY_WORDS, passages.ids.height), size)
    chosen[ranks[shown], rows[shown]] = words[shown]
    spellings = pl.Series([*passages.words, None], dtype=pl.String)
    joined = pl.concat_str(map(spellings.gather, chosen), separator=", ", ignore_nulls=True)
    return pl.select(joined).to_series().to_list()


def _features_of(ngrams: NGrams, words: list[str]) -> Ragged:
    """A row for each word as it stands in a text, and then for each as it stands in a lead."""
    ones = np.ones(len(words), np.int64)
    alone = Ragged(np.arange(len(words) + 1), np.arange(len(words), dtype=np.int32))
    in_lead = ngrams.index.counts(bags_of(Passages(words, alone, ones, ones, ones))).pattern
    in_text = in_lead.where(families_of(ngrams.keys[in_lead.values]) < Family.LEAD_WORD)
    return Ragged.joined([in_text, in_lead])
