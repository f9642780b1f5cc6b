"""From what a user types, a word or a sum of words, to rows of the matrix."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cached_property

from firth.errors import FirthError
from firth.text import Tokenizer, nearest_spellings

PHRASE_JOINER = "_"
_SIGNS = {"+": 1, "-": -1, "−": -1}

Terms = list[tuple[int, int]]
"""Rows, each with its sign."""


class WordIndex:
    """Finds a word as it is written, then as the tokeniser would write it, then in any case."""

    def __init__(self, words: Sequence[str], tokenizer: Tokenizer | None) -> None:
        self.words = words
        self.exact = {word: row for row, word in enumerate(words)}
        self._tokenizer = tokenizer
        if len(self.exact) < len(words):
            repeated = next(word for row, word in enumerate(words) if self.exact[word] != row)
            raise FirthError(f"The word {repeated!r} has two vectors. Keep one of them.")

    @cached_property
    def _caseless(self) -> dict[str, int]:
        """The earliest, and so the commonest, spelling stands for all its cases."""
        return {_folded(self.words[row]): row for row in reversed(range(len(self.words)))}

    def token_row(self, token: str) -> int:
        """The row of a token in any letter case, or -1."""
        row = self.exact.get(token)
        return self._caseless.get(_folded(token), -1) if row is None else row

    def find(self, word: str) -> int:
        """The row of a typed word or phrase, or -1."""
        if not isinstance(word, str):
            raise FirthError(f"A word must be a string, not {word!r}.")
        row = self.token_row(word)
        if row < 0:
            row = self.token_row(PHRASE_JOINER.join(word.split()))
        if row < 0 and self._tokenizer is not None:
            # Only where nothing is cut off: an unknown "c++" must not become "c".
            spans = self._tokenizer.spans(word)
            if len(spans) == 1 and (spans[0].start, spans[0].end) == (0, len(word)):
                row = self.exact.get(spans[0].word, -1)
        return row

    def row(self, word: str) -> int:
        row = self.find(word)
        if row < 0:
            near = nearest_spellings(word.lower(), self.words)
            advice = (
                f"Nearest spellings: {', '.join(near)}."
                if near
                else "It was missing from the corpus, or rarer than --min-count."
            )
            raise FirthError(f"{word!r} has no vector. {advice}")
        return row

    def terms(self, query: str | Sequence[str]) -> Terms:
        """Read a word, a sum such as "king - man + woman", or a list of words to add."""
        if not isinstance(query, str):
            terms = [(self.row(word), 1) for word in query]
        elif (row := self.find(query)) >= 0:
            terms = [(row, 1)]
        else:
            terms = self._sum(query)
        if not terms:
            raise FirthError(f"The query {query!r} holds no word. Give a word or a sum of words.")
        return terms

    def _sum(self, query: str) -> Terms:
        terms: Terms = []
        sign = 1
        parts = re.split(r"(?<!\S)([-+−])(?!\S)", query)
        if any(part.strip() for part in parts[:-1:2]) and not parts[-1].strip():
            raise FirthError(f"The query {query!r} ends in a sign. Put a word after it.")
        for part in parts:
            if part in _SIGNS:
                sign = _SIGNS[part]
                continue
            for typed in [part.strip()] if self.find(part) >= 0 else part.split():
                terms += [(row, sign * inner) for row, inner in self._unspaced_sum(typed)]
        return terms

    def _unspaced_sum(self, typed: str) -> Terms:
        """Read "king-man+woman" as a sum, but leave "x-ray" a word, even an unknown one."""
        if self.find(typed) >= 0 or not _is_sum(typed):
            return [(self.row(typed), 1)]
        parts = re.findall(r"([-+]?)([^-+]+)", typed)
        return [(self.row(word), _SIGNS.get(sign, 1)) for sign, word in parts]


def _is_sum(typed: str) -> bool:
    signed = "+" in typed or typed.startswith("-")
    return signed and not re.search(r"[-+]([-+]|$)", typed)


def _folded(word: str) -> str:
    return unicodedata.normalize("NFC", word.casefold())
