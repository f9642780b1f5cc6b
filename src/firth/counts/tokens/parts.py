"""Find the words that are worth keeping, among more distinct words than memory holds.

A corpus is read in *parts*, each with a bounded number of words and ids of its own. Their counts
are then added up, for a few buckets of words at a time.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol
from zlib import crc32

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firth.arrays.dense import Longs
from firth.arrays.ragged import runs_of, starts_of
from firth.counts.tokens.chunks import Chunker, Chunks
from firth.counts.tokens.kernels import Ids, tally, translated
from firth.text import Lexicon
from firth.text.tokens import ColumnLexicon

RARE = "<a rare word>"
"""Word 0 stands for all that are not kept, so that their neighbours don't seem to be adjacent."""

_BUCKETS = 1024
_BYTES_PER_ENTRY = 200  # for a word of one part, while it is added up
_END = "\n"  # No word holds it.


class KeptArray(Protocol):
    """A flat array, wherever it is kept."""

    def __len__(self) -> int: ...
    def get(self, start: int = 0, stop: int | None = None) -> NDArray[Any]: ...


Keep = Callable[[NDArray[Any]], KeptArray]


class WordPart(NamedTuple):
    """Words in the order of their buckets, with the count and the part's own id of each."""

    letters: KeptArray
    counts: KeptArray
    ids: KeptArray
    word_starts: Longs
    letter_starts: Longs
    """Both say where each bucket starts."""

    @classmethod
    def of(cls, words: list[str], counts: Longs, keep: Keep) -> "WordPart":
        buckets = np.fromiter(map(crc32, map(str.encode, words)), np.uint32) % _BUCKETS
        order = np.argsort(buckets.astype(np.uint16), kind="stable").astype(np.int32)
        starts = starts_of(np.bincount(buckets, minlength=_BUCKETS))
        column = pl.Series(words, dtype=pl.String)[order]
        places = starts_of(column.str.len_bytes().to_numpy() + 1)[starts]
        return cls(keep(_packed(column)), keep(counts[order]), keep(order), starts, places)

    def entries(self, buckets: slice) -> tuple[NDArray[np.uint8], Longs]:
        ends = [buckets.start, buckets.stop]
        letters = self.letters.get(*self.letter_starts[ends].tolist())
        return letters, self.counts.get(*self.word_starts[ends].tolist())


class Tokenised(NamedTuple):
    """Blocks of whole documents. A block is runs of ids, each after the number of its part."""

    blocks: list[list[tuple[int, KeptArray]]]
    parts: list[WordPart]
    longest: int
    """The bytes of the longest batch."""

    @classmethod
    def of(cls, batches: Iterable[list[Chunks]], chunker: Chunker, keep: Keep) -> "Tokenised":
        blocks: list[list[tuple[int, KeptArray]]] = []
        parts, lexicon, counts, longest = list[WordPart](), Lexicon(), np.zeros(0, np.int64), 0

        def close() -> None:
            parts.append(WordPart.of(lexicon.words, counts, keep))

        for found in batches:
            blocks.append([])
            longest = max(longest, sum(chunks.size for chunks in found))
            for ids in chunker.ids(found):
                if chunker.lexicon is not lexicon:
                    close()
                    lexicon, counts = chunker.lexicon, counts[:0]
                counts = np.pad(counts, (0, len(lexicon) - len(counts)))
                tally(ids, counts)
                blocks[-1].append((len(parts), keep(ids)))
        close()
        return cls(blocks, parts, longest)


class Wanted(NamedTuple):
    """The words that occur `min_count` times, or those that are `listed`."""

    min_count: int = 1
    listed: Sequence[str] | None = None
    phrases: bool = False

    def test(self) -> Callable[[pl.Series, Longs], NDArray[np.bool_]]:
        if self.listed is None:
            # A phrase may be spelled as a rare word is, and their counts then add up.
            return lambda words, counts: (
                (counts >= self.min_count) | (self.phrases and words.str.contains("_").to_numpy())
            )
        halves = (half for word in self.listed if self.phrases for half in _halves(word))
        listed = pl.Enum(list(dict.fromkeys([*self.listed, *halves])))
        return lambda words, _: words.cast(listed, strict=False).is_not_null().to_numpy()


def _halves(phrase: str) -> Iterator[str]:
    for at, letter in enumerate(phrase):
        if letter == "_":
            yield from (phrase[:at], phrase[at + 1 :])


class Totals(NamedTuple):
    """`RARE` and the wanted words, which stay packed until it is known that they fit."""

    letters: list[KeptArray]
    counts: Longs

    @classmethod
    def of(cls, parts: Sequence[WordPart], wanted: Wanted, room: int, keep: Keep) -> "Totals":
        ends = sum(_BYTES_PER_ENTRY * part.word_starts + 4 * part.letter_starts for part in parts)
        is_wanted, letters = wanted.test(), [keep(_packed(pl.Series([RARE])))]
        counts = [np.zeros(1, np.int64)]
        for buckets in runs_of(np.diff(ends), room):
            entries = zip(*(part.entries(buckets) for part in parts), strict=True)
            (spelled, own), lexicon = map(np.concatenate, entries), ColumnLexicon()
            sums = np.bincount(lexicon.add(_unpacked(spelled)), own).astype(np.int64)
            kept = is_wanted(words := lexicon.words, sums)
            letters.append(keep(_packed(words.filter(kept))))
            counts.append(sums[kept])
            counts[0] += sums[~kept].sum()
        return cls(letters, np.concatenate(counts))

    def words(self) -> pl.Series:
        return pl.concat([_unpacked(each.get()) for each in self.letters])


@dataclass(frozen=True)
class Renamed:
    """A block of `Tokenised`. Each run of ids comes with the table of its part's new ids."""

    runs: list[tuple[KeptArray, KeptArray]]

    def __len__(self) -> int:
        return sum(len(ids) for ids, _ in self.runs)

    def get(self) -> Ids:
        self.read_into(ids := np.empty(len(self), np.int32))
        return ids

    def read_into(self, array: Ids) -> None:
        for ids, table in self.runs:
            array[: len(ids)], array = translated(ids.get(), table.get()), array[len(ids) :]


def renamed(read: Iterable[Tokenised], words: pl.Series, keep: Keep) -> list[Renamed]:
    """The blocks, with ids that are places in `words`."""
    known, blocks = pl.Enum(words), list[Renamed]()

    def table_of(part: WordPart) -> KeptArray:
        places = _unpacked(part.letters.get()).cast(known, strict=False).to_physical().fill_null(0)
        table = np.empty(len(places), np.int32)
        table[part.ids.get()] = places.to_numpy()
        return keep(table)

    for each in read:
        tables = list(map(table_of, each.parts))
        blocks += (Renamed([(ids, tables[part]) for part, ids in runs]) for runs in each.blocks)
    return blocks


def _packed(words: pl.Series) -> NDArray[np.uint8]:
    return np.frombuffer((words + _END).str.join("").cast(pl.Binary).item(), np.uint8)


def _unpacked(letters: NDArray[np.uint8]) -> pl.Series:
    words: pl.Series = pl.Series([letters.tobytes()]).cast(pl.String).str.split(_END)[0][:-1]
    return words
