"""One pass over tagged batches, which leaves their counts of n-grams in a store."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firth.arrays.ragged import Integers, Ragged, Sparse, runs_of
from firth.arrays.splitmix import splitmix64
from firth.features.bags import Batch, KeyIndex, occurrences
from firth.features.hashing import Family, Hashes
from firth.features.kind import Features, side_by_side
from firth.features.passages import Passages, Texts
from firth.features.selection import MOST_DOCUMENTS, KeyCounts, chosen_keys, document_counts
from firth.features.store import RowStore
from firth.runtime.parallel import Pool
from firth.runtime.workspace import SpilledArray, Workspace, release_freed_memory
from firth.storage import pack_strings, unpack_strings
from firth.tagging.fingerprints import Hashed, document_hashes
from firth.tagging.linear import memory
from firth.tagging.linear.importance import balanced, relative_weights
from firth.tagging.linear.model import LinearModel
from firth.tagging.linear.replay import REPLAY_SIZE, ReplayBuffer
from firth.tagging.linear.spilled_texts import SpilledTexts
from firth.tagging.linear.word_table import WordCounter
from firth.tagging.method import Setup, TagSet
from firth.tagging.options import FEWEST_HOLDING
from firth.tagging.predictions import Origin
from firth.tagging.reranking.names import Names, name_passages
from firth.tagging.word_tags import WordTagCounts
from firth.text import Lexicon, Tokenizer

_BYTES_AT_ONCE = 1_500_000
# A corrected document counts this many times, to outweigh its old tags. On parts of the train
# splits of banking and arxiv, anything from 5 to 100 serves.
_CORRECTION = 20


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Its rows are the `new` documents, and then those that an earlier model kept for replay."""

    tags: TagSet
    new: int
    tagged: Ragged
    """Each row's columns of `tags`."""
    weights: NDArray[np.float32]
    """How much each row counts; 1 on average."""
    keys: Hashes
    label_features: Integers
    """The places in `keys` of the names of tags that no document has."""
    counts: RowStore
    """How often each row holds each of `keys`."""
    extras: RowStore | None
    """The rows of the other kinds of feature, if there are any."""
    name_passages: tuple[Passages, Ragged]
    """The tags' names, and each tag's among them."""
    names: Names
    name_matches: Ragged
    """The `names` that each row holds."""
    order: Integers
    """The new rows in random order. Copies of a document stand together, and so does a group."""
    group_starts: Integers
    """The places in `order` at which a group starts."""
    texts: SpilledTexts
    ids: pl.Series
    """Of the new rows; null where they came without."""
    length: int | None
    """The words of a long document; None if an earlier model doesn't know that of its own."""
    word_tags: WordTagCounts
    replay: ReplayBuffer
    hashed: Hashed
    origins: NDArray[np.uint8]
    """Of the new rows, as `hashed` is."""


class _Read(NamedTuple):
    batch: Batch
    key_counts: Hashes
    extras: Sparse | None


