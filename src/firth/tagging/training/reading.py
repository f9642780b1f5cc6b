"""One pass over tagged batches, which leaves their bags of n-grams in a store."""

from collections.abc import Callable, Iterable, Iterator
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
from firth.features.hashing import Hashes, word_keys
from firth.features.passages import Texts
from firth.features.selection import MOST_DOCUMENTS, Counted, KeyCounts
from firth.features.sentence_vectors import AT_ONCE, DocumentEncoder, Steps
from firth.features.store import Chunk, RowStore
from firth.features.word_vectors import WordVectors
from firth.runtime.parallel import Executor, Share
from firth.runtime.progress import progress
from firth.runtime.resources import Resources
from firth.tagging import memory
from firth.tagging.kept_texts import KeptTexts, TextStore
from firth.tagging.learned import REPLAY_SIZE, Hashed, ReplayBuffer, document_hashes, tag_hashes
from firth.tagging.method import Setup, TagSet
from firth.tagging.predictions import Origin
from firth.tagging.training.warm_start import WarmStart
from firth.tagging.training.word_table import spellings_of
from firth.tagging.training_set import TrainingSet
from firth.text import Tokenizer
from firth.text.tokens import ColumnLexicon

_BYTES_AT_ONCE = 1_500_000
# A corrected document counts this many times, to outweigh its old tags. On parts of the train
# splits of banking and arxiv, anything from 5 to 100 serves.
_CORRECTION = 20
_LEAST_WEIGHT = 1e-6  # the solver divides by a row's weight
_DEFAULTS = {
    "id": pl.lit(None, pl.String),
    "group": pl.lit(None, pl.String),
    "weight": pl.lit(1, pl.Float32),
    "origin": pl.lit(Origin.GIVEN.value, pl.Int32),
    "decided": pl.lit(0, pl.Int64),
}


