"""Where the weights start: an earlier model's, or else each tag's own name."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array

from firth.arrays.ragged import Integers, Ragged, Sparse, starts_of
from firth.features.bags import KeyIndex, occurrences
from firth.features.hashing import Hashes
from firth.features.passages import Passages
from firth.tagging.linear.model import LinearModel
from firth.tagging.linear.training_set import TrainingSet
from firth.tagging.linear.weights import WEIGHT_STEPS
from firth.tagging.reranking.names import names_of

NAME_WEIGHTS = np.array([1.0, 1, 1, 1, 1, 2])
"""What a name's features of each `Family` share; tuned on parts of cooking and tibsid."""


class Start(NamedTuple):
    """What the weights are drawn toward, with a row for each tag."""

    weights: Sparse
    bias: NDArray[np.float32]
    novelty: NDArray[np.float64]
    """The share of each tag's documents that those weights have not seen."""

    def take(self, tags: Integers) -> "Start":
        return Start(self.weights.take(tags), self.bias[tags], self.novelty[tags])


def start_of(data: TrainingSet, earlier: LinearModel | None) -> Start:
    keys, tags = data.keys, data.tags
    # Most documents lack any one tag, and a bias of -1 puts them on the margin from the first.
    bias, novelty = np.full(len(tags.names), -1, np.float32), np.ones(len(tags.names))
    named = name_weights(keys, *data.name_passages)
    if earlier is None:
        return Start(named, bias, novelty)
    columns, old = tags.columns_of(earlier.tags.names), earlier.scorer.weights
    # A tag that is known only by its name starts afresh if that has changed.
    names = names_of(tags)
    same = [own == names[at] for own, at in zip(names_of(earlier.tags), columns, strict=True)]
    learned = np.flatnonzero((earlier.tags.counts > 0) | same)
    bias[columns[learned]] = old.bias[learned]
    novelty[columns] = 1 - earlier.tags.counts / np.maximum(tags.counts[columns], 1)
    old_keys = earlier.scorer.ngrams.keys
    extras = len(keys) + np.arange(old.rows.height - len(old_keys))
    features = np.append(keys.searchsorted(old_keys), extras).astype(np.int32)
    starts, rows, steps = old.rows.transposed(old.width)
    kept = Sparse(starts, features[rows], steps / np.float32(WEIGHT_STEPS))
    order = np.arange(len(bias))
    order[columns[learned]] = len(bias) + learned
    return Start(Sparse.joined([named, kept]).take(order), bias, novelty)


def name_weights(keys: Hashes, passages: Passages, by_tag: Ragged) -> Sparse:
    """A tag's name is the first thing known of it, which counts most for a rare tag."""
    index, cells = KeyIndex(keys), []
    for family, found, places in occurrences(passages):
        features, names = index.find(found), passages.ids.rows[places]
        shares = (NAME_WEIGHTS[family] / np.bincount(names)[names]).astype(np.float32)
        cells.append([array[(features >= 0) & (shares > 0)] for array in (shares, names, features)])
    shares, names, features = map(np.concatenate, zip(*cells, strict=True))
    by_name = coo_array((shares, (names, features)), (passages.ids.height, len(keys))).tocsr()
    # Where several of a tag's names share a feature, the highest weight stands.
    shares, tags, features = (
        by_name.data,
        by_tag.rows[Sparse.of_scipy(by_name).pattern.rows],
        by_name.indices,
    )
    order = np.lexsort((-shares, features, tags))
    order = order[
        (np.diff(tags[order], prepend=-1) != 0) | (np.diff(features[order], prepend=-1) != 0)
    ]
    starts = starts_of(np.bincount(tags[order], minlength=by_tag.height))
    return Sparse(starts, features[order].astype(np.int32), shares[order])
