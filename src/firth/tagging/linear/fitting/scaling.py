"""Scale each n-gram by how much it tells of the tags: √(Σ_t p(t|w) ln(p(t|w) / p(t)))."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firth.arrays.dense import Doubles
from firth.arrays.ragged import Ragged, Sparse
from firth.features.hashing import families_of
from firth.features.neighbours import TfIdf
from firth.features.ngrams import NGrams
from firth.features.selection import LEAST_DOCUMENTS
from firth.features.store import Chunk, RowStore, group_sums
from firth.runtime.workspace import release_freed_memory
from firth.tagging import memory
from firth.tagging.linear.fitting import kernels
from firth.tagging.linear.fitting.tuning import tuning_for
from firth.tagging.training_set import NGramCounts, TrainingSet


class Scaled(NamedTuple):
    ngrams: NGrams
    shares: NDArray[np.float32]
    """For each column of `matrix`, the share of the rows that set the scales that hold it."""
    matrix: RowStore
    tf_idf: RowStore
    """The vectors of the training set's `indexed` rows, for the search for neighbours."""


def scale(
    data: TrainingSet, counts: NGramCounts, seen: NDArray[np.bool_], earlier: NGrams, is_last: bool
) -> Scaled:
    """The `seen` rows set the scales, and `earlier` ones are averaged in. The last time that a
    training calls this, it frees the counts."""
    release_freed_memory()
    ngrams, documents = _scaled_ngrams(data, counts, seen, earlier)
    vectors, workspace = data.setup.word_vectors, data.setup.workspace
    dense = np.ones(vectors.width if vectors else 0, np.float32)
    shares = np.append(documents / seen.sum(), dense).astype(np.float32)
    release_freed_memory()
    matrix = RowStore(workspace, memory.MATRIX, data.executor)
    sample = RowStore(workspace, memory.NEIGHBOURS, data.executor)
    sampled, tf_idf, keep, dense_rows = data.indexed, TfIdf(ngrams), matrix.keep, data.word_vectors

    def scale_chunk(first: int, chunk: Sparse) -> tuple[Chunk, Chunk]:
        rows = ngrams.scaled(chunk)
        chosen = sampled[slice(*sampled.searchsorted([first, first + rows.height]))] - first
        indexed = rows if len(chosen) == rows.height else rows.take(chosen)
        if dense_rows:
            rows = rows.beside(dense_rows.take(first + np.arange(rows.height)), ngrams.width)
        return keep(rows), keep(tf_idf.both_views(indexed))

    for rows, views in counts.counts.each(scale_chunk, drain=is_last):
        matrix.add(rows)
        sample.add(views)
    return Scaled(ngrams, shares, matrix, sample)


def _scaled_ngrams(
    data: TrainingSet, counts: NGramCounts, seen: NDArray[np.bool_], earlier: NGrams
) -> tuple[NGrams, NDArray[np.float32]]:
    """Also returns how many of the `seen` rows hold each."""
    keys, is_new = counts.keys, np.arange(len(seen)) < data.first_learned
    is_new[data.guessed] = False  # only people's tags make a word familiar
    amounts = np.column_stack([seen, seen * data.tagged.lengths, seen & is_new]).astype(np.int32)
    sums = np.zeros((len(keys), 3), np.int32)
    for first, chunk in counts.counts.numbered_chunks():
        kernels.add_to_columns(chunk.pattern, amounts[first:], sums)
    documents, tag_totals, new_documents = sums.T.astype(np.float64)

    families, tuning = families_of(keys), tuning_for(data.tags)
    scales = tuning.family_weights[families] * (documents >= LEAST_DOCUMENTS[families])
    pmi = _expected_pmi(data, counts.counts, data.rows_by_tag(seen), tag_totals)
    scales *= np.sqrt(np.maximum(pmi, 0))
    mean = (scales * documents).sum() / max(documents.sum(), 1)
    dropped = (scales < tuning.least_scale * mean) | (scales == 0)

    old, before = keys.searchsorted(earlier.keys), earlier.documents.astype(np.float64)
    now = np.where(scales[old] > 0, new_documents[old], 0)
    trust = np.maximum(before, earlier.scales > 0)  # a scale may come from guesses, or from a name
    scales[old] = (scales[old] * now + earlier.scales * trust) / np.maximum(now + trust, 1)
    dropped[old] &= earlier.scales == 0
    documents_ever = new_documents + np.bincount(old, before, len(scales))
    scales[dropped] = 0

    # No document tells what the unseen words of a label are worth, so they get the mean scale.
    named = counts.of_unused_tags
    unseen = named[(documents_ever[named] < 2) & dropped[named]]
    scales[unseen] = tuning.family_weights[families[unseen]] * max(mean, 0.1)
    capped = np.minimum(documents_ever, np.iinfo(np.uint16).max).astype(np.uint16)
    return NGrams(keys, scales.astype(np.float16), capped), documents.astype(np.float32)


def _expected_pmi(
    data: TrainingSet, counts: RowStore, by_tag: Ragged, tag_totals: Doubles
) -> Doubles:
    """Σ_t p(t|w) ln(p(t|w) / p(t)), where p(t|w) = (n + K p(t)) / (N + K).

    n documents hold w and have t, N is the sum of those over the tags, and K is the pseudo-counts.
    With u = K / (N + K), it is ln u + u Σ_t (p(t) + n / K) ln(1 + n / (K p(t))), and so only the
    tags that met w need a term.
    """
    pseudo_counts = tuning_for(data.tags).pseudo_counts
    priors, sums = by_tag.lengths / len(by_tag.values), np.zeros(len(tag_totals))

    def terms(first: int, together: Sparse) -> tuple[NDArray[np.int32], Doubles]:
        prior = np.repeat(priors[first : first + together.height], together.pattern.lengths)
        smoothed = prior + together.values / pseudo_counts
        return together.columns, smoothed * np.log(smoothed / prior)

    runs = group_sums(counts, by_tag, len(sums), terms, data.executor, only_count=True)
    for features, found in runs:
        np.add.at(sums, features, found)
    unmet = pseudo_counts / (tag_totals + pseudo_counts)
    return np.asarray(np.log(unmet) + unmet * sums)
