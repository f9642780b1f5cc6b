"""One pass over tagged batches, which leaves their bags of n-grams in a store."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firth.arrays.dense import Doubles
from firth.arrays.ragged import Integers, Ragged, Sparse, runs_of
from firth.arrays.splitmix import splitmix64
from firth.features.bags import Features
from firth.features.hashing import Hashes
from firth.features.passages import Texts
from firth.features.selection import MOST_DOCUMENTS, KeyCounts, document_counts
from firth.features.sentence_vectors import AT_ONCE, DocumentEncoder, Steps
from firth.features.store import RowStore
from firth.runtime.parallel import Executor, Pool
from firth.runtime.progress import progress
from firth.runtime.workspace import SpilledArray
from firth.storage import pack_strings
from firth.tagging import memory
from firth.tagging.learned import REPLAY_SIZE, Hashed, ReplayBuffer, document_hashes
from firth.tagging.method import Setup, TagSet
from firth.tagging.predictions import Origin
from firth.tagging.training.warm_start import WarmStart
from firth.tagging.training_set import SpilledTexts, TrainingSet
from firth.text import Lexicon

_BYTES_AT_ONCE = 1_500_000
# A corrected document counts this many times, to outweigh its old tags. On parts of the train
# splits of banking and arxiv, anything from 5 to 100 serves.
_CORRECTION = 20
_LEAST_WEIGHT = 1e-6  # the solver divides by a row's weight


def read_training_set(
    batches: Iterable[pl.DataFrame],
    start: WarmStart,
    setup: Setup,
    pool: Pool,
    cluster: Executor | None,
) -> TrainingSet:
    reader = _Reader(setup, pool)
    for batch, features, rows in pool.map(partial(_read, setup), _slices(batches)):
        reader.add_documents(batch, features)
        reader.add_rows(rows)
    tags, tagged = reader.tags(start.tags, setup)
    hashed, new = Hashed.joined(reader.hashed), tagged.height
    strata = tagged.values[tagged.starts[:-1]] * tags.one_each
    order, group_starts = _random_order(hashed.documents, reader.groups, strata, setup.seed)
    origins = _origins(np.concatenate(reader.origins), tagged, tags)
    weights = _relative(np.concatenate(reader.weights))
    kept = order[: -(-REPLAY_SIZE * new // tags.documents)]
    own_replay = ReplayBuffer(reader.bags.take(kept), tagged.take(kept), weights[kept])

    # A document that comes again has been corrected, so its old tags are not replayed.
    is_replaced = np.isin(document_hashes(start.replay.bags), hashed.documents)
    replayed = start.replay.take(np.flatnonzero(~is_replaced))
    replayed = replayed._replace(tags=replayed.tags.mapped(tags.columns_of(start.tags.names)))
    reader.add_rows(_Rows.of(replayed.bags, setup))
    tagged = Ragged.joined([tagged, replayed.tags])
    is_corrected = np.isin(hashed.documents, start.learned)
    weights = np.append(np.where(is_corrected, _CORRECTION * weights, weights), replayed.weights)

    return TrainingSet(
        setup=setup,
        pool=pool,
        cluster=cluster,
        tags=tags,
        names=tags.name_passages(setup.tokenizer),
        earlier_tags=start.tags,
        new=new,
        first_learned=new if start.weights else tagged.height,
        tagged=tagged,
        weights=_balanced(weights, tagged, tags.counts) if setup.balance else weights,
        bags=reader.bags,
        key_counts=reader.key_counts,
        spellings=reader.spellings,
        word_vectors=reader.word_vectors if setup.word_vectors else None,
        order=order,
        group_starts=group_starts,
        texts=reader.texts,
        encoded=_encoded(reader.texts, new, setup.encoder, setup, pool) if setup.encoder else None,
        ids=pl.concat(reader.ids),
        hashed=hashed,
        origins=origins,
        length=None if start.length is None else max(start.length, reader.long_length()),
        replay=ReplayBuffer.empty() if setup.forget_documents else replayed.mixed_with(own_replay),
    )


def _encoded(
    texts: SpilledTexts, count: int, encoder: DocumentEncoder, setup: Setup, pool: Pool
) -> RowStore:
    store = RowStore(setup.workspace, memory.ENCODED, pool)
    for vectors in encoded_runs(texts.runs(AT_ONCE), count, encoder, pool):
        # Every row has every column, so those needn't be numbered.
        store.append(Sparse.of_rows(np.zeros(vectors.shape, np.uint8), vectors))
    return store


def encoded_runs(
    runs: Iterable[Texts], count: int, encoder: DocumentEncoder, pool: Pool
) -> Iterator[Steps]:
    with progress("Encoding", count, "documents") as advance:
        for vectors in pool.map(encoder.vectors, runs):
            yield vectors
            advance(len(vectors))


def _relative(weights: NDArray[np.float32]) -> NDArray[np.float32]:
    """Divided by their mean, so that their unit doesn't change how strongly a fit is penalised."""
    return np.asarray(
        np.maximum(weights / weights.mean(dtype=np.float64), _LEAST_WEIGHT), np.float32
    )


def _balanced(
    weights: NDArray[np.float32], tagged: Ragged, counts: Integers
) -> NDArray[np.float32]:
    return _relative((weights * rarity(tagged, counts)).astype(np.float32))


def rarity(tagged: Ragged, counts: Integers) -> Doubles:
    """The mean of 1 / n over each document's tags, where n documents have the tag."""
    sums = np.bincount(tagged.rows, 1 / counts[tagged.values], tagged.height)
    return np.asarray(sums / tagged.lengths.clip(1))