def read_training_set(
    batches: Iterable[pl.DataFrame],
    tokenizer: Tokenizer,
    extras: Sequence[Features],
    earlier: LinearModel | None,
    base: LinearModel | None,
    setup: Setup,
    pool: Pool,
) -> TrainingSet:
    """`base` is the `earlier` model if its weights are the start, and so its features stay."""
    reader = _Reader(setup.workspace, pool)
    read = partial(_read, tokenizer, [kind for kind in extras if kind.width])
    for frame, found in pool.map(lambda frame: (frame, read(frame)), _slices(batches)):
        reader.add_labels(frame, found.batch)
        reader.add_rows(found)
    tags, tagged = reader.tags(earlier.tags if earlier else None, setup)
    hashed, new = Hashed.joined(reader.hashed), tagged.height
    strata = tagged.values[tagged.starts[:-1]] * tags.one_each
    order, group_starts = _random_order(hashed.documents, reader.groups, strata, setup.seed)
    origins = _origins(np.concatenate(reader.picked), tagged, tags)
    weights = relative_weights(np.concatenate(reader.weights))
    kept = order[: -(-REPLAY_SIZE * new // tags.documents)]
    replay = ReplayBuffer(reader.bags.take(kept), tagged.take(kept), weights[kept])
    if earlier:
        # A document that comes again has been corrected, so its old tags are not replayed.
        is_replaced = np.isin(document_hashes(earlier.replay.bags), hashed.documents)
        old = earlier.replay.take(np.flatnonzero(~is_replaced))
        old = old._replace(tags=old.tags.mapped(tags.columns_of(earlier.tags.names)))
        reader.add_rows(read(Batch.of_bags(old.bags)))
        tagged, replay = Ragged.joined([tagged, old.tags]), old.mixed_with(replay)
        is_corrected = np.isin(hashed.documents, earlier.fingerprints.documents)
        weights = np.append(np.where(is_corrected, _CORRECTION * weights, weights), old.weights)
    if setup.balance:
        weights = balanced(weights, tagged, tags.counts)

    release_freed_memory()
    fewest = FEWEST_HOLDING if setup.forget_documents else 1
    frequent = reader.key_counts.frequent(tagged.height, fewest, pool)
    spellings = (unpack_strings(words.get()) for words in reader.words)
    words = WordCounter(spellings, *frequent, tokenizer, earlier, setup.workspace, pool)
    passages = name_passages(tags, tokenizer)
    names, label_keys = Names.of(tags, *passages), keys_of_unused(tags, *passages)
    known = np.union1d(base.scorer.ngrams.keys, label_keys) if base else label_keys
    keys = chosen_keys(*frequent, known, setup.vocab_size)
    index, counts, matches = KeyIndex(keys), RowStore(setup.workspace, memory.COUNTS, pool), []

    def look_up(bags: Sparse) -> tuple[Sparse, Sparse, Ragged]:
        return index.counts(bags), words.index.counts(bags), names.matches(bags)

    for chunk, held, matched in pool.map(look_up, reader.bags.chunks(drain=True)):
        counts.append(chunk)
        words.add(held)
        matches.append(matched)
    release_freed_memory()
    return TrainingSet(
        tags=tags,
        new=new,
        tagged=tagged,
        weights=weights,
        keys=keys,
        label_features=keys.searchsorted(label_keys),
        counts=counts,
        extras=reader.extras if any(kind.width for kind in extras) else None,
        name_passages=passages,
        names=names,
        name_matches=Ragged.joined(matches),
        order=order,
        group_starts=group_starts,
        texts=reader.texts,
        ids=pl.concat(reader.ids),
        length=reader.length(earlier),
        word_tags=words.table(tagged, order, tags),
        replay=replay,
        hashed=hashed,
        origins=origins,
    )


def keys_of_unused(tags: TagSet, passages: Passages, by_tag: Ragged) -> Hashes:
    """The features of the names of tags that no document has."""
    unused = (tags.counts == 0)[by_tag.rows][passages.ids.rows]
    found = (each for each in occurrences(passages) if each.family != Family.LEAD_PART)
    keys = np.sort(np.concatenate([each.keys[unused[each.places]] for each in found]))
    return np.asarray(keys[np.diff(keys, prepend=~np.uint64(0)) != 0])


def _origins(picked: NDArray[np.bool_], tagged: Ragged, tags: TagSet) -> NDArray[np.uint8]:
    of_picked = np.bincount(tagged.values[picked[tagged.rows]], minlength=len(tags.names))
    has_new_tag = np.logical_or.reduceat(
        (of_picked == tags.counts)[tagged.values], tagged.starts[:-1]
    )
    origins = np.select([has_new_tag, picked], [Origin.NEW_TAG, Origin.PICKED], Origin.GIVEN)
    return origins.astype(np.uint8)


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


def _read(tokenizer: Tokenizer, extras: list[Features], given: pl.DataFrame | Batch) -> _Read:
    batch = given if isinstance(given, Batch) else Batch.read(tokenizer, Texts.of(given))
    rows = side_by_side(extras, [kind.rows(batch) for kind in extras]).matrix if extras else None
    return _Read(batch, document_counts(batch.bags), rows)


class _Reader:
    """Collects what the batches bring."""

    def __init__(self, workspace: Workspace, pool: Pool) -> None:
        self.bags = RowStore(workspace, memory.BAGS, pool)
        self.extras = RowStore(workspace, memory.EXTRA_FEATURES, pool)
        self._file = workspace.spill_file(memory.KEYS_AND_SPELLINGS)
        self.key_counts, self.texts = KeyCounts(self._file), SpilledTexts(workspace)
        self.words: list[SpilledArray] = []
        self.weights: list[NDArray[np.float32]] = []
        self.ids: list[pl.Series] = []
        self._names = Lexicon()
        self._tagged: list[Ragged] = []
        self.hashed: list[Hashed] = []
        self.picked: list[NDArray[np.bool_]] = []
        self._lengths: list[Integers] = []
        self.groups: list[pl.Series] = []

    def add_rows(self, found: _Read) -> None:
        self.bags.append(found.batch.bags)
        self.key_counts.add(found.key_counts)
        if found.extras is not None:
            self.extras.append(found.extras)

    def add_labels(self, frame: pl.DataFrame, batch: Batch) -> None:
        ids = self._names.add(frame["tags"].explode().to_list())
        self._tagged.append(Ragged.of_lengths(frame["tags"].list.len().to_numpy(), ids))
        self.texts.append(batch.texts)
        ones = pl.Series(np.ones(frame.height, np.float32))
        self.weights.append(frame.get_column("weight", default=ones).to_numpy())
        self._lengths.append(batch.passages.ids.lengths.astype(np.int32))
        self.words.append(self._file.keep(pack_strings(batch.passages.words)))
        self.hashed.append(Hashed.of(frame, batch.bags))
        unpicked = pl.Series(np.zeros(frame.height, np.bool_))
        self.picked.append(frame.get_column("picked", default=unpicked).to_numpy())
        nulls = pl.Series([None] * frame.height, dtype=pl.String)
        self.groups.append(frame.get_column("group", default=nulls))
        self.ids.append(frame.get_column("id", default=nulls))

    def tags(self, earlier: TagSet | None, setup: Setup) -> tuple[TagSet, Ragged]:
        tagged, names = Ragged.joined(self._tagged), self._names.words
        new = TagSet(names, np.bincount(tagged.values), tagged.height)
        labels = setup.labels
        ids = labels.ids if labels and setup.unused_labels else []
        unused = TagSet(ids, np.zeros(len(ids), np.int64), 0)
        tags = replace(TagSet.total([new, unused, *filter(None, [earlier])]), labels=labels)
        return tags, tagged.mapped(tags.columns_of(names))

    def length(self, earlier: LinearModel | None) -> int | None:
        own = int(np.quantile(np.concatenate(self._lengths), 0.95)) + 1
        if earlier is None or not earlier.tags.documents:
            return own
        return earlier.length and max(earlier.length, own)
