"""The features that a model knows, and how much each counts."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from firth.storage import Stored
from firth.tagging.linear.features import COUNT_VALUES, Bags, Family, families_of, find
from firth.tagging.linear.hashing import Hashes

# Values and weights are whole numbers of small steps. Their sums are then exact in float64, so a
# document scores the same alone, in any batch, and in its explanation.
VALUE_STEPS = 2.0**20


class Cells(NamedTuple):
    """Documents by feature: `lengths[i]` of them, end to end, hold `features[i]`."""

    features: NDArray[np.intp]
    lengths: NDArray[np.intp]
    documents: NDArray[np.intp]
    values: NDArray[np.float64]
    size: int


@dataclass(frozen=True, eq=False)
class FeatureSpace:
    """Rising keys, each with its scale and the number of documents (capped) that set it."""

    keys: Hashes
    scales: NDArray[np.float16]
    documents: NDArray[np.uint16]

    def __len__(self) -> int:
        return len(self.keys)

    def cells(self, bags: Bags) -> tuple[Cells, NDArray[np.bool_]]:
        """The known features' values, at unit length, and which documents hold a known word."""
        keys, lengths = bags.features()
        features = find(self.keys, keys)
        known = np.repeat(features >= 0, lengths)
        is_word = families_of(keys[features >= 0]) == Family.WORD
        features, lengths = features[features >= 0], lengths[features >= 0]
        documents = bags.documents[known].astype(np.intp)
        values = np.repeat(self.scales[features].astype(np.float64), lengths)
        values *= COUNT_VALUES.take(bags.counts[known])
        squares = np.bincount(documents, values * values, bags.size)
        values *= (VALUE_STEPS / np.sqrt(squares + 1e-30)).take(documents)
        has_word = np.zeros(bags.size, np.bool_)
        has_word[documents[: lengths[is_word].sum()]] = True  # the words' keys come first
        return Cells(features, lengths, documents, np.rint(values), bags.size), has_word

    def tensors(self) -> dict[str, NDArray[Any]]:
        return {f"features.{name}": array for name, array in vars(self).items()}

    @classmethod
    def restore(cls, stored: Stored) -> Self:
        keys = stored.tensor("features.keys", np.uint64, None)
        stored.require((keys[1:] > keys[:-1]).all(), "its features are out of order")
        scales = stored.tensor("features.scales", np.float16, len(keys))
        return cls(keys, scales, stored.tensor("features.documents", np.uint16, len(keys)))
