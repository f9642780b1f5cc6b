"""One pass over tagged batches for the PMI method: the counts, and a sample to calibrate on."""

import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import compress
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firth.arrays.ragged import Ragged
from firth.errors import FirthError
from firth.features.passages import Texts
from firth.runtime.parallel import Pool
from firth.storage import Stored
from firth.tagging.method import Setup, TagSet
from firth.tagging.pmi.totals import Counted, Totals, total
from firth.tagging.word_tags import PMI_WORDS, WordTagCounts, stop_words_among
from firth.text import Tokenizer, tokenize
from firth.text.tokenizer import keeps, unfiltered

SAMPLE_SIZE = 2_000
_HASHED_CHARACTERS = 400
_BYTES_PER_THREAD = 400_000_000  # several times what tokenising a batch takes


@dataclass(frozen=True, eq=False)
class Sample:
    """The words and tags of the documents with the lowest hashes.

    The same ones are chosen however the corpus is cut up, so an update calibrates as a
    training on everything would.
    """

    hashes: NDArray[np.uint32]
    words: Ragged
    tags: Ragged

    def merged(self, other: Self) -> Self:
        hashes = np.append(self.hashes, other.hashes)
        kept = np.argsort(hashes, kind="stable")[:SAMPLE_SIZE]
        words, tags = (
            Ragged.joined([self.words, other.words]),
            Ragged.joined([self.tags, other.tags]),
        )
        return type(self)(hashes[kept], words.take(kept), tags.take(kept))

    def tensors(self) -> dict[str, NDArray[Any]]:
        return {
            "sample.hashes": self.hashes,
            "sample.word_starts": self.words.starts,
            "sample.words": self.words.values,
            "sample.tag_starts": self.tags.starts,
            "sample.tags": self.tags.values,
        }

    @classmethod
    def restore(cls, stored: Stored, table: WordTagCounts) -> Self:
        hashes = stored.tensor("sample.hashes", np.uint32, None)
        words = stored.ragged("sample.word_starts", "sample.words", len(table.words))
        tags = stored.ragged("sample.tag_starts", "sample.tags", table.width)
        stored.require(words.height == tags.height == len(hashes), "its sample is uneven")
        return cls(hashes, words, tags)


def count_corpus(
    batches: Iterable[pl.DataFrame],
    tokenizer: Tokenizer,
    index: Mapping[str, int] | None,
    setup: Setup,
) -> tuple[Counted, Counted, pl.DataFrame]:
    """Count the words of `index`, or the commonest, and apart from them the stop words.

    Also return the sample, with its `hash`.
    """
    vocab_size = (setup.vocab_size or PMI_WORDS) if index is None else None
    totals = Totals(vocab_size, setup.workspace)
    sampled: list[dict[str, Any]] = []
    stop_words: list[Counted] = []
    count = partial(_count_batch, tokenizer, index)
    with Pool(min(setup.threads, 1 + setup.workspace.memory // _BYTES_PER_THREAD)) as pool:
        for part, stopped, hashed in pool.map(count, _unweighted(batches)):
            totals.add(part)
            stop_words = [total([*stop_words, stopped])]
            sampled = _lowest(sampled, hashed)
    return totals.result(), stop_words[0], pl.DataFrame(sampled, hashed.schema)


def distinct_words(
    tokenizer: Tokenizer, texts: Texts, index: Mapping[str, int] | None
) -> tuple[list[str], Ragged]:
    """Each document's distinct words as rising ids: those of `index`, or else of the list."""
    tokens = tokenize(tokenizer, [*texts.titles, *texts.bodies])
    documents, ids = tokens.ragged.rows.astype(np.int64) % len(texts.titles), tokens.ids
    if index is not None:
        ids = np.array([index.get(word, -1) for word in tokens.words], np.int32)[ids]
        documents, ids = documents[ids >= 0], ids[ids >= 0]
    keys = np.sort(documents << 32 | ids)
    keys = keys[np.diff(keys, prepend=-1) != 0]
    starts = np.searchsorted(keys, np.arange(len(texts.titles) + 1) << 32)
    return tokens.words, Ragged(starts, keys.astype(np.int32))


def sample_hashes(texts: Texts) -> NDArray[np.uint32]:
    openings = (title + text[:_HASHED_CHARACTERS] for title, text, _ in texts.rows())
    return np.array([zlib.crc32(text.encode()) for text in openings], np.uint32)


def _unweighted(batches: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    weights: set[float] = set()
    for batch in batches:
        weights.update(batch["weight"].unique() if "weight" in batch else [1])
        if len(weights) > 1:
            raise FirthError(
                "The pmi method counts every document once, but these have different weights. "
                "Use the linear method, or leave out the weights."
            )
        yield batch


def _count_batch(
    tokenizer: Tokenizer, index: Mapping[str, int] | None, batch: pl.DataFrame
) -> tuple[Counted, Counted, pl.DataFrame]:
    texts = Texts.of(batch)
    words, held = distinct_words(unfiltered(tokenizer), texts, None)
    tags = TagSet.of(Counter(batch["tags"].explode().to_list()), batch.height)
    tagged = tags.of_documents(batch)
    kept = np.array([keeps(tokenizer, word) for word in words], np.bool_)

    def counted(listed: Iterable[str], among: NDArray[np.bool_]) -> Counted:
        rows = {word: row for row, word in enumerate(listed)}
        own = held.mapped(np.where(among, np.array([rows.get(w, -1) for w in words], np.int32), -1))
        table = WordTagCounts.count(list(rows), own.where(own.values >= 0), tagged, len(tags.names))
        return Counted(table, tags)

    return (
        counted(compress(words, kept) if index is None else index, kept),
        counted(stop_words_among(compress(words, ~kept), tokenizer), ~kept),
        batch.select("title", "text", "tags", hash=pl.Series(sample_hashes(texts))),
    )


def _lowest(sampled: list[dict[str, Any]], batch: pl.DataFrame) -> list[dict[str, Any]]:
    """Held as Python values, since rows in Polars would keep each batch's text alive."""
    if len(sampled) == SAMPLE_SIZE:
        batch = batch.filter(pl.col("hash") < sampled[-1]["hash"])
    new = batch.sort("hash", maintain_order=True).head(SAMPLE_SIZE).to_dicts()
    return sorted(sampled + new, key=lambda document: document["hash"])[:SAMPLE_SIZE]
