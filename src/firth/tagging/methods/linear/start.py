"""Where the weights start: an earlier model's, or else each tag's own name."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array

from firth.features.bags import KeyIndex, occurrences
from firth.features.hashing import Family, Hashes
from firth.features.passages import Passages, Texts
from firth.ragged import Integers, Sparse
from firth.tagging.method import TagSet
from firth.tagging.methods.linear.model import LinearModel
from firth.tagging.methods.linear.weights import WEIGHT_STEPS
from firth.text import Tokenizer

NAME_WEIGHT = 1.0  # shared by a name's words, and again by its stems and pairs; tuned on cooking


class Start(NamedTuple):
    """What the weights are drawn toward, with a row for each tag."""

    weights: Sparse
    bias: NDArray[np.float32]
    novelty: NDArray[np.float64]
    """The share of each tag's documents that those weights have not seen."""

    def take(self, tags: Integers) -> "Start":
        return Start(self.weights.take(tags), self.bias[tags], self.novelty[tags])


def start_of(
    keys: Hashes, tags: TagSet, tokenizer: Tokenizer, earlier: LinearModel | None
) -> Start:
    # Most documents lack any one tag, and a bias of -1 puts them on the margin from the first.
    bias, novelty = np.full(len(tags.names), -1, np.float32), np.ones(len(tags.names))
    named = _name_weights(keys, tags.names, tokenizer)
    if earlier is None:
        return Start(named, bias, novelty)
    columns, old = tags.columns_of(earlier.tags.names), earlier.scorer.weights
    bias[columns] = old.bias
    novelty[columns] = 1 - earlier.tags.counts / tags.counts[columns]
    old_keys = earlier.scorer.ngrams.keys
    extras = len(keys) + np.arange(old.rows.height - len(old_keys))
    features = np.append(keys.searchsorted(old_keys), extras).astype(np.int32)
    starts, rows, steps = old.rows.transposed(old.width)
    kept = Sparse(starts, features[rows], steps / np.float32(WEIGHT_STEPS))
    order = np.arange(len(bias))
    order[columns] = len(bias) + np.arange(len(columns))
    return Start(Sparse.joined([named, kept]).take(order), bias, novelty)


def _name_weights(keys: Hashes, names: list[str], tokenizer: Tokenizer) -> Sparse:
    """A tag's name is the first thing known of it, which counts most for a rare tag."""
    titles = [name.replace("_", " ").replace("-", " ") for name in names]
    passages = Passages.read(tokenizer, Texts(titles, [""] * len(names)))
    cells = []
    for family, found, places in occurrences(passages):
        if family != Family.LEAD_PART:
            features, tags = KeyIndex(keys).find(found), passages.ids.rows[places]
            shares = (NAME_WEIGHT / np.bincount(tags)[tags]).astype(np.float32)
            cells.append([array[features >= 0] for array in (shares, tags, features)])
    shares, tags, features = map(np.concatenate, zip(*cells, strict=True))
    return Sparse.of_scipy(coo_array((shares, (tags, features)), (len(names), len(keys))).tocsr())