def _origins(given: Integers, tagged: Ragged, tags: TagSet) -> NDArray[np.uint8]:
    picked = given == Origin.PICKED
    of_picked = np.bincount(tagged.values[picked[tagged.rows]], minlength=len(tags.names))
    has_new_tag = np.logical_or.reduceat(
        (of_picked == tags.counts)[tagged.values], tagged.starts[:-1]
    )
    return np.where(has_new_tag, Origin.NEW_TAG, given).astype(np.uint8)


def _random_order(
    documents: Hashes, groups: list[pl.Series], strata: Integers, seed: int
) -> tuple[Integers, Integers]:
    """By a hash of each group's first document, so the order of the input hardly matters.

    Each stratum is spread evenly. Otherwise a fold would hold most of just those tags that its fit
    has least of. Also returns the places in the order at which a group starts.
    """
    hashes = splitmix64(documents + splitmix64(np.array([seed], np.uint64)))
    rows = pl.concat(groups).to_frame("group").with_row_index("row")
    first = pl.col("row").min().over("group")
    leaders = rows.select(pl.when(pl.col("group").is_null()).then("row").otherwise(first))
    of_group = leaders.to_series().to_numpy().astype(np.intp)
    lots = pl.DataFrame({"lot": hashes[of_group], "stratum": strata[of_group]})
    rank, offset = pl.col("lot").rank("dense"), pl.col("lot").min() % 1024 / 1024
    turns = lots.select(((rank - offset) / rank.max()).over("stratum")).to_series().to_numpy()
    order = np.lexsort((hashes, of_group, hashes[of_group], turns))
    return order, np.flatnonzero(np.diff(of_group[order], prepend=-1))


def _slices(batches: Iterable[pl.DataFrame]) -> Iterable[pl.DataFrame]:
    for batch in batches:
        sizes = (batch["title"].str.len_bytes() + batch["text"].str.len_bytes()).to_numpy()
        for run in runs_of(sizes, _BYTES_AT_ONCE):
            yield from batch[run].iter_slices(MOST_DOCUMENTS)


class _Rows(NamedTuple):
    """What new documents and replayed ones both give."""

    bags: Sparse
    key_counts: Hashes
    word_vectors: Sparse | None

    @classmethod
    def of(cls, bags: Sparse, setup: Setup) -> "_Rows":
        vectors = setup.word_vectors.rows(bags).matrix if setup.word_vectors else None
        return cls(bags, document_counts(bags), vectors)


def _read(setup: Setup, batch: pl.DataFrame) -> tuple[pl.DataFrame, Features, _Rows]:
    features = Features.read(setup.tokenizer, Texts.of(batch))
    return batch, features, _Rows.of(features.bags, setup)


class _Reader:
    """Collects what the batches bring."""

    def __init__(self, setup: Setup, pool: Pool) -> None:
        self.bags = RowStore(setup.workspace, memory.BAGS, pool)
        self.word_vectors = RowStore(setup.workspace, memory.WORD_VECTORS, pool)
        self._file = setup.workspace.spill_file(memory.KEYS_AND_SPELLINGS)
        self.key_counts, self.texts = KeyCounts(self._file), SpilledTexts(setup.workspace)
        self.spellings: list[SpilledArray] = []
        self.weights: list[NDArray[np.float32]] = []
        self.ids: list[pl.Series] = []
        self._names = Lexicon()
        self._tagged: list[Ragged] = []
        self.hashed: list[Hashed] = []
        self.origins: list[Integers] = []
        self._lengths: list[Integers] = []
        self.groups: list[pl.Series] = []

    def add_rows(self, rows: _Rows) -> None:
        if rows.bags.height:
            self.bags.append(rows.bags)
            self.key_counts.add(rows.key_counts)
            if rows.word_vectors:
                self.word_vectors.append(rows.word_vectors)

    def add_documents(self, batch: pl.DataFrame, features: Features) -> None:
        ids = self._names.add(batch["tags"].explode().to_list())
        self._tagged.append(Ragged.of_lengths(batch["tags"].list.len().to_numpy(), ids))
        self.texts.append(features.texts)
        ones = pl.Series(np.ones(batch.height, np.float32))
        self.weights.append(batch.get_column("weight", default=ones).to_numpy())
        self._lengths.append(features.passages.ids.lengths.astype(np.int32))
        self.spellings.append(self._file.keep(pack_strings(features.passages.words)))
        self.hashed.append(Hashed.of(batch, features.bags))
        given = pl.Series(np.full(batch.height, Origin.GIVEN))
        self.origins.append(batch.get_column("origin", default=given).to_numpy())
        nulls = pl.Series([None] * batch.height, dtype=pl.String)
        self.groups.append(batch.get_column("group", default=nulls))
        self.ids.append(batch.get_column("id", default=nulls))

    def tags(self, earlier: TagSet, setup: Setup) -> tuple[TagSet, Ragged]:
        tagged, names = Ragged.joined(self._tagged), self._names.words
        new = TagSet(names, np.bincount(tagged.values), tagged.height)
        labels = setup.labels
        ids = labels.ids if labels and setup.unused_labels else []
        ids = [id for id in ids if id not in setup.excluded]
        unused = TagSet(ids, np.zeros(len(ids), np.int64), 0)
        tags = TagSet.total([new, unused, earlier])
        tags = replace(tags, labels=labels, reading=setup.reading, excluded=setup.excluded)
        return replace(tags, themes=earlier.themes), tagged.mapped(tags.columns_of(names))

    def long_length(self) -> int:
        return int(np.quantile(np.concatenate(self._lengths), 0.95)) + 1
