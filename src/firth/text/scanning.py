"""The tagger's default word rules as a kernel. `Tokenizer.words` is its plain twin.

The kernel knows the characters that can be judged one at a time: most letters, digits and signs.
It leaves any other to the twin, with all that lies between the spaces around it.
"""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple
from unicodedata import category

import numpy as np
from numpy.typing import NDArray

from firth.arrays.ragged import Integers, Ragged, starts_of
from firth.runtime.compiling.decorators import constant, helper, inlined, kernel, subroutine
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
_LEAST_STRETCH = 32  # known characters between unknown ones; fewer go to the twin with those
# A word of up to seven characters, each below 256, is its own key. Others have the first bit set.
_BYTE, _SEVEN, _LONG = np.uint64(8), np.uint64(7), np.uint64(1 << 63)
_MIXER = np.uint64(0x9E3779B97F4A7C15)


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


class Left(NamedTuple):
    """The stretches that the kernel left to the twin."""

    stretches: list[str]
    texts: Integers
    places: Integers
    """Where their words belong among the `ids`."""


class _Words(NamedTuple):
    """The distinct words so far."""

    letters: Array
    """Each word is closed by a space."""
    firsts: Array
    keys: Array
    slots: Array
    """A hash table of the words' numbers, plus one."""


def scan(texts: Sequence[str]) -> tuple[Tokens, Left]:
    """The words of texts without markup."""
    starts, joined = starts_of([len(text) + 1 for text in texts]), " ".join([*texts, ""])
    letters, ids, offsets, left = _scan(Ragged(starts, code_points(joined)))
    words = letters.tobytes().decode("utf-32-le").split(" ")[:-1]
    stretches = [joined[start:stop] for start, stop in left[:, :2].tolist()]
    return Tokens(words, ids, offsets), Left(stretches, left[:, 2], left[:, 3])


