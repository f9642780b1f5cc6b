"""Find a typed word or phrase among tokens, and the matches that are near those of another."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firth.errors import FirthError, check_string, warn
from firth.text import wildcards
from firth.text.lookup import PHRASE_JOINER
from firth.text.rules import MAY_BE_RESPELLED, is_unspaced
from firth.text.tokenizer import Tokenizer
from firth.text.tokens import Tokens

Matches = NDArray[np.int64]
"""A row for each match, in order: the places of its first and last token in `Tokens.ids`."""


@dataclass(frozen=True)
class Query:
    """The runs of words that a typed word or phrase stands for. A word may hold wildcards."""

    forms: list[list[str]]

    @classmethod
    def of(cls, name: str, typed: str, tokenizer: Tokenizer) -> "Query":
        """`black_hole`, as counts write a phrase, finds "black hole" too."""
        words = wildcards.words_of(check_string(name, typed), tokenizer)
        if not words:
            raise FirthError(
                f"{typed!r} holds no word to look for: the tokeniser leaves out punctuation, "
                "markup and stop words. --tokenizer whitespace keeps signs."
            )
        shown = wildcards.as_typed(" ".join(words))
        if any(typed.count(sign) > shown.count(sign) for sign in "*%?"):
            warn(
                f"{typed!r} is looked for as {shown!r}. The wildcards are * for any letters, and ? "
                "for one letter, except at a word's end."
            )
        forms = [words]
        if PHRASE_JOINER in typed and not any(map(wildcards.are_in, words)):
            forms.append(tokenizer.words(typed.replace(PHRASE_JOINER, " ")))
        if len(typed.split()) == 1 and all(
            is_unspaced(w.strip(wildcards.SIGNS) or w) for w in words
        ):
            forms.append(["".join(words)])  # It may be split alone, and whole in a sentence.
        return cls([words, *(form for form in forms if form and len(form) != len(words))])

    def may_be_in(self, texts: pl.Series) -> pl.Series:
        """A quick test, true of every text without markup that has a match."""
        possible = pl.repeat(True, len(texts), eager=True)
        for letters in self._letters:
            possible &= texts.str.contains(f"(?i){letters}")
        return possible | texts.str.contains(MAY_BE_RESPELLED)

    def thinned(self, texts: pl.Series) -> pl.Series:
        """Shorter texts with as many matches: for one word, only the chunks that may hold it."""
        if sum(map(len, self.forms)) > 1 or not self._letters:
            return texts
        chunks = texts.str.extract_all(rf"\S*(?i:{self._letters[0]})\S*").list.join(" ")
        return texts.zip_with(texts.str.contains(MAY_BE_RESPELLED), chunks)

    @property
    def _letters(self) -> list[str]:
        """The runs of letters and digits that every match has."""
        return re.findall(r"[^\W_]+", wildcards.as_typed(" ".join(self.forms[0])))

    def find(self, tokens: Tokens) -> Matches:
        found = np.concatenate([_matches(form, tokens) for form in self.forms])
        return found[np.unique(found[:, 0], return_index=True)[1]]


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


def forms_of(matches: Matches, tokens: Tokens) -> Counter[str]:
    """How often each run of words matched."""
    forms, lengths = Counter[str](), matches[:, 1] - matches[:, 0] + 1
    for length in np.unique(lengths).tolist():
        runs = pl.DataFrame(
            tokens.ids[matches[lengths == length, :1] + np.arange(length)], orient="row"
        )
        for *ids, count in runs.group_by(pl.all()).len().iter_rows():
            forms[" ".join(tokens.words[id] for id in ids)] += count
    return forms


def _matches(form: list[str], tokens: Tokens) -> Matches:
    def fitting(word: str) -> NDArray[np.bool_]:
        fits = map(wildcards.matcher(word), tokens.words)
        return np.fromiter(fits, np.bool_, len(tokens.words))[tokens.ids]

    firsts = np.flatnonzero(fitting(form[0]))
    firsts = firsts[firsts + len(form) <= tokens.offsets[documents_of(tokens, firsts) + 1]]
    for place, word in enumerate(form[1:], 1):
        firsts = firsts[fitting(word)[firsts + place]]
    return np.column_stack([firsts, firsts + len(form) - 1])


def documents_of(tokens: Tokens, places: NDArray[np.int64]) -> NDArray[np.int64]:
    return tokens.offsets.searchsorted(places, "right") - 1
