"""Scale each n-gram by how much it tells of the tags: √(Σ_t p(t|w) ln(p(t|w) / p(t)))."""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firth.arrays.dense import Doubles
from firth.arrays.ragged import Ragged, Sparse, runs_of
from firth.features.group_sums import Groups, groups_in_runs
from firth.features.hashing import families_of
from firth.features.neighbours import TfIdf
from firth.features.ngrams import VALUE_STEPS, NGrams
from firth.features.selection import LEAST_DOCUMENTS
from firth.features.store import RUN_CELLS, Chunk, RowSource, RowStore
from firth.runtime.workspace import release_freed_memory
from firth.tagging import memory
from firth.tagging.linear.fitting.kernels import ROW_STEPS
from firth.tagging.linear.fitting.sums import add_in_turn, add_to_columns
from firth.tagging.linear.fitting.tuning import tuning_for
from firth.tagging.training_set import NGramCounts, TrainingSet

_STEP = int(VALUE_STEPS / ROW_STEPS)
_TERM_STEPS = 2.0**28


class Scaled(NamedTuple):
    ngrams: NGrams
    shares: NDArray[np.float32]
    """For each column of `matrix`, the share of the rows that set the scales that hold it."""
    matrix: RowStore
    """Its values are int16, in the solver's steps."""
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
        steps = (rows.values + _STEP // 2) // _STEP
        return keep(rows._replace(values=steps.astype(np.int16))), keep(tf_idf.both_views(indexed))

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
    families, tuning = families_of(keys), tuning_for(data.tags, data.setup.balance)
    counts.counts.settle()
    sums = data.executor.start(partial(_column_sums, counts, amounts))
    terms = _pmi_terms(data, counts, data.rows_by_tag(seen), tuning.pseudo_counts)
    documents, tag_totals, new_documents = sums().T.astype(np.float64)

    scales = tuning.family_weights[families] * (documents >= LEAST_DOCUMENTS[families])
    unmet = tuning.pseudo_counts / (tag_totals + tuning.pseudo_counts)
    scales *= np.sqrt(np.maximum(np.log(unmet) + unmet * terms, 0))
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


def _column_sums(counts: NGramCounts, amounts: NDArray[np.int32]) -> NDArray[np.int32]:
    sums = np.zeros((len(counts.keys), 3), np.int32)
    for first, chunk in counts.counts.numbered_chunks():
        add_to_columns(chunk.pattern, amounts[first:], sums)
    return sums


def _pmi_terms(
    data: TrainingSet, counts: NGramCounts, by_tag: Ragged, pseudo_counts: float
) -> Doubles:
    """Σ_t (p(t) + n / K) ln(1 + n / (K p(t))), where n documents hold w and have t.

    Let K be the pseudo-counts, N the sum of n over the tags, p(t|w) = (n + K p(t)) / (N + K) and
    u = K / (N + K). The expected PMI is then ln u + u times this sum, in which only the tags that
    met w need a term. Each of the n documents adds what it changes in that term.
    """
    width, lengths, pairs = len(counts.keys), counts.counts.lengths, len(by_tag.values)

    def add_up(source: RowSource, job: Groups) -> NDArray[np.int64]:
        sizes, table = job.members.lengths, np.zeros((width, 2), np.int64)
        firsts, priors = job.members.starts[:-1].repeat(sizes), (sizes / pairs).repeat(sizes)
        earlier = np.arange(len(firsts)) - firsts
        smoothed = priors + np.array([earlier, earlier + 1]) / pseudo_counts
        # Whole numbers, so that the differences add up to each term exactly.
        before, after = np.rint(smoothed * np.log(smoothed / priors) * _TERM_STEPS).astype(np.int64)
        runs, changes = runs_of(lengths[job.rows], RUN_CELLS), after - before
        found = source.gather([job.rows[run] for run in runs])
        for run, (matrix, rows) in zip(runs, found, strict=True):
            add_in_turn(matrix.pattern, rows, firsts[run], changes, table)
        return table[:, 0].copy()

    jobs = groups_in_runs(by_tag, lengths, max(RUN_CELLS, 8 * width))
    return np.asarray(sum(counts.counts.map(add_up, jobs, data.executor)) / _TERM_STEPS)