@kernel
def _scan(texts: Ragged) -> tuple[Array, Array, Array, Array]:
    """Each text ends in a space, so looking ahead is safe. Little of each array is ever touched."""
    signs, count, size = texts.values, len(texts.starts) - 1, len(texts.values)
    ids, offsets = np.empty(size, np.int32), np.zeros(count + 1, np.int64)
    left = np.empty((size // _LEAST_STRETCH + count, 4), np.int64)
    letters, firsts = np.empty(2 * size, np.uint32), np.empty(size + 1, np.uint32)
    keys, slots = np.empty(size, np.uint64), np.zeros(1, np.uint32)
    firsts[0] = found = stretches = 0
    distinct: Any = np.int64(0)  # for a plain 0, `_split` would be compiled a second time
    characters = _characters()
    for text in range(count):
        at, stop = texts.starts[text], texts.starts[text + 1]
        if 3 * distinct + stop - at >= len(slots):
            slots = _larger_table(keys[:distinct], 3 * distinct + stop - at)
        words = _Words(letters, firsts, keys, slots)
        while at < stop:
            known, unknown = _stretches(signs[at:stop], characters)
            more, distinct = _split(signs[at:], known, characters, words, distinct, ids[found:])
            found += more
            if unknown > known:
                left[stretches, 0], left[stretches, 1] = at + known, at + unknown
                left[stretches, 2], left[stretches, 3] = text, found
                stretches += 1
            at += unknown
        offsets[text + 1] = found
    return letters[: firsts[distinct]], ids[:found], offsets, left[:stretches]


@subroutine
def _larger_table(keys: Array, least: int) -> Array:
    room = 16
    while room <= least:
        room *= 2
    slots = np.zeros(room, np.uint32)
    for word in range(len(keys)):
        slot = _slot(keys[word], slots)
        while slots[slot]:
            slot = (slot + _ONE) & np.uint64(room - 1)
        slots[slot] = word + 1
    return slots


@inlined
def _slot(key: Any, slots: Array) -> Any:
    return ((key ^ (key >> np.uint64(29))) * _MIXER >> np.uint64(32)) & np.uint64(len(slots) - 1)


@inlined
def _class(sign: Any, characters: Array) -> Any:
    return characters[min(sign, np.uint32(_CLASSIFIED)), 0]


@helper
def _stretches(text: Array, characters: Array) -> tuple[int, int]:
    """Where the known characters end, and then the unknown ones. Both are at a space."""
    bits: Any = np.uint32(0)
    for at in range(min(len(text), 4096)):
        bits |= text[at]
    known = min(len(text), 4096) if bits < 128 else 0
    while known < len(text) and _class(text[known], characters) != _UNKNOWN:
        known += 1
    if known == len(text):
        return known, known
    at = last = known
    while known and text[known - 1] != _SPACE:
        known -= 1
    while at < len(text) - 1 and (text[at] != _SPACE or at <= last + _LEAST_STRETCH):
        last, at = at if _class(text[at], characters) == _UNKNOWN else last, at + 1
    return known, at + 1


@helper
def _split(
    text: Array, size: int, characters: Array, words: _Words, distinct: int, ids: Array
) -> tuple[int, int]:
    """Number the words of the first `size` characters. Returns how many, and the distinct ones."""
    at: Any = np.uint64(0)
    found, (letters, firsts, keys, slots) = 0, words
    while at < np.uint64(size):
        if characters[text[at], 0] == _BREAK and text[at] != _BACKSLASH:
            at += _ONE
            continue
        end, key = _word(text, characters, at)
        if end == at:
            at += _ONE
            continue
        slot = _slot(key, slots)
        while slots[slot]:
            word = np.uint64(slots[slot]) - _ONE
            if keys[word] == key and (
                key < _LONG or _is_spelt(letters[firsts[word] :], text[at:end], characters)
            ):
                break
            slot = (slot + _ONE) & np.uint64(len(slots) - 1)
        if not slots[slot]:
            copy = letters[firsts[distinct] :]
            for place in range(end - at):
                copy[place] = characters[text[at + place], 1]
            copy[end - at], keys[distinct] = _SPACE, key
            distinct += 1
            slots[slot], firsts[distinct] = distinct, firsts[distinct - 1] + (end - at + _ONE)
        # What follows a word is mostly a space.
        ids[found], at = slots[slot] - 1, end + np.uint64(text[end] == _SPACE)
        found += 1
    return found, distinct


@inlined
def _word(text: Array, characters: Array, start: Any) -> tuple[Any, Any]:
    """The end of the word that starts here, or `start` if none does, and its key.

    See `rules._tokens`.
    """
    first, at = characters[text[start], 0], start + _ONE
    key = bits = np.uint64(characters[text[start], 1])
    if first == _ASCII_LETTER and text[at] == _HASH:
        key, at = _with(key, _HASH), at + _ONE
    elif first >= _IN_WORD:
        while characters[text[at], 0] >= _IN_WORD or (
            text[at] == _UNDERSCORE and characters[text[at + _ONE], 0] >= _IN_WORD
        ):
            small = np.uint64(characters[text[at], 1])
            key, bits, at = _with(key, small), bits | small, at + _ONE
        if text[at] == _PLUS and text[at + _ONE] == _PLUS:
            key, at = _with(_with(key, _PLUS), _PLUS), at + _ONE + _ONE
    elif text[start] == _BACKSLASH and characters[text[at], 0] == _ASCII_LETTER:
        while characters[text[at], 0] == _ASCII_LETTER:
            key, at = _with(key, characters[text[at], 1]), at + _ONE
    elif first != _SYMBOL:
        at = start
    return at, key | _LONG * np.uint64((at - start > _SEVEN) | (bits >> _BYTE > 0))


@inlined
def _with(key: Any, sign: Any) -> Any:
    return (key << _BYTE | key >> np.uint64(56)) + np.uint64(sign)


@inlined
def _is_spelt(letters: Array, word: Array, characters: Array) -> bool:
    at = 0
    while at < len(word) and letters[at] == characters[word[at], 1]:
        at += 1
    return at == len(word) and letters[at] == _SPACE
