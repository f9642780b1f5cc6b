"""The one tokeniser that serves training and suggesting."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, get_args

from firth import twins
from firth.errors import (
    FirthError,
    check_bool,
    check_choice,
    check_int,
    check_iterable,
    check_string,
)
from firth.process import polars_works
from firth.text import markup
from firth.text.rules import (
    RULES_VERSION,
    ascii_token_pattern,
    fold,
    letters,
    pieces,
    token_pattern,
)
from firth.text.tokens import Tokens, distinct

# Imported where it is used: asking vectors or counts about a word never needs it.
if TYPE_CHECKING:
    import polars as pl

Rules = Literal["words", "whitespace"]
# Below this, the fixed cost of the calls to Polars outweighs a loop in Python.
_FEW_TEXTS = 4
_FEW_CHARACTERS = 20_000
_SURROGATE = re.compile("[\ud800-\udfff]")


class Span(NamedTuple):
    """A word, and its place in the text as given: `text[start:end]`."""

    word: str
    start: int
    end: int


@dataclass(frozen=True, kw_only=True)
class Tokenizer:
    """Splits text into words.

    Args:
        rules: "words" removes HTML, folds letter case and splits Unicode words. "whitespace" is
            for text that is already tokenised, and changes nothing.
        latex: Keep formulas and commands as words. False removes them.
        symbols: Keep signs and emoji as words.
        stop_words: Words to leave out. They are tokenised like any text.
        min_letters: Leave out words with fewer letters.

    Raises:
        FirthError: An argument is not valid.

    Example:
        >>> Tokenizer(stop_words=frozenset({"the"})).words("<p>The C++ loop</p>")
        ['c++', 'loop']
        >>> Tokenizer().spans("<b>Tea</b>")
        [Span(word='tea', start=3, end=6)]
    """

    rules: Rules = "words"
    latex: bool = True
    symbols: bool = False
    stop_words: frozenset[str] = frozenset()
    min_letters: int = 0

    def __post_init__(self) -> None:
        check_choice("tokenizer", self.rules, get_args(Rules))
        check_int("min_letters", self.min_letters, 0)
        if isinstance(self.stop_words, str):
            raise FirthError("stop_words is one string; it must be a collection of words.")
        for name in ("latex", "symbols"):
            object.__setattr__(self, name, check_bool(name, getattr(self, name)))
        given = check_iterable("stop_words", self.stop_words)
        listed = " ".join(check_string("A stop word", word) for word in given)
        words = Tokenizer(rules=self.rules, symbols=self.symbols).words(listed) if listed else ()
        object.__setattr__(self, "stop_words", frozenset(words))

    def words(self, text: str) -> list[str]:
        """Return the words of `text`, in order."""
        check_string("text", text)
        if self.rules == "words":
            text = markup.without_html(text)
        if not self.latex:
            text = markup.without_latex(text)
        if text.isascii() and not (self.stop_words or self.min_letters):
            return self._raw_tokens(text.lower() if self.rules == "words" else text)
        return [word for token in self._raw_tokens(text) for word in self._words_of(token)]

    def spans(self, text: str) -> list[Span]:
        """Return the same words as `words`, each with its place in `text`."""
        check_string("text", text)
        plain = markup.without_html(text) if self.rules == "words" else text
        places = markup.Places.of(text) if plain != text else None
        if not self.latex:
            plain = markup.blank_latex(plain)
        spans, end = [], 0
        for token in self._raw_tokens(plain):
            start = plain.index(token, end)
            end = start + len(token)
            for word, first, last in self._spans_of(token):
                place = start + first, start + last
                spans.append(Span(word, *(places.original(*place) if places else place)))
        return spans

    def encode(self, texts: "Sequence[str] | pl.Series") -> Tokens:
        """The words of many texts at once. Most of the work runs without the interpreter's lock."""
        if not (twins.use_kernels() and self == _SCANNED and isinstance(texts, Sequence)):
            return self._encode_by_pattern(texts)
        from firth.text.scanning import scan

        tokens, left = scan(list(map(markup.without_html, texts)))
        if not len(left):
            return tokens
        return tokens.replaced(left, self._encode_by_pattern([texts[at] for at in left.tolist()]))

    def to_json(self) -> dict[str, Any]:
        return {**vars(self), "stop_words": sorted(self.stop_words), "version": RULES_VERSION}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Tokenizer":
        settings = dict(stored)
        version, stop_words = settings.pop("version"), settings.pop("stop_words")
        if version != RULES_VERSION:
            raise FirthError(
                f"its words follow version {version!r} of the tokeniser's rules, and this firth "
                f"has version {RULES_VERSION}. Upgrade firth to open it."
            )
        return replace(cls(**settings), stop_words=frozenset(stop_words))

    def _encode_by_pattern(self, texts: "Sequence[str] | pl.Series") -> Tokens:
        few = len(texts) <= _FEW_TEXTS and sum(map(len, texts)) <= _FEW_CHARACTERS
        if few or not polars_works():
            return Tokens.of_lists([self.words(text) for text in texts])
        import polars as pl

        # Splitting at spaces is cheap, and the rules then run once for each distinct chunk.
        plain = without_markup(self, pl.Series(texts, dtype=pl.String))
        chunks, ids, offsets = distinct(plain.str.split(" "))
        return encode_chunks(self, chunks).gather(ids, offsets)

    def _raw_tokens(self, text: str) -> list[str]:
        if text.isascii():
            return ascii_token_pattern(self.rules, self.symbols).findall(text)
        # A lone surrogate is no character, and Polars refuses it.
        whole, pattern = _SURROGATE.sub(" ", text), token_pattern(self.rules, self.symbols)
        if not polars_works():
            import regex  # It reads the same syntax, but may know a newer version of Unicode.

            return regex.findall(pattern, whole, regex.VERSION1)
        import polars as pl

        tokens: list[str] = pl.Series([whole]).str.extract_all(pattern).to_list()[0]
        return tokens

    def _words_of(self, token: str) -> list[str]:
        if self.rules == "words" and token.isascii():
            word = token.lower()
            return [word] if self._keeps(word) else []
        return [span.word for span in self._spans_of(token)]

    def _spans_of(self, token: str) -> list[Span]:
        if self.rules == "whitespace":
            spans = [Span(token, 0, len(token))]
        else:
            spans = [Span(fold(token[start:end]), start, end) for start, end in pieces(token)]
        return [span for span in spans if self._keeps(span.word)]

    def _keeps(self, word: str) -> bool:
        too_short = self.min_letters and letters(word) < self.min_letters
        return not (too_short or word in self.stop_words)


