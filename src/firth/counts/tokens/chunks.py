"""Text to word ids at the speed of a hash table.

The rules of the tokeniser run once for each distinct chunk, a run of bytes between spaces. After
that, a chunk costs one look-up in a kernel.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firth.arrays.dense import Longs
from firth.arrays.ragged import Ragged
from firth.counts.tokens.kernels import END, Ids
from firth.runtime.compiling.decorators import inlined, kernel
from firth.runtime.simd import load_word, prefetch
from firth.text import Lexicon, Tokenizer
from firth.text.tokenizer import tokenize_chunks, without_markup

Bytes = NDArray[np.uint8]

# UTF-8 never holds this byte.
_CLOSE = 0xFF
_SLOT = np.dtype([("key", np.uint64), ("size", np.uint32), ("chunk", np.int32)])
# These were chosen by hand, and change no result.
_LETTERS_PER_CHUNK = 16  # If spellings are longer than this on average, the table is full sooner.
_FEWEST_CHUNKS, _MOST_CHUNKS, _BYTES_PER_CHUNK = 2**18, 2**20, 300
_QUEUE = 128  # chunks that wait while their slots are fetched from memory
_IS_GAP = np.array([byte in b" \t\n\v\f\r\xff" for byte in range(256)], np.uint8)
_FIRST_BYTES = np.frombuffer(b"".join((b"\xff" * n).ljust(8, b"\0") for n in range(9)), np.uint64)


def joined_text(batch: pl.DataFrame, tokenizer: Tokenizer) -> Bytes:
    """A batch without its markup, each document closed by a mark. A title runs on into its text."""
    titled = (batch["title"] != "").any()
    texts = batch["title"] + "\n\n" + batch["text"] if titled else batch["text"]
    lines = without_markup(tokenizer, texts).cast(pl.Binary).to_list()
    # The kernel reads eight bytes at a time, and so up to seven past the end.
    return np.frombuffer(bytes([_CLOSE]).join([*lines, bytes(8)]), np.uint8)[:-8]


class Chunks(NamedTuple):
    """Text as the numbers of its chunks. `new` spells those from number `known` on, spaced."""

    numbers: Ids
    known: int
    new: str
    size: int
    """The bytes of the text."""


def capacity_within(room: float) -> int:
    """For a `Chunker`. The least room of a run holds the smallest."""
    chunks = min(max(int(room) // _BYTES_PER_CHUNK, _FEWEST_CHUNKS), _MOST_CHUNKS)
    return 1 << (chunks.bit_length() - 1)


class Chunker:
    """Gives ids from `lexicon`, which is a new one each time that the table has been full.

    Each text goes through `look_up`, then `ids`, in one order. The two share nothing, so each
    may have a thread of its own.
    """

    _spellings: Bytes
    _known: int

    def __init__(
        self, tokenizer: Tokenizer, capacity: int = _MOST_CHUNKS, bytes_per_call: int = 0
    ) -> None:
        """`capacity`, a power of two, is how many distinct chunks the table holds.

        Unless told, a larger table also takes more text in a call, as each call has a fixed cost.
        """
        self.lexicon, self._tokenizer = Lexicon(), tokenizer
        self._capacity, self._bytes_per_call = capacity, bytes_per_call or 4 * capacity
        # Row c holds the ids of chunk c's words.
        self._words = Ragged(np.zeros(capacity + 1, np.int64), np.empty(0, np.int32))
        # Most chunks are one word, which this small table gives sooner. It has -1 for the others.
        self._only_word = np.empty(capacity, np.int32)
        self._forget()

    def look_up(self, text: Bytes) -> list[Chunks]:
        """The chunks of `joined_text`."""
        found, place = [], 0
        while place < len(text):
            most = _LETTERS_PER_CHUNK * self._capacity
            if self._known == self._capacity or self._places[self._known] > most:
                self._forget()
            start, known, used = place, self._known, self._places[self._known]
            if len(self._spellings) < used + len(text):
                earlier = self._spellings[:used]
                self._spellings = np.empty(2 * (used + len(text)), np.uint8)
                self._spellings[:used] = earlier
            table = self._slots, self._places, self._spellings
            numbers, place, self._known = _look_up(text, place, self._bytes_per_call, *table, known)
            new = self._spellings[used : self._places[self._known]].tobytes().decode()
            found.append(Chunks(numbers.copy(), known, new, place - start))
        return found

    def ids(self, found: list[Chunks]) -> Iterator[Ids]:
        """Runs of ids, each by the `lexicon` of its moment. END closes each document with words.

        This empties `found`.
        """
        is_open = False
        while found:  # or a huge document's chunks would stay in memory beside its ids
            chunks = found.pop(0)
            self._learn(chunks)
            yield (ids := _words_of(chunks.numbers, self._words, self._only_word, is_open))
            is_open = bool(ids[-1] != END) if len(ids) else is_open

    def _forget(self) -> None:
        """Start an empty table, so that memory is bounded. The common chunks soon come back."""
        self._slots = np.zeros(2 * self._capacity, _SLOT)
        # Chunk c is spelled from `_places[c]` on.
        self._places = np.zeros(self._capacity + 1, np.int64)
        self._spellings, self._known = np.empty(0, np.uint8), 0

    def _learn(self, chunks: Chunks) -> None:
        if chunks.new:
            self.lexicon = self.lexicon if chunks.known else Lexicon()
            new, starts = chunks.new.split(" ")[:-1], self._words.starts
            earlier = self._words.values[: starts[chunks.known]]
            tokens = tokenize_chunks(self._tokenizer, pl.Series(new))
            starts[chunks.known : chunks.known + len(new) + 1] = len(earlier) + tokens.offsets
            ids = self.lexicon.add(tokens.words)[tokens.ids]
            self._words = Ragged(starts, np.append(earlier, ids))
            only_word = np.append(ids, np.int32(-1))[tokens.offsets[:-1]]
            only_word[tokens.ragged.lengths != 1] = -1
            self._only_word[chunks.known : chunks.known + len(new)] = only_word


@kernel
def _look_up(
    text: Bytes,
    place: int,
    amount: int,
    slots: NDArray[Any],
    places: Longs,
    spellings: Bytes,
    known: int,
) -> tuple[Ids, int, int]:
    """Number the chunks in about `amount` bytes, or until the table is full."""
    chunks, count = np.empty(min(amount, len(text)) + 2 * _QUEUE, np.int32), 0
    stop, mask = min(place + amount, len(text)), np.uint64(len(slots) - 1)
    gaps, keys = np.empty(_QUEUE + 1, np.int64), np.empty(_QUEUE, np.uint64)
    while place < stop and known < len(places) - 1:
        # Finding the gaps takes no branch that depends on the text.
        found, room, at = 0, min(_QUEUE, len(places) - 1 - known), place
        gaps[0] = place - 1
        while found < room and at < len(text):
            gaps[np.uint64(found + 1)] = at
            found += _IS_GAP[text[np.uint64(at)]]
            at += 1
        for turn in range(found):
            start, end = gaps[turn] + 1, gaps[turn + 1]
            key = load_word(text, start) & _FIRST_BYTES[np.uint64(min(end - start, 8))]
            for more in range(start + 8, end, 8):
                key = _hash(key) ^ load_word(text, more) & _FIRST_BYTES[min(end - more, 8)]
            keys[turn] = key
            prefetch(slots, np.int64(_hash(key) & mask))
        for turn in range(found):
            key, start, size = keys[turn], gaps[turn] + 1, gaps[turn + 1] - gaps[turn] - 1
            number = _hash(key) & mask
            while size:
                slot = slots[number]
                if slot.size == 0:
                    slot.key, slot.size, slot.chunk = key, size, known
                    for offset in range(size):
                        spellings[places[known] + offset] = text[start + offset]
                    spellings[places[known] + size] = 32
                    places[known + 1] = places[known] + size + 1
                    known += 1
                # With all but its last eight bytes the same, equal keys mean an equal chunk.
                same = slot.key == key and slot.size == size
                for more in range(0, size - 8 if same else 0, 8):
                    spelled = places[slot.chunk] + more
                    same &= load_word(spellings, spelled) == load_word(text, start + more)
                if same:
                    chunks[np.uint64(count)] = slot.chunk
                    count += 1
                    break
                number = (number + np.uint64(1)) & mask
            chunks[np.uint64(count)] = END
            count += text[np.uint64(start + size)] == _CLOSE
        place = gaps[found] + 1
    return chunks[:count], place, known


@inlined
def _hash(key: np.uint64) -> np.uint64:
    key = (key ^ key >> np.uint64(32)) * np.uint64(0xBF58476D1CE4E5B9)
    return key ^ key >> np.uint64(32)


@kernel
def _words_of(chunks: Ids, table: Ragged, only_word: Ids, is_open: bool) -> Ids:
    """END closes only a document that has words. `is_open` says whether the last one has."""
    (runs, words), size = table, len(chunks)
    for chunk in chunks:
        if chunk != END and only_word[np.uint32(chunk)] < 0:
            size += runs[chunk + 1] - runs[chunk]
    ids, size = np.empty(size, np.int32), 0
    for chunk in chunks:
        word = END if chunk == END else only_word[np.uint32(chunk)]
        if word >= 0 or chunk == END:
            ids[np.uint64(size)] = word
            size += is_open or word >= 0
            is_open = word >= 0
            continue
        for place in range(runs[chunk], runs[chunk + 1]):
            ids[np.uint64(size)] = words[np.uint64(place)]
            size, is_open = size + 1, True
    return ids[:size]
