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

from firth.arrays.ragged import Ragged, starts_of
from firth.runtime.compiling.decorators import constant, helper, inlined, kernel
from firth.text.rules import fold, is_unspaced
from firth.text.tokens import Tokens, code_points

Array = NDArray[Any]

_SPACE, _BACKSLASH, _HASH, _PLUS, _UNDERSCORE = map(ord, " \\#+_")
_ONE = np.uint64(1)  # unsigned places spare a test for negative ones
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
    if simple and not is_unspaced(sign) and not _NEEDS_CONTEXT(sign):
        return found, ord(small)
    return _UNKNOWN, 0


@constant
def _characters() -> Array:
    """Each character's class and small form. The last entry stands for all later ones."""
    described = [_described(chr(code)) for code in range(_CLASSIFIED)]
    return np.array([*described, (_UNKNOWN, 0)], np.uint16)


def scan(texts: Sequence[str]) -> tuple[Tokens, NDArray[np.intp]]:
    """The words of texts without markup, and which texts were left empty, for the twin."""
    starts = starts_of([len(text) + 1 for text in texts])
    letters, ids, offsets, left = _scan(Ragged(starts, code_points(" ".join([*texts, ""]))))
    words = letters.tobytes().decode("utf-32-le").split(" ")[:-1]
    return Tokens(words, ids, offsets), np.flatnonzero(left)


@kernel
def _scan(texts: Ragged) -> tuple[Array, Array, Array, Array]:
    """Each text ends in a space, so looking ahead is safe."""
    size, count = len(texts.values), len(texts.starts) - 1
    small, classes = np.empty(size, np.uint16), np.empty(size, np.uint8)
    spans, offsets = np.empty((size, 2), np.uint32), np.zeros(count + 1, np.int64)
    left, characters = np.zeros(count, np.bool_), _characters()
    for text in range(count):
        start, stop = np.uint64(texts.starts[text]), np.uint64(texts.starts[text + 1])
        signs = texts.values[start:stop]
        left[text] = _classify(signs, characters, small[start:stop], classes[start:stop])
        found = 0 if left[text] else _split(small, classes, start, stop, spans[offsets[text] :])
        offsets[text + 1] = offsets[text] + found
    found, room = offsets[-1], 16
    while room < 2 * found:
        room *= 2
    letters, ids = np.empty(size + found, np.uint32), np.empty(found, np.int32)
    slots, firsts = np.zeros(room, np.uint32), np.zeros(found + 1, np.uint32)
    return letters[: _number(small, spans, slots, firsts, letters, ids)], ids, offsets, left


@helper
def _classify(signs: Array, characters: Array, small: Array, classes: Array) -> bool:
    """Says whether a character is unknown."""
    unknown = False
    for at in range(len(signs)):
        sign = min(signs[at], np.uint32(_CLASSIFIED))
        small[at], classes[at] = characters[sign, 1], characters[sign, 0]
        unknown |= characters[sign, 0] == _UNKNOWN
    return unknown


@helper
def _split(text: Array, classes: Array, at: Any, stop: Any, spans: Array) -> int:
    found = 0
    while at < stop:
        end = _word_end(text, classes, at)
        spans[found, 0], spans[found, 1] = at, end
        found += end > at
        at = max(end, at + _ONE)
    return found


@inlined
def _word_end(text: Array, classes: Array, start: Any) -> Any:
    """The end of the word that starts here, or `start` if none does. See `rules._tokens`."""
    at = start + _ONE
    if classes[start] == _ASCII_LETTER and text[at] == _HASH:
        at += _ONE
    elif classes[start] >= _IN_WORD:
        while classes[at] >= _IN_WORD or (
            text[at] == _UNDERSCORE and classes[at + _ONE] >= _IN_WORD
        ):
            at += _ONE
        if text[at] == _PLUS and text[at + _ONE] == _PLUS:
            at += _ONE + _ONE
    elif text[start] == _BACKSLASH and classes[at] == _ASCII_LETTER:
        while classes[at] == _ASCII_LETTER:
            at += _ONE
    elif classes[start] != _SYMBOL:
        at = start
    return at


@helper
def _number(
    text: Array, spans: Array, slots: Array, firsts: Array, letters: Array, ids: Array
) -> Any:
    """Put the distinct words into `letters`, each closed by a space, and say where they end.

    `ids` gets each span's place among them. `slots` is a hash table of those places, plus one.
    """
    distinct, mask = 0, np.uint64(len(slots) - 1)
    for place in range(len(ids)):
        word = text[spans[place, 0] : spans[place, 1]]
        hashed: Any = np.uint64(0)
        for sign in word:
            hashed = (hashed + np.uint64(sign)) * np.uint64(0x9E3779B97F4A7C15)
        slot = (hashed >> np.uint64(32)) & mask
        while slots[slot] and not _starts_with(letters[firsts[slots[slot] - 1] :], word):
            slot = (slot + _ONE) & mask
        if not slots[slot]:
            copy = letters[firsts[distinct] :]
            for at in range(len(word)):
                copy[at] = word[at]
            copy[len(word)] = _SPACE
            distinct += 1
            slots[slot], firsts[distinct] = distinct, firsts[distinct - 1] + len(word) + 1
        ids[place] = slots[slot] - 1
    return firsts[distinct]


@inlined
def _starts_with(letters: Array, word: Array) -> bool:
    at = 0
    while at < len(word) and letters[at] == word[at]:
        at += 1
    return at == len(word) and letters[at] == _SPACE
