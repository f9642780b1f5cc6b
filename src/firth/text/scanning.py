"""The tagger's default word rules as a kernel. `Tokenizer.words` is its plain twin.

The kernel knows the characters that can be judged one at a time: most letters, digits and signs.
It leaves a text with any other to the twin.
"""

import re
from collections.abc import Sequence
from typing import Any
from unicodedata import category

import numpy as np
from numpy.typing import NDArray

from firth.ragged import Ragged, starts_of
from firth.simd import inlined, kernel
from firth.text.rules import fold, pieces
from firth.text.tokens import Tokens, code_points

Array = NDArray[Any]

_SPACE, _BACKSLASH, _HASH, _PLUS, _UNDERSCORE = map(ord, " \\#+_")
_UNKNOWN, _BREAK, _SYMBOL, _IN_WORD, _ASCII_LETTER = range(5)
_CLASS_OF_CATEGORY = {"Z": _BREAK, "P": _BREAK, "S": _SYMBOL, "L": _IN_WORD, "N": _IN_WORD}
# A capital sigma has two small forms, and Korean letters combine into syllables.
_NEEDS_CONTEXT = re.compile("[Σ\u1100-\u11ff]").match
_CLASSIFIED = 0x3000  # the alphabets and signs, up to the ideographs


def _described(sign: str) -> tuple[int, int]:
    """A character's class, and its small form."""
    found, small = _CLASS_OF_CATEGORY.get(category(sign)[0], _UNKNOWN), sign.lower()
    if sign.isascii():
        return _ASCII_LETTER if sign.isalpha() else found or _BREAK, ord(small)
    simple = len(small) == 1 and not small.isascii() and fold(sign) == small
    if simple and len(pieces(3 * sign)) == 1 and not _NEEDS_CONTEXT(sign):
        return found, ord(small)
    return _UNKNOWN, 0


# The last entry stands for all later characters.
_CLASSES, _SMALL = np.array(
    [*(_described(chr(code)) for code in range(_CLASSIFIED)), (_UNKNOWN, 0)], np.uint16
).T.copy()


def scan(texts: Sequence[str]) -> tuple[Tokens, NDArray[np.intp]]:
    """The words of texts without markup, and which texts were left empty, for the twin."""
    starts = starts_of([len(text) + 1 for text in texts])
    letters, ids, offsets, left = _scan(Ragged(starts, code_points(" ".join([*texts, " "]))))
    words = letters.tobytes().decode("utf-32-le").split(" ")[:-1]
    return Tokens(words, ids, offsets), np.flatnonzero(left)


@kernel
def _scan(texts: Ragged) -> tuple[Array, Array, Array, Array]:
    """Each text ends in a space, and one more follows the last, so looking ahead is safe."""
    size, count = len(texts.values), len(texts.starts) - 1
    small, classes = np.empty(size, np.uint16), np.empty(size, np.uint8)
    spans, found = np.empty((size, 2), np.int32), 0
    offsets, left = np.zeros(count + 1, np.int64), np.zeros(count, np.bool_)
    for text in range(count):
        at, stop, unknown = texts.starts[text], texts.starts[text + 1], False
        for place in range(np.uint64(at), np.uint64(stop)):
            sign = min(texts.values[place], np.uint32(_CLASSIFIED))
            small[place], classes[place] = _SMALL[sign], _CLASSES[sign]
            unknown |= _CLASSES[sign] == _UNKNOWN
        while at < stop and not unknown:
            end = _word_end(small, classes, at)
            spans[found, 0], spans[found, 1] = at, end
            found += end > at
            at = max(end, at + 1)
        offsets[text + 1], left[text] = found, unknown
    letters, ids = _numbered(small, spans[:found])
    return letters, ids, offsets, left


@inlined
def _word_end(text: Array, classes: Array, start: int) -> int:
    """The end of the word that starts here, or `start` if none does. See `rules._tokens`."""
    at = start + 1
    if classes[start] == _ASCII_LETTER and text[at] == _HASH:
        at += 1
    elif classes[start] >= _IN_WORD:
        while classes[at] >= _IN_WORD or (text[at] == _UNDERSCORE and classes[at + 1] >= _IN_WORD):
            at += 1
        if text[at] == _PLUS and text[at + 1] == _PLUS:
            at += 2
    elif text[start] == _BACKSLASH and classes[at] == _ASCII_LETTER:
        while classes[at] == _ASCII_LETTER:
            at += 1
    elif classes[start] != _SYMBOL:
        at = start
    return at


@inlined
def _numbered(text: Array, spans: Array) -> tuple[Array, Array]:
    """The distinct words, each closed by a space, and each span's place among them."""
    bits = 4
    while 1 << bits < 2 * len(spans):
        bits += 1
    slots, ids = np.zeros(1 << bits, np.int32), np.empty(len(spans), np.int32)
    letters, firsts = np.empty(2 * len(text), np.uint32), np.zeros(len(spans) + 1, np.int32)
    distinct = 0
    for place in range(len(spans)):
        word = text[spans[place, 0] : spans[place, 1]]
        hashed: Any = np.uint64(0)
        for sign in word:
            hashed = (hashed + np.uint64(sign)) * np.uint64(0x9E3779B97F4A7C15)
        slot = np.int64(hashed >> np.uint64(64 - bits))
        while slots[slot] and not _starts_with(letters, firsts[slots[slot] - 1], word):
            slot = (slot + 1) & (len(slots) - 1)
        if not slots[slot]:
            first = firsts[distinct]
            for at in range(len(word)):
                letters[first + at] = word[at]
            letters[first + len(word)] = _SPACE
            distinct += 1
            slots[slot], firsts[distinct] = distinct, first + len(word) + 1
        ids[place] = slots[slot] - 1
    return letters[: firsts[distinct]], ids


@inlined
def _starts_with(letters: Array, first: int, word: Array) -> bool:
    at = 0
    while at < len(word) and letters[first + at] == word[at]:
        at += 1
    return at == len(word) and letters[first + at] == _SPACE
