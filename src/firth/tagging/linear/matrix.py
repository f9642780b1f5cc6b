"""The training documents as rows of features, scaled by their expected PMI with the tags."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array

from firth.counts.word_tags import starts_of
from firth.parallel import Pool
from firth.tagging.linear import kernels
from firth.tagging.linear.embedding import Embedding
from firth.tagging.linear.features import COUNT_VALUES, Bags, Family, families_of, find
from firth.tagging.linear.hashing import Hashes, Integers
from firth.tagging.linear.space import FeatureSpace

# Both tables are in the order of `Family`.
FAMILY_WEIGHTS = np.array([1.0, 0.7, 0.6, 1.0, 0.7, 0.4])
# A word seen once still names its document; a pair or a part of a word seen once adds nothing.
_LEAST_DOCUMENTS = np.array([1, 1, 2, 1, 1, 2])
_MOST_FEATURES = 2_000_000
_PSEUDO_COUNTS = 10.0
# Features under this share of the mean scale are left out: a quarter of the work, for nothing.
_FAINT = 0.55
_CELLS_PER_CALL = 10_000_000
_ROOM_TO_LOOK_AHEAD = 64


def choose_features(
    bags: list[Bags], earlier: Hashes, vocab_size: int | None
) -> tuple[Hashes, Integers]:
    """The rising keys of the features worth learning, and how many documents hold each."""
    runs = [part.features() for part in bags]
    keys = np.concatenate([earlier, *(keys for keys, _ in runs)])
    counts = np.concatenate([np.zeros(len(earlier), np.intp), *(counts for _, counts in runs)])
    order = np.argsort(keys, kind="stable")
    keys = keys[order]
    firsts = np.flatnonzero(np.diff(keys, prepend=~np.uint64(0)))
    keys, documents = keys[firsts], np.add.reduceat(counts[order], firsts)
    old, families = order[firsts] < len(earlier), families_of(keys)
    least = _LEAST_DOCUMENTS.copy()
    # In a large corpus, rare pairs are most of the features and make no difference.
    least[Family.PAIR] += min(sum(part.size for part in bags) // 30_000, 3)
    kept = old | (documents >= least[families])
    # What a model already knows keeps its place under either limit.
    ranks = np.where(old, np.iinfo(np.intp).max, documents)
    limits = [(kept & (families == family), vocab_size) for family in Family if vocab_size]
    for among, limit in [*limits, (kept, _MOST_FEATURES)]:
        places = np.flatnonzero(among)
        if len(places) > limit:
            dropped = places[np.argsort(-ranks[places], kind="stable")[limit:]]
            kept[dropped] = old[dropped]
    return keys[kept], documents[kept]


def runs_of(sizes: Integers, rows: Integers) -> Iterator[Integers]:
    """These rows in runs short enough for one call of a kernel, given each one's cells."""
    groups = np.cumsum(sizes) // _CELLS_PER_CALL
    yield from np.split(rows, np.flatnonzero(np.diff(groups)) + 1)


