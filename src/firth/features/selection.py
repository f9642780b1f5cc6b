"""Count how many documents hold each n-gram, and choose those that are worth learning."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firth.arrays.ragged import Integers, Sparse, runs_of
from firth.features.bags import KeyIndex
from firth.features.hashing import KEY_BITS, Family, Hashes, families_of
from firth.features.store import RUN_CELLS
from firth.runtime.parallel import Executor, Share
from firth.runtime.workspace import SpillFile

# By family. A word seen once still names its document; a pair or a part seen once adds nothing.
LEAST_DOCUMENTS = np.array([1, 1, 2, 1, 1, 2, 1])
# In a large corpus, rare pairs are most of the features and make no difference (on mathse).
_DOCUMENTS_PER_EXTRA_PAIR, _MOST_EXTRA_PAIRS = 30_000, 3
_MOST_FEATURES = 2_000_000

# A key leaves room for a count, so that one sort of 64-bit values adds up many batches.
_COUNT_BITS = np.uint64(64 - KEY_BITS)
MOST_DOCUMENTS = (1 << int(_COUNT_BITS)) - 1
_RANGE_STARTS = np.arange(1024, dtype=np.uint64) << np.uint64(54)


def document_counts(bags: Sparse) -> Hashes:
    """Each distinct key of up to `MOST_DOCUMENTS` documents, with their number in its last bits."""
    keys = np.sort(bags.columns)
    firsts = _firsts(keys)
    counts = np.diff(firsts, append=len(keys)).astype(np.uint64)
    return np.asarray(keys[firsts] << _COUNT_BITS | counts)


def _firsts(ordered: Hashes) -> NDArray[np.intp]:
    """Where each run of equal values starts."""
    return np.flatnonzero(np.append(len(ordered) > 0, ordered[1:] != ordered[:-1]))


class Counted(NamedTuple):
    """The `document_counts` of some bags, and where each range of keys starts among them."""

    counts: Callable[[], Hashes]
    cuts: NDArray[np.int32]

    @classmethod
    def of(cls, share: Share, bags: Sparse) -> "Counted":
        counts = document_counts(bags)
        cuts = np.append(counts.searchsorted(_RANGE_STARTS), len(counts))
        return cls(share(counts), cuts.astype(np.int32))


class KeyCounts:
    """Adds up `document_counts`, a range of keys at a time."""

    def __init__(self, file: SpillFile, executor: Executor) -> None:
        self.count = partial(Counted.of, executor.sharing(file.share))
        """What a call takes along, to make bags ready for `add`."""
        self._executor, self._parts = executor, list[Counted]()

    def add(self, counted: Counted) -> None:
        self._parts.append(counted)

    def frequent(self, documents: int, fewest: int) -> tuple[Hashes, NDArray[np.int64]]:
        """The rising keys that enough of the documents hold, at least `fewest`, and how many do.

        This empties the counts.
        """
        least, parts, self._parts = LEAST_DOCUMENTS.copy(), self._parts, []
        least[Family.PAIR] += min(documents // _DOCUMENTS_PER_EXTRA_PAIR, _MOST_EXTRA_PAIRS)

        def add_range(run: slice) -> tuple[Hashes, NDArray[np.int64]]:
            counted, at = np.empty(sizes[run].sum(), np.uint64), 0
            for part, cuts in parts:
                piece = part()[cuts[run.start] : cuts[run.stop]]
                counted[at : (at := at + len(piece))] = piece
            counted.sort()
            keys = counted >> _COUNT_BITS
            firsts = _firsts(keys)
            counts = np.add.reduceat(counted.view(np.int64) & MOST_DOCUMENTS, firsts)
            kept = counts >= np.maximum(least, fewest)[families_of(keys[firsts])]
            return keys[firsts[kept]], counts[kept]

        sizes = np.sum([np.diff(cuts) for _, cuts in parts], axis=0)
        found = self._executor.map_brief(add_range, runs_of(sizes, RUN_CELLS // 2))
        keys, counts = zip(*found, strict=True)
        return np.concatenate(keys), np.concatenate(counts)


def chosen_keys(keys: Hashes, counts: Integers, earlier: Hashes, vocab_size: int | None) -> Hashes:
    """The commonest keys within the limits. The `earlier` keys of a model keep their places."""
    new = KeyIndex(earlier).find(keys) < 0
    keys, counts, kept = keys[new], counts[new], np.ones(new.sum(), np.bool_)
    limits = [
        (families_of(keys) == family, vocab_size - (families_of(earlier) == family).sum())
        for family in Family
        if vocab_size
    ]
    for among, limit in [*limits, (kept, _MOST_FEATURES - len(earlier))]:
        places = np.flatnonzero(among)
        if len(places) > limit:
            kept[places[np.argsort(-counts[places], kind="stable")[max(limit, 0) :]]] = False
    return np.sort(np.concatenate([earlier, keys[kept]]))
