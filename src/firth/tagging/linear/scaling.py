"""Scale each n-gram by how much it tells of the tags: √(Σ_t p(t|w) ln(p(t|w) / p(t)))."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firth.arrays.ragged import Ragged, Sparse
from firth.features.hashing import families_of
from firth.features.ngrams import NGrams
from firth.features.selection import LEAST_DOCUMENTS
from firth.features.store import group_sums
from firth.runtime.parallel import Pool
from firth.tagging.calibration import Floats
from firth.tagging.linear import kernels
from firth.tagging.linear.training_set import TrainingSet
from firth.tagging.linear.tuning import tuning_for


class Scaled(NamedTuple):
    ngrams: NGrams
    documents: NDArray[np.float32]
    """How many of the rows that set the scales hold each n-gram."""


def scale_ngrams(
    data: TrainingSet, seen: NDArray[np.bool_], by_tag: Ragged, earlier: NGrams | None, pool: Pool
) -> Scaled:
    """From the `seen` rows, which `by_tag` lists for each tag. `earlier` scales are averaged in."""
    is_new = np.arange(len(seen)) < data.new
    amounts = np.column_stack([seen, seen * data.tagged.lengths, seen & is_new]).astype(np.int32)
    sums = np.zeros((len(data.keys), 3), np.int32)
    for first, chunk in data.counts.numbered_chunks():
        kernels.add_to_columns(chunk.pattern, amounts[first:], sums)
    documents, tag_totals, new_documents = sums.T.astype(np.float64)

    families, tuning = families_of(data.keys), tuning_for(data.tags)
    scales = tuning.family_weights[families] * (documents >= LEAST_DOCUMENTS[families])
    scales *= np.sqrt(np.maximum(_expected_pmi(data, by_tag, tag_totals, pool), 0))
    mean = (scales * documents).sum() / max(documents.sum(), 1)
    faint = (scales < tuning.faint * mean) | (scales == 0)
    if earlier is not None:
        old, before = data.keys.searchsorted(earlier.keys), earlier.documents.astype(np.float64)
        now = np.where(scales[old] > 0, new_documents[old], 0)
        scales[old] = (scales[old] * now + earlier.scales * before) / np.maximum(now + before, 1)
        faint[old] &= earlier.scales == 0
        documents_ever = new_documents + np.bincount(old, before, len(scales))
    else:
        documents_ever = documents
    scales[faint] = 0
    # No document tells what the unseen words of a label are worth, so they get the mean scale.
    unseen = data.label_features[
        (documents_ever[data.label_features] < 2) & faint[data.label_features]
    ]
    scales[unseen] = tuning.family_weights[families[unseen]] * max(mean, 0.1)
    capped = np.minimum(documents_ever, np.iinfo(np.uint16).max).astype(np.uint16)
    return Scaled(
        NGrams(data.keys, scales.astype(np.float16), capped), documents.astype(np.float32)
    )


def _expected_pmi(data: TrainingSet, by_tag: Ragged, tag_totals: Floats, pool: Pool) -> Floats:
    """Σ_t p(t|w) ln(p(t|w) / p(t)), where p(t|w) = (n + K p(t)) / (N + K).

    n documents hold w and have t, N is the sum of those over the tags, and K is the pseudo-counts.
    With u = K / (N + K), it is ln u + u Σ_t (p(t) + n / K) ln(1 + n / (K p(t))), and so only the
    tags that met w need a term.
    """
    pseudo_counts = tuning_for(data.tags).pseudo_counts
    priors, sums = by_tag.lengths / len(by_tag.values), np.zeros(len(tag_totals))

    def terms(first: int, together: Sparse) -> tuple[NDArray[np.int32], Floats]:
        prior = np.repeat(priors[first : first + together.height], together.pattern.lengths)
        smoothed = prior + together.values / pseudo_counts
        return together.columns, smoothed * np.log(smoothed / prior)

    for features, found in group_sums(data.counts, by_tag, len(sums), terms, pool, only_count=True):
        np.add.at(sums, features, found)
    unmet = pseudo_counts / (tag_totals + pseudo_counts)
    return np.asarray(np.log(unmet) + unmet * sums)
