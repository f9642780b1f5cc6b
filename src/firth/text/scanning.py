"""The tokeniser as a kernel, for callers that can't afford a Python object for each word.

The kernel knows the characters that can be judged one at a time: most letters, digits and signs.
A text with any other is split by `Tokenizer`, and its words reach the kernel behind a mark.
"""

import re
from collections.abc import Callable, Iterable
from unicodedata import category

import numpy as np
from numpy.typing import NDArray

from firth.simd import inlined, kernel
from firth.text import markup
from firth.text.rules import fold, pieces
from firth.text.tokenizer import Tokenizer

Characters = NDArray[np.uint32]

_MARK, _SPACE, _BACKSLASH, _HASH, _PLUS, _UNDERSCORE = map(ord, "\x80 \\#+_")
_HARD, _BREAK, _SYMBOL, _IN_WORD, _ASCII_LETTER = range(5)
_CLASS_OF_CATEGORY = {"Z": _BREAK, "P": _BREAK, "S": _SYMBOL, "L": _IN_WORD, "N": _IN_WORD}
# A capital sigma has two small forms, and Korean letters combine into syllables.
_NEEDS_CONTEXT = re.compile("[Σ\u1100-\u11ff]").match
_CLASSIFIED = 0x3000  # the alphabets and signs, up to the ideographs
_KNOWN_RULES = Tokenizer(symbols=True)


def _class_of(sign: str) -> int:
    found, small = _CLASS_OF_CATEGORY.get(category(sign)[0], _HARD), sign.lower()
    if sign.isascii():
        return _ASCII_LETTER if sign.isalpha() else found or _BREAK
    simple = len(small) == 1 and _MARK < ord(small) < _CLASSIFIED and fold(sign) == small
    return found if simple and len(pieces(3 * sign)) == 1 and not _NEEDS_CONTEXT(sign) else _HARD


# The last entry stands for all later characters.
_CLASSES = np.array([*(_class_of(chr(code)) for code in range(_CLASSIFIED)), _HARD], np.uint8)


def preparer(tokenizer: Tokenizer) -> Callable[[str], str]:
    """Makes text in which `scan` finds the tokeniser's words. It ends in a space, for joining."""

    def marked(text: str) -> str:
        return "".join(f"{chr(_MARK)}{word} " for word in tokenizer.words(text)) + " "

    def folded(text: str) -> str:
        plain = markup.without_html(text)
        if plain.isascii() or _CLASSES.take(characters_of([plain]), mode="clip").all():
            return plain.lower() + " "
        return marked(text)

    return folded if tokenizer == _KNOWN_RULES else marked


def characters_of(texts: Iterable[str]) -> Characters:
    return np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), np.uint32)


@inlined
def _run_end(text: Characters, at: int, least: int) -> int:
    while _CLASSES[text[at]] >= least:
        at += 1
    return at


@kernel
def scan(text: Characters, at: int, stop: int, spans: NDArray[np.int64], count: int) -> int:
    """Add the start and end of each word in `text[at:stop]` after the first `count` of `spans`."""
    while at < stop:
        start, sign = at, text[at]
        at += 1
        if sign == _MARK:
            start = at
            while text[at] != _SPACE:
                at += 1
        elif sign == _BACKSLASH and _CLASSES[text[at]] == _ASCII_LETTER:
            at = _run_end(text, at, _ASCII_LETTER)
        elif _CLASSES[sign] == _ASCII_LETTER and text[at] == _HASH:
            at += 1
        elif _CLASSES[sign] >= _IN_WORD:
            while _CLASSES[text[at]] >= _IN_WORD or (
                text[at] == _UNDERSCORE and _CLASSES[text[at + 1]] >= _IN_WORD
            ):
                at += 1
            if text[at] == _PLUS and text[at + 1] == _PLUS:
                at += 2
        elif _CLASSES[sign] != _SYMBOL:
            continue
        spans[count, 0], spans[count, 1] = start, at
        count += 1
    return count
