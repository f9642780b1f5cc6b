"""Find a typed word or phrase among tokens, and the matches that are near those of another."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firth.errors import FirthError, check_string, warn
from firth.text.lookup import PHRASE_JOINER
from firth.text.rules import MAY_BE_RESPELLED, is_unspaced
from firth.text.tokenizer import Span, Tokenizer
from firth.text.tokens import Tokens

Matches = NDArray[np.int64]
"""A row for each match, in order: the places of its first and last token in `Tokens.ids`."""


@dataclass(frozen=True)
class Query:
    """The runs of words that a typed word or phrase stands for."""

    forms: list[list[str]]

    @classmethod
    def of(cls, name: str, typed: str, tokenizer: Tokenizer) -> "Query":
        """`black_hole`, as counts write a phrase, finds "black hole" too."""
        words = tokenizer.words(check_string(name, typed))
        if not words:
            raise FirthError(
                f"{typed!r} holds no word to look for: the tokeniser leaves out punctuation, "
                "markup and stop words. --tokenizer whitespace keeps signs."
            )
        if re.search(r"[*%?]", typed) and not re.search(r"[*%?]", "".join(words)):
            warn(
                f"{typed!r} is looked for as {' '.join(words)!r}. There are no wildcards or signs."
            )
        spaced = tokenizer.words(typed.replace(PHRASE_JOINER, " "))
        return cls([words, spaced] if len(spaced) > len(words) else [words])

    def may_be_in(self, texts: pl.Series) -> pl.Series:
        """A quick test, true of every text without markup that has a match."""
        possible = pl.repeat(True, len(texts), eager=True)
        for letters in self._letters:
            possible &= texts.str.contains(f"(?i){letters}")
        return possible | texts.str.contains(MAY_BE_RESPELLED)

    def thinned(self, texts: pl.Series) -> pl.Series:
        """Shorter texts with as many matches: for one word, only the chunks that may hold it."""
        [word, *others] = (word for form in self.forms for word in form)
        if others or _is_half(word) or not self._letters:
            return texts
        chunks = texts.str.extract_all(rf"\S*(?i:{self._letters[0]})\S*").list.join(" ")
        return texts.zip_with(texts.str.contains(MAY_BE_RESPELLED), chunks)

    @property
    def _letters(self) -> list[str]:
        """The runs of letters and digits that every match has."""
        return re.findall(r"[^\W_]+", " ".join(self.forms[0]))

    def find(self, tokens: Tokens) -> Matches:
        found = np.concatenate([_matches(form, tokens) for form in self.forms])
        return found[np.argsort(found[:, 0], kind="stable")]

    def extent(self, first: Span, last: Span) -> tuple[int, int]:
        """Where a match lies in its text, less the half of a pair that was not asked for."""
        opening, closing = self.forms[0][0], self.forms[0][-1]
        if first == last and _is_half(opening):
            start = first.start if first.word.startswith(opening) else first.end - 1
            return start, start + 1
        start = first.end - 1 if _is_half(opening) else first.start
        return start, last.start + 1 if _is_half(closing) else last.end


def with_nearest(
    own: Matches, others: Matches, tokens: Tokens, counted: NDArray[np.bool_], window: int
) -> Matches:
    """Those of `own` with one of `others` within `window` places, each beside the nearest such.

    Only the tokens that are `counted` take up a place between two matches.
    """
    if not (len(own) and len(others)):
        return np.zeros((0, 4), np.int64)
    by_end = others[np.argsort(others[:, 1], kind="stable")]
    before = by_end.take(by_end[:, 1].searchsorted(own[:, 0]) - 1, 0, mode="clip")
    after = others.take(others[:, 0].searchsorted(own[:, 1], "right"), 0, mode="clip")
    so_far = np.cumsum(counted)

    def distance(left: Matches, right: Matches) -> NDArray[np.int64]:
        last, first = left[:, 1], right[:, 0]
        together = (last < first) & (documents_of(tokens, last) == documents_of(tokens, first))
        return np.where(together, so_far[first - 1] - so_far[last] + 1, window + 1)

    back, ahead = distance(before, own), distance(own, after)
    nearest = np.where((back < ahead)[:, None], before, after)
    found: Matches = np.hstack([own, nearest])[np.minimum(back, ahead) <= window]
    return found


def _matches(form: list[str], tokens: Tokens) -> Matches:
    def fitting(test: Callable[[str], bool]) -> NDArray[np.bool_]:
        return np.fromiter(map(test, tokens.words), np.bool_, len(tokens.words))[tokens.ids]

    opening, closing = form[0], form[-1]
    tests: list[Callable[[str], bool]] = [word.__eq__ for word in form]
    if _is_half(opening):
        tests[0] = lambda word: word.endswith(opening)
    if _is_half(closing):
        tests[-1] = lambda word: word.startswith(closing)
    fits = fitting(tests[0])
    if len(form) == 1 and _is_half(opening):
        # A character opens a pair, unless it is the last of its run.
        goes_on = np.append(fits[1:], False)
        goes_on[tokens.offsets[tokens.offsets > 0] - 1] = False
        fits |= fitting(lambda word: word.endswith(opening)) & ~goes_on
    firsts = np.flatnonzero(fits)
    firsts = firsts[firsts + len(form) <= tokens.offsets[documents_of(tokens, firsts) + 1]]
    for place, test in enumerate(tests[1:], 1):
        firsts = firsts[fitting(test)[firsts + place]]
    return np.column_stack([firsts, firsts + len(form) - 1])


def _is_half(word: str) -> bool:
    """A lone character of a script that is read in pairs."""
    return len(word) == 1 and is_unspaced(word)


def documents_of(tokens: Tokens, places: NDArray[np.int64]) -> NDArray[np.int64]:
    return tokens.offsets.searchsorted(places, "right") - 1