class Scales(NamedTuple):
    """Each feature's scale, and how many of the rows that set it hold the feature."""

    values: NDArray[np.float16]
    documents: NDArray[np.float64]
    new_documents: NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Matrix:
    """Row r is `starts[r] : starts[r + 1]` of `features`, `counts` and `values`.

    Features are numbered commonest first, which keeps the busy weights in the cache: `keys[k]` is
    number `numbers[k]`. The dimensions of `vectors` follow them, and end each row. `rescale` sets
    `values`, and `spans`, the part of each row where they are not zero.
    """

    keys: Hashes
    numbers: NDArray[np.intp]
    starts: NDArray[np.int64]
    features: NDArray[np.uint32]
    counts: NDArray[np.uint8]
    values: NDArray[np.float32]
    spans: NDArray[np.int64]
    vectors: NDArray[np.float32]

    @classmethod
    def of(
        cls, bags: list[Bags], keys: Hashes, documents: Integers, embedding: Embedding, pool: Pool
    ) -> Self:
        """Empties `bags`, so that a corpus is not held twice."""
        numbers = np.empty(len(keys) + embedding.dim, np.intp)
        numbers[np.argsort(-documents, kind="stable")] = np.arange(len(keys))
        numbers[len(keys) :] = np.arange(len(keys), len(numbers))
        numbered = np.append(numbers[: len(keys)], -1)

        def rows_of(part: Bags) -> tuple[NDArray[Any], ...]:
            held, lengths = part.features()
            ids = np.append(numbered[find(keys, held)], numbers[len(keys) :])
            lengths = np.append(lengths, np.full(embedding.dim, part.size))
            every = np.tile(np.arange(part.size, dtype=np.uint16), embedding.dim)
            rows = np.append(part.documents, every)
            counts = np.append(part.counts, np.ones(len(every), np.uint8))
            size = lengths[ids >= 0].sum()
            out = (
                np.zeros(part.size + 1, np.int64),
                np.empty(size, np.uint32),
                np.empty(size, np.uint8),
            )
            kernels.fill_rows(rows, counts, ids, lengths, *out)
            return *out, embedding.documents(part).astype(np.float32)

        most = sum(len(part.cells) + part.size * embedding.dim for part in bags)
        features, counts = np.zeros(most + _ROOM_TO_LOOK_AHEAD, np.uint32), np.zeros(most, np.uint8)
        lengths, vectors, end = [], [], 0
        for starts, ids, held, dense in pool.map(rows_of, (bags.pop(0) for _ in range(len(bags)))):
            features[end : end + len(ids)], counts[end : end + len(ids)] = ids, held
            end += len(ids)
            lengths.append(np.diff(starts))
            vectors.append(dense)
        starts, values = starts_of(np.concatenate(lengths)), np.zeros(end, np.float32)
        spans = np.zeros((len(starts) - 1, 2), np.int64)
        return cls(keys, numbers, starts, features, counts, values, spans, np.concatenate(vectors))

    @property
    def width(self) -> int:
        return len(self.numbers)

    def runs(self, rows: Integers) -> Iterator[Integers]:
        return runs_of(self.starts[rows + 1] - self.starts[rows], rows)

    def scales(
        self, tagged: "csc_array[Any]", earlier: FeatureSpace | None, recalled: Integers, pool: Pool
    ) -> Scales:
        """√(Σ_t p(t|w) ln(p(t|w) / p(t))) over the rows that have tags in `tagged`.

        An `earlier` scale is averaged in, and the `recalled` rows already count toward it.
        """
        tags_of_rows = np.bincount(tagged.indices, minlength=len(self.starts) - 1)
        sums = np.zeros((self.width, 2))
        for rows in self.runs(np.flatnonzero(tags_of_rows)):
            kernels.count_features(self.starts, self.features, rows, tags_of_rows, sums)
        documents, totals = sums.T.copy()
        sums[:] = 0
        kernels.count_features(self.starts, self.features, recalled, tags_of_rows, sums)
        new_documents = documents - sums[:, 0]
        tag_starts, tag_rows = tagged.indptr.astype(np.int64), tagged.indices.astype(np.int64)

        def information_of(tags: Integers) -> NDArray[np.float64]:
            starts = tag_starts[tags[0] : tags[-1] + 2]
            return kernels.tag_information(
                self.starts, self.features, starts, tag_rows, len(tag_rows), totals, _PSEUDO_COUNTS
            )

        unseen = _PSEUDO_COUNTS / (totals + _PSEUDO_COUNTS)
        information = unseen * np.log(unseen)
        sizes = np.diff(tag_starts) * (1 + len(self.values) // len(tags_of_rows))
        for part in pool.map(information_of, runs_of(sizes, np.arange(len(sizes)))):
            information += part
        known, families = self.numbers[: len(self.keys)], families_of(self.keys)
        values = np.zeros(self.width)
        values[known] = FAMILY_WEIGHTS[families] * (documents[known] >= _LEAST_DOCUMENTS[families])
        values *= np.sqrt(np.maximum(information, 0))
        faint = values < _FAINT * np.average(values, weights=documents + 1e-9)
        if earlier is not None:
            old = self.numbers[find(self.keys, earlier.keys)]
            before = earlier.documents.astype(np.float64)
            now = np.where(values[old] > 0, new_documents[old], 0)
            values[old] = (values[old] * now + earlier.scales * before) / np.maximum(
                now + before, 1
            )
            faint[old] &= earlier.scales == 0
        values[faint] = 0
        return Scales(values.astype(np.float16), documents, new_documents)

    def rescale(self, scales: Scales, pool: Pool) -> None:
        factors = scales.values.astype(np.float32)

        def rescale_rows(rows: Integers) -> None:
            starts, vectors = self.starts[rows[0] : rows[-1] + 2], self.vectors[rows[0] :]
            kernels.scale_rows(
                starts,
                self.features,
                self.counts,
                COUNT_VALUES,
                factors,
                vectors,
                self.values,
                self.spans[rows[0] :],
            )

        pool.run(rescale_rows, self.runs(np.arange(len(self.starts) - 1)))