def read_training_set(
    batches: Iterable[pl.DataFrame], start: WarmStart, setup: Setup
) -> TrainingSet:
    assert setup.resources and setup.texts
    executor, given = setup.resources.executor, _Given.of(batches, setup.texts)
    tags, tagged = given.tags(start.tags, setup)
    names = executor.start(partial(tags.name_passages, setup.tokenizer))
    reader, new = _Reader(setup, executor), tagged.height
    documents, lengths = reader.read(given.texts)
    hashed = Hashed(documents, given.tag_hashes(), given.decided)
    strata = tagged.values[tagged.starts[:-1]] * tags.one_each
    order, group_starts = _random_order(hashed.documents, given.groups, strata, setup.seed)
    origins, weights = _origins(given.origins, tagged, tags), _relative(given.weights)
    kept = order[: -(-REPLAY_SIZE * new // tags.documents)]
    own_bags = executor.call(partial(reader.bags.take, kept))
    own_replay = ReplayBuffer(own_bags, tagged.take(kept), weights[kept])

    # A document that comes again has been corrected, so its old tags are not replayed.
    is_replaced = np.isin(document_hashes(start.replay.bags), hashed.documents)
    replayed = start.replay.take(np.flatnonzero(~is_replaced))
    replayed = replayed._replace(tags=replayed.tags.mapped(tags.columns_of(start.tags.names)))
    if replayed.bags.height:
        reader.add(reader.job.rows(replayed.bags))
    tagged = Ragged.joined([tagged, replayed.tags])
    is_corrected = np.isin(hashed.documents, start.learned)
    weights = np.append(np.where(is_corrected, _CORRECTION * weights, weights), replayed.weights)

    return TrainingSet(
        setup=setup,
        pool=setup.resources.pool,
        executor=executor,
        tags=tags,
        names=names(),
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
        texts=given.texts,
        encoded=_encoded(given.texts, setup.encoder, setup.resources) if setup.encoder else None,
        ids=given.ids,
        hashed=hashed,
        origins=origins,
        length=None
        if start.length is None
        else max(start.length, int(np.quantile(lengths, 0.95)) + 1),
        replay=ReplayBuffer.empty() if setup.forget_documents else replayed.mixed_with(own_replay),
    )


def _encoded(texts: KeptTexts, encoder: DocumentEncoder, resources: Resources) -> RowStore:
    store = RowStore(resources.workspace, memory.ENCODED, resources.pool)
    # Only this process can add to what the encoder remembers.
    executor = resources.executor if encoder.remembered is None else resources.pool
    for vectors in encoded_runs(texts.runs(AT_ONCE), len(texts.places), encoder, executor):
        # Every row has every column, so those needn't be numbered.
        store.append(Sparse.of_rows(np.zeros(vectors.shape, np.uint8), vectors))
    return store


def encoded_runs(
    runs: Iterable[Texts], count: int, encoder: DocumentEncoder, executor: Executor
) -> Iterator[Steps]:
    with progress("Encoding", count, "documents") as advance:
        for vectors in executor.map(encoder.vectors, runs):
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
    documents: Hashes, groups: pl.Series, strata: Integers, seed: int
) -> tuple[Integers, Integers]:
    """By a hash of each group's first document, so the order of the input hardly matters.

    Each stratum is spread evenly. Otherwise a fold would hold most of just those tags that its fit
    has least of. Also returns the places in the order at which a group starts.
    """
    hashes = splitmix64(documents + splitmix64(np.array([seed], np.uint64)))
    rows = groups.to_frame("group").with_row_index("row")
    first = pl.col("row").min().over("group")
    leaders = rows.select(pl.when(pl.col("group").is_null()).then("row").otherwise(first))
    of_group = leaders.to_series().to_numpy().astype(np.intp)
    lots = pl.DataFrame({"lot": hashes[of_group], "stratum": strata[of_group]})
    rank, offset = pl.col("lot").rank("dense"), pl.col("lot").min() % 1024 / 1024
    turns = lots.select(((rank - offset) / rank.max()).over("stratum")).to_series().to_numpy()
    order = np.lexsort((hashes, of_group, hashes[of_group], turns))
    return order, np.flatnonzero(np.diff(of_group[order], prepend=-1))


class _Given(NamedTuple):
    """What the batches say of each document."""

    texts: KeptTexts
    names: list[str]
    tagged: Ragged
    """Places in `names`."""
    ids: pl.Series
    groups: pl.Series
    weights: NDArray[np.float32]
    origins: Integers
    decided: NDArray[np.int64]

    @classmethod
    def of(cls, batches: Iterable[pl.DataFrame], store: TextStore) -> "_Given":
        names, numbers, tagged, rows = ColumnLexicon(), [], [], []
        for batch in batches:
            numbers.append(store.numbers_of(batch))
            places = names.add(batch["tags"].explode())
            tagged.append(Ragged.of_lengths(batch["tags"].list.len().to_numpy(), places))
            lacking = {name: value for name, value in _DEFAULTS.items() if name not in batch}
            rows.append(batch.with_columns(**lacking).select(*_DEFAULTS))
        ids, groups, weights, origins, decided = pl.concat(rows, how="vertical_relaxed")
        return cls(
            store.texts(np.concatenate(numbers)),
            names.words.to_list(),
            Ragged.joined(tagged),
            ids,
            groups,
            weights.to_numpy(),
            origins.to_numpy(),
            decided.to_numpy().astype(np.int64),
        )

    def tags(self, earlier: TagSet, setup: Setup) -> tuple[TagSet, Ragged]:
        tagged, names = self.tagged, self.names
        new = TagSet(names, np.bincount(tagged.values), tagged.height)
        labels = setup.labels
        ids = labels.ids if labels and setup.unused_labels else []
        ids = [id for id in ids if id not in setup.excluded]
        unused = TagSet(ids, np.zeros(len(ids), np.int64), 0)
        tags = TagSet.total([new, unused, earlier])
        tags = replace(tags, labels=labels, reading=setup.reading, excluded=setup.excluded)
        return replace(tags, themes=earlier.themes), tagged.mapped(tags.columns_of(names))

    def tag_hashes(self) -> NDArray[np.uint16]:
        return tag_hashes(self.tagged.mapped(word_keys(self.names)))


class _Rows(NamedTuple):
    """What new documents and replayed ones both give."""

    bags: Chunk
    key_counts: Counted
    word_vectors: Chunk | None


class _Read(NamedTuple):
    rows: _Rows
    spellings: Callable[[], NDArray[np.uint8]]
    hashes: Hashes
    lengths: Integers


class _Job(NamedTuple):
    """What each call needs. It leaves all that is large in the stores."""

    tokenizer: Tokenizer
    vectors: WordVectors | None
    keep: Callable[[Sparse], Chunk]
    count_keys: Callable[[Sparse], Counted]
    share: Share

    def read(self, texts: KeptTexts) -> _Read:
        _, passages, bags, *_ = Features.read(self.tokenizer, texts.get())
        words, lengths = spellings_of(passages.words), passages.ids.lengths.astype(np.int32)
        return _Read(self.rows(bags), self.share(words), document_hashes(bags), lengths)

    def rows(self, bags: Sparse) -> _Rows:
        vectors = self.keep(self.vectors.rows(bags).matrix) if self.vectors else None
        return _Rows(self.keep(bags), self.count_keys(bags), vectors)


class _Reader:
    """Fills the stores."""

    def __init__(self, setup: Setup, executor: Executor) -> None:
        self.bags = RowStore(setup.workspace, memory.BAGS, executor)
        self.word_vectors = RowStore(setup.workspace, memory.WORD_VECTORS, executor)
        file = setup.workspace.spill_file(memory.KEYS_AND_SPELLINGS)
        self.key_counts, self._executor = KeyCounts(file, executor), executor
        self.spellings: list[Callable[[], NDArray[np.uint8]]] = []
        keepers = self.bags.keep, self.key_counts.count, executor.sharing(file.share)
        self.job = _Job(setup.tokenizer, setup.word_vectors, *keepers)

    def read(self, texts: KeptTexts) -> tuple[Hashes, Integers]:
        """Each document's hash, and its number of words."""
        sizes = np.maximum(texts.sizes(), _BYTES_AT_ONCE // MOST_DOCUMENTS + 1)
        parts, hashes, lengths = map(texts.part, runs_of(sizes, _BYTES_AT_ONCE)), [], []
        with progress("Finding features", len(sizes), "documents") as advance:
            for read in self._executor.map_brief(self.job.read, parts):
                self.add(read.rows)
                self.spellings.append(read.spellings)
                hashes.append(read.hashes)
                lengths.append(read.lengths)
                advance(len(read.hashes))
        return np.concatenate(hashes), np.concatenate(lengths)

    def add(self, rows: _Rows) -> None:
        self.bags.add(rows.bags)
        self.key_counts.add(rows.key_counts)
        if rows.word_vectors:
            self.word_vectors.add(rows.word_vectors)
