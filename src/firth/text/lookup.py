"""Find the word that a user typed among the words of a model."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

from firth.errors import FirthError
from firth.text.rules import APOSTROPHES, HYPHENS
from firth.text.tokenizer import Tokenizer, unfiltered
from firth.text.vocabulary import nearest_spellings

PHRASE_JOINER = "_"
# "black + hole" is a sum of two words, though it has the tokens of the phrase black_hole.
_SIGN = re.compile(r"[+−]|\s-")
_KEEPING_FLAGS = {"--keep-hyphens": HYPHENS, "--keep-apostrophes": APOSTROPHES}
_MOST_PARTS = 8  # that an error lists


class WordIndex:
    """Finds a word as it is written, then as the tokeniser would write it, then in any case."""

    def __init__(self, words: Sequence[str], tokenizer: Tokenizer | None, missing: str) -> None:
        """`missing` is what an error says of an unknown word, such as "has no vector"."""
        self.words, self._tokenizer, self._missing = words, tokenizer, missing
        self.exact = {word: row for row, word in enumerate(words)}

    def token_row(self, token: str) -> int:
        """The row of a token in any letter case, or -1."""
        row = self.exact.get(token)
        if row is None:
            row = self._caseless.get(_folded(token))
        if row is None and "I" in token:  # the capital of Turkish ı too
            row = self._caseless.get(_folded(token.replace("İ", "i").replace("I", "ı")))
        return -1 if row is None else row

    def find(self, typed: str) -> int:
        """The row of a typed word or phrase, or -1."""
        if not isinstance(typed, str):
            raise FirthError(f"A word must be a string, not {typed!r}.")
        row = self.token_row(typed if typed in self.exact else self._tokenised(typed))
        return row if row >= 0 else self.token_row(PHRASE_JOINER.join(typed.split()))

    def row(self, typed: str) -> int:
        """As `find`, but an unknown word is an error that lists the nearest spellings."""
        if (row := self.find(typed)) < 0:
            raise self.refusal(typed)
        return row

    def parts(self, typed: str) -> list[str]:
        """The words that the model's tokeniser makes of `typed`, whether the model has them or not.

        There are none if the tokeniser is unknown, or if `typed` is a sum, such as "a - b".

        >>> WordIndex(["ray", "x"], Tokenizer(), "is unknown").parts("X-ray")
        ['x', 'ray']
        """
        return self._tokenizer.words(typed) if self._tokenizer and not _is_sum(typed) else []

    def refusal(self, typed: str) -> FirthError:
        near = ", ".join(nearest_spellings(typed.lower(), self.words))
        advice = f"{self.tokenizer_advice(typed)} {near and f'Nearest spellings: {near}.'}".strip()
        rare = "It was missing from the corpus, or rarer than --min-count."
        return FirthError(f"{typed!r} {self._missing}. {advice or rare}")

    def tokenizer_advice(self, typed: str) -> str:
        """What the tokeniser does to `typed`, if that is why it is no word of the model."""
        if self._tokenizer is None or _is_sum(typed):
            return ""
        tokenizer, bare = unfiltered(self._tokenizer), typed.strip()
        spans = tokenizer.spans(bare)
        if len(spans) < 2:
            left_out = spans and not self.parts(typed)
            return "The tokeniser leaves it out, as it does stop words." if left_out else ""
        gaps = {bare[one.end : other.start] for one, other in pairwise(spans)}
        flags = [flag for flag, signs in _KEEPING_FLAGS.items() if gaps & set(signs)]
        words = ", ".join(repr(span.word) for span in spans[:_MOST_PARTS])
        advice = f"The tokeniser splits it into {words}{' and more' * (len(spans) > _MOST_PARTS)}."
        if flags and gaps <= set(HYPHENS + APOSTROPHES):
            advice += f" To keep it whole, start again from the text with {' '.join(flags)}."
        return advice

    def spelling(self, typed: str) -> str:
        """The word as the model writes it."""
        return self.words[self.row(typed)]

    def _tokenised(self, typed: str) -> str:
        """Only where that is known, and nothing is cut off: "c++" must not become "c"."""
        bare = typed.strip()
        spans = self._tokenizer.spans(bare) if self._tokenizer and not _SIGN.search(bare) else []
        whole = spans and (spans[0].start, spans[-1].end) == (0, len(bare))
        word = PHRASE_JOINER.join(span.word for span in spans)
        cased = self._tokenizer and self._tokenizer.keep_case
        return word if whole and (word in self.exact or cased) else typed

    @cached_property
    def _caseless(self) -> dict[str, int]:
        """The earliest, and so the commonest, spelling stands for all its cases."""
        return {_folded(self.words[row]): row for row in reversed(range(len(self.words)))}


def _is_sum(typed: str) -> bool:
    return bool(_SIGN.search(typed.strip().replace("++", "")))


def _folded(word: str) -> str:
    return unicodedata.normalize("NFC", word.casefold())
