"""Text to word ids at the speed of a hash table.

The rules of the tokeniser run once for each distinct chunk, a run of bytes between spaces. After
that, a chunk costs one look-up in a kernel.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firth.counts.stream_kernels import END, Ids
from firth.lanes import inlined, kernel, prefetch
from firth.text import Lexicon, Tokenizer
from firth.text.tokenizer import encode_chunks, without_markup

Bytes = NDArray[np.uint8]

# UTF-8 never holds this byte.
_CLOSE = 0xFF
_SLOT = np.dtype([("key", np.uint64), ("size", np.uint32), ("chunk", np.int32)])
_MOST_CHUNKS, _MOST_BYTES = 2**20, 2**25
_BYTES_PER_CALL = 2**22
_WORD, _GAP = 0, 1
_KINDS = np.array([_GAP if byte in b" \t\n\v\f\r\xff" else _WORD for byte in range(256)], np.uint8)


def joined_text(batch: pl.DataFrame, tokenizer: Tokenizer) -> Bytes:
    """A batch without its markup, each document closed by a mark. A title runs on into its text."""
    titled = (batch["title"] != "").any()
    texts = batch["title"] + "\n\n" + batch["text"] if titled else batch["text"]
    lines = without_markup(tokenizer, texts).cast(pl.Binary).to_list()
    return np.frombuffer(bytes([_CLOSE]).join([*lines, b""]), np.uint8)


class Encoder:
    """Gives ids from `lexicon`, which grows. One thread at a time may use it."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self.lexicon, self._tokenizer = Lexicon(), tokenizer
        self._forget()

    def block(self, text: Bytes) -> Ids:
        """The ids of `joined_text`, with END after each document that has words."""
        ids = np.concatenate([np.array([END], np.int32), *self._parts(text)])
        closing = ids == END
        block: Ids = ids[1:][~(closing[1:] & closing[:-1])]
        return block

    def _forget(self) -> None:
        """Start an empty table, so that memory is bounded. The common chunks soon come back."""
        self._slots = np.zeros(2 * _MOST_CHUNKS, _SLOT)
        # Chunk c is spelled from `_places[c]` on, and its words are `_words[_runs[c] : ...]`.
        self._places, self._runs = np.zeros((2, _MOST_CHUNKS + 1), np.int64)
        self._spellings, self._words, self._known = np.empty(0, np.uint8), np.empty(0, np.int32), 0

    def _parts(self, text: Bytes) -> Iterator[Ids]:
        place = 0
        while place < len(text):
            if self._known == _MOST_CHUNKS or self._places[self._known] > _MOST_BYTES:
                self._forget()
            known, used = self._known, self._places[self._known]
            if len(self._spellings) < used + len(text):
                earlier, self._spellings = (
                    self._spellings,
                    np.empty(2 * (used + len(text)), np.uint8),
                )
                self._spellings[:used] = earlier[:used]
            table = self._slots, self._places, self._spellings
            chunks, place, self._known = _look_up(text, place, _BYTES_PER_CALL, *table, known)
            if self._known > known:
                new = self._spellings[used : self._places[self._known] - 1].tobytes().decode()
                tokens = encode_chunks(self._tokenizer, pl.Series(new.split(" ")))
                self._runs[known : self._known + 1] = len(self._words) + tokens.offsets
                self._words = np.append(self._words, self.lexicon.add(tokens.words)[tokens.ids])
            yield _words_of(chunks, self._runs, self._words)


@kernel
def _look_up(
    text: Bytes,
    place: int,
    amount: int,
    slots: NDArray[Any],
    places: NDArray[np.int64],
    spellings: Bytes,
    known: int,
) -> tuple[Ids, int, int]:
    """Number the chunks in about `amount` bytes, or until the table is full."""
    chunks, count = np.empty(min(amount, len(text)) + 2, np.int32), 0
    stop = min(place + amount, len(text))
    # Chunks wait in a short queue while their slots are fetched from memory.
    keys, spans = np.empty(64, np.uint64), np.empty((64, 3), np.int64)
    while place < stop and known < len(places) - 1:
        waiting, room = 0, min(len(keys), len(places) - 1 - known)
        while place < stop and waiting < room:
            start, key = place, np.uint64(0)
            # Up to eight bytes, the key is the chunk itself.
            while _KINDS[text[np.uint64(place)]] == _WORD:
                key = (key << np.uint64(8) | key >> np.uint64(56)) ^ text[np.uint64(place)]
                place += 1
                if place - start > 8:
                    key *= np.uint64(0x9E3779B97F4A7C15)
            if place > start:
                prefetch(slots, _first_slot(key, slots))
                keys[waiting], spans[waiting] = key, (start, place - start, count)
                waiting, count = waiting + 1, count + 1
            chunks[count] = END
            count += text[np.uint64(place)] == _CLOSE
            place += 1
        for turn in range(waiting):
            key, start, size = keys[turn], spans[turn, 0], spans[turn, 1]
            at = _first_slot(key, slots)
            while True:
                slot = slots[np.uint64(at)]
                if slot.size == 0:
                    slot.key, slot.size, slot.chunk = key, size, known
                    places[known + 1] = places[known] + size + 1
                    for offset in range(size):
                        spellings[places[known] + offset] = text[start + offset]
                    spellings[places[known] + size] = 32
                    known += 1
                    break
                alike = slot.key == key and slot.size == size
                if alike and (size <= 8 or _same(text, start, spellings, places[slot.chunk], size)):
                    break
                at = (at + 1) & (len(slots) - 1)
            chunks[spans[turn, 2]] = slot.chunk
    return chunks[:count], place, known


@inlined
def _first_slot(key: np.uint64, slots: NDArray[Any]) -> np.int64:
    spread = (key ^ key >> np.uint64(29)) * np.uint64(0xBF58476D1CE4E5B9)
    return np.int64((spread >> np.uint64(32)) * np.uint64(len(slots)) >> np.uint64(32))


@inlined
def _same(one: Bytes, start: int, other: Bytes, other_start: int, size: int) -> bool:
    offset = 0
    while (
        offset < size and one[np.uint64(start + offset)] == other[np.uint64(other_start + offset)]
    ):
        offset += 1
    return offset == size


@kernel
def _words_of(chunks: Ids, runs: NDArray[np.int64], words: Ids) -> Ids:
    size = 0
    for chunk in chunks:
        size += 1 if chunk == END else runs[chunk + 1] - runs[chunk]
    ids, size = np.full(size, END, np.int32), 0
    for chunk in chunks:
        if chunk == END:
            size += 1
            continue
        for word in range(runs[chunk], runs[chunk + 1]):
            ids[np.uint64(size)] = words[np.uint64(word)]
            size += 1
    return ids