_SCANNED = Tokenizer(symbols=True)


def without_markup(tokenizer: Tokenizer, texts: "pl.Series") -> "pl.Series":
    if tokenizer.rules == "words":
        texts = _rewritten(texts, markup.MAY_HOLD_HTML, markup.without_html)
    if not tokenizer.latex:
        texts = _rewritten(texts, markup.MAY_HOLD_LATEX, markup.without_latex)
    return texts


def encode_chunks(tokenizer: Tokenizer, chunks: "pl.Series") -> Tokens:
    """The words of each piece of a text whose markup is gone."""
    pattern = token_pattern(tokenizer.rules, tokenizer.symbols)
    tokens, ids, offsets = distinct(chunks.str.extract_all(pattern))
    words_of = tokenizer._words_of
    only_folds = tokenizer.rules == "words" and not (tokenizer.stop_words or tokenizer.min_letters)
    words = [(t.lower(),) if only_folds and t.isascii() else words_of(t) for t in tokens.to_list()]
    return Tokens.of_lists(words).gather(ids, offsets)


def _rewritten(texts: "pl.Series", pattern: str, rewrite: Callable[[str], str]) -> "pl.Series":
    places = texts.str.contains(pattern).arg_true()
    if places.is_empty():
        return texts
    rewritten = [rewrite(text) for text in texts.gather(places).to_list()]
    return texts.clone().scatter(places, rewritten)
