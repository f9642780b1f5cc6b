"""The one tokeniser that serves training and suggesting."""

import re
import runpy
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from importlib.util import find_spec
from itertools import chain, groupby, starmap
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, get_args

from firth.arrays.ragged import Ragged
from firth.errors import (
    FirthError,
    check_bool,
    check_choice,
    check_int,
    check_iterable,
    check_string,
)
from firth.runtime import twins
from firth.runtime.process import polars_works
from firth.text import markup
from firth.text.rules import (
    APOSTROPHES,
    HYPHENS,
    RULES_VERSION,
    ascii_token_pattern,
    fold,
    gap_pattern,
    is_ideograph,
    is_unspaced,
    letters,
    may_have_variants,
    normal_form,
    pair_places,
    token_pattern,
    unspaced_words,
    with_plain_joiners,
    without_variants,
)
from firth.text.tokens import Lexicon, Tokens, distinct

# Imported where it is used: asking vectors or counts about a word never needs it.
if TYPE_CHECKING:
    import polars as pl

Rules = Literal["words", "whitespace"]
# Below this, the fixed cost of the calls to Polars outweighs a loop in Python.
_FEW_TEXTS = 4
_FEW_CHARACTERS = 20_000
# Splitting a text takes up to 50 bytes a character, so a longer one is split in pieces.
_PIECE = 200_000
_SURROGATE = re.compile("[\ud800-\udfff]")
# Stored only when set, so that an earlier release can open every file that doesn't use them.
_KEEPING = ("keep_case", "keep_hyphens", "keep_apostrophes")
# Version 1 of the rules had no choice in these.
_VERSION_1 = {"keep_variants": True, "character_pairs": True}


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
        stop_words: Words to leave out. They are tokenised like any text, and match in any case.
        min_letters: Leave out words with fewer letters. A Chinese character counts as two.
        keep_case: Tell "Apple" from "apple".
        keep_hyphens: Keep "x-ray" as one word.
        keep_apostrophes: Keep "don't" as one word.
        keep_variants: Tell apart the ways to write a word in Arabic or Hebrew script, such as with
            and without its vowel marks.
        character_pairs: Read Chinese, Japanese, Thai, Lao, Khmer and Burmese as overlapping pairs
            of characters, and not as words.

    Raises:
        FirthError: An argument is not valid.

    Example:
        >>> Tokenizer(stop_words=frozenset({"the"})).words("<p>The C++ loop</p>")
        ['c++', 'loop']
        >>> Tokenizer().spans("<b>Tea</b>")
        [Span(word='tea', start=3, end=6)]
        >>> Tokenizer(keep_case=True, keep_hyphens=True, keep_apostrophes=True).words("Al’s X-ray")
        ["Al's", 'X-ray']
    """

    rules: Rules = "words"
    latex: bool = True
    symbols: bool = False
    stop_words: frozenset[str] = frozenset()
    min_letters: int = 0
    keep_case: bool = False
    keep_hyphens: bool = False
    keep_apostrophes: bool = False
    keep_variants: bool = False
    character_pairs: bool = False

    def __post_init__(self) -> None:
        check_choice("tokenizer", self.rules, get_args(Rules))
        check_int("min_letters", self.min_letters, 0)
        if isinstance(self.stop_words, str):
            raise FirthError("stop_words is one string; it must be a collection of words.")
        for name in ("latex", "symbols", *_KEEPING, *_VERSION_1):
            object.__setattr__(self, name, check_bool(name, getattr(self, name)))
        given = check_iterable("stop_words", self.stop_words)
        listed = " ".join(check_string("A stop word", word) for word in given)
        words: set[str] = set()
        if listed:
            words = _stop_words(replace(unfiltered(self), latex=True, keep_case=False), listed)
        object.__setattr__(self, "stop_words", frozenset(words))

    def words(self, text: str) -> list[str]:
        """Return the words of `text`, in order."""
        check_string("text", text)
        text = self._without_markup(text)
        if text.isascii() and not (self.stop_words or self.min_letters):
            return self._raw_tokens(text.lower() if self._folds else text)
        return [word for token in self._raw_tokens(text) for word in self._words_of(token)]

    def spans(self, text: str) -> list[Span]:
        """Return the same words as `words`, each with its place in `text`."""
        return list(each_span(self, check_string("text", text)))

    def _without_markup(self, text: str) -> str:
        if self.rules == "words":
            text = markup.without_html(text)
        return text if self.latex else markup.without_latex(text)

    def _pieces(
        self, text: str, whole: Iterable[tuple[int, int]] = ()
    ) -> Iterator[tuple[int, str]]:
        """A text cut between words, but never inside `whole`; each piece after where it starts."""
        gap, start = gap_pattern(self.rules, self.character_pairs), 0
        if len(text) > _PIECE:
            free_from = 0
            for free_to, end in chain(whole, [(len(text), 0)]):
                while found := gap.search(text, max(start + _PIECE, free_from), free_to):
                    yield start, text[start : found.end()]
                    start = found.end()
                free_from = end
        yield start, text[start:]

    def _marked_pieces(self, text: str) -> Iterator[tuple[int, str]]:
        """Those of a text with its markup, which spares a whole copy without."""
        if not self.latex:  # where a formula ends is known only once the HTML is gone
            return iter([(0, text)])
        return self._pieces(text, markup.html_places(text))

    @property
    def _folds(self) -> bool:
        return self.rules == "words" and not self.keep_case

    @property
    def _joiners(self) -> str:
        if self.rules != "words":
            return ""
        return HYPHENS * self.keep_hyphens + APOSTROPHES * self.keep_apostrophes

    def _raw_tokens(self, text: str) -> list[str]:
        settings = self.rules, self.symbols, self._joiners
        if text.isascii():
            return ascii_token_pattern(*settings).findall(text)
        # A lone surrogate is no character, and Polars refuses it.
        whole, pattern = _SURROGATE.sub(" ", text), token_pattern(*settings)
        if not polars_works():
            import regex  # It reads the same syntax, but may know a newer version of Unicode.

            return regex.findall(pattern, whole, regex.VERSION1)
        import polars as pl

        tokens: list[str] = pl.Series([whole]).str.extract_all(pattern).to_list()[0]
        return tokens

    def _words_of(self, token: str) -> list[str]:
        if self._folds and token.isascii():
            word = token.lower()
            return [word] if keeps(self, word) else []
        return [word for word, _, _ in self._spans_of(token)]

    def _spans_of(self, token: str) -> list[tuple[str, int, int]]:
        if self.rules != "words" or not is_unspaced(token):
            spans = [(spelled(self, token), 0, len(token))]
        elif self.character_pairs:
            spans = [(spelled(self, token[a:b]), a, b) for a, b in pair_places(token)]
        else:
            spans = unspaced_words(token)
        return [span for span in spans if span[0] and keeps(self, span[0])]


def _stop_words(plain: Tokenizer, listed: str) -> set[str]:
    """Splitting these again gives the same, so a stored model gets back the list that it had."""
    words = set(plain.words(listed))
    if plain.rules != "words" or plain.character_pairs:
        return words
    # Alone, an unspaced word may be split otherwise than in a sentence.
    runs = filter(is_unspaced, plain._raw_tokens(listed))
    words.update("".join(plain.words(run)) for run in runs)
    while parts := set(plain.words(" ".join(filter(is_unspaced, words)))) - words:
        words |= parts
    return words


# The kernel leaves unspaced scripts to the pattern, and variants are folded after it.
_SCANNED = {
    Tokenizer(symbols=True, keep_variants=variants, character_pairs=pairs)
    for variants in (False, True)
    for pairs in (False, True)
}


def tokenize(tokenizer: Tokenizer, texts: "Sequence[str] | pl.Series") -> Tokens:
    """The words of many texts at once. Most of the work runs without the interpreter's lock."""
    if isinstance(texts, Sequence) and max(map(len, texts), default=0) > _PIECE:
        return _tokenize_with_long(tokenizer, texts, partial(tokenize, tokenizer), has_markup=True)
    can_scan = tokenizer in _SCANNED and isinstance(texts, Sequence)
    if not (can_scan and twins.worth_a_kernel(sum(map(len, texts)))):
        return _tokenize_by_pattern(tokenizer, texts)
    from firth.text.scanning import scan

    tokens, left = scan(list(map(markup.without_html, texts)))
    if left.stretches:
        others = _tokenize_stretches(replace(tokenizer, keep_variants=True), left.stretches)
        tokens = tokens.inserted(others, left.texts, left.places)
    if not tokenizer.keep_variants and may_have_variants("".join(tokens.words)):
        plain = Tokens.of_lists([without_variants(word).split() for word in tokens.words])
        tokens = plain.gather(tokens.ids, tokens.offsets)
    return tokens


def _tokenize_stretches(tokenizer: Tokenizer, texts: list[str]) -> Tokens:
    """Their markup is gone."""
    if len(texts) <= _FEW_TEXTS or not polars_works():
        raw = map(tokenizer._raw_tokens, texts)
        return Tokens.of_lists([[w for t in own for w in tokenizer._words_of(t)] for own in raw])
    import polars as pl

    return tokenize_plain(tokenizer, pl.Series([_SURROGATE.sub(" ", text) for text in texts]))


def _tokenize_with_long(
    tokenizer: Tokenizer, texts: Sequence[str], of_short: Callable[[list[str]], Tokens],
    *, has_markup: bool,
) -> Tokens:  # fmt: skip
    """A long text is split a piece at a time, and the others by `of_short`."""

    def words_in(text: str) -> Iterator[str]:
        parts: Iterable[str] = [text]
        if has_markup:
            parts = (tokenizer._without_markup(part) for _, part in tokenizer._marked_pieces(text))
        for _, piece in chain.from_iterable(map(tokenizer._pieces, parts)):
            words_of = cache(tokenizer._words_of)
            yield from chain.from_iterable(map(words_of, tokenizer._raw_tokens(piece)))

    lexicon, rows = Lexicon(), []
    for are_long, run in groupby(texts, lambda text: len(text) > _PIECE):
        if are_long:
            documents = (lexicon.add(words_in(text)) for text in run)
            rows += [Ragged.of_lengths([len(ids)], ids) for ids in documents]
        else:
            short = of_short(list(run))
            rows.append(short.ragged.mapped(lexicon.add(short.words)))
    offsets, ids = Ragged.joined(rows)
    return Tokens(lexicon.words, ids, offsets)


def _tokenize_by_pattern(tokenizer: Tokenizer, texts: "Sequence[str] | pl.Series") -> Tokens:
    few = len(texts) <= _FEW_TEXTS and sum(map(len, texts)) <= _FEW_CHARACTERS
    if few or not polars_works():
        return Tokens.of_lists([tokenizer.words(text) for text in texts])
    import polars as pl

    return tokenize_plain(tokenizer, without_markup(tokenizer, pl.Series(texts, dtype=pl.String)))


def tokenizer_settings(tokenizer: Tokenizer) -> dict[str, Any]:
    given = {
        name: value for name, value in vars(tokenizer).items() if value or name not in _KEEPING
    }
    given |= {"stop_words": sorted(tokenizer.stop_words), "version": RULES_VERSION}
    if _VERSION_1.items() <= given.items():
        return {name: given[name] for name in given if name not in _VERSION_1} | {"version": 1}
    return given


def restored_tokenizer(stored: Mapping[str, Any]) -> Tokenizer:
    settings = dict(stored)
    version, stop_words = settings.pop("version"), settings.pop("stop_words")
    if version == 1:
        settings |= _VERSION_1
    elif version != RULES_VERSION:
        raise FirthError(
            f"its words follow version {version!r} of the tokeniser's rules, and this firth "
            f"has version {RULES_VERSION}. Upgrade firth to open it."
        )
    return replace(Tokenizer(**settings), stop_words=frozenset(stop_words))


def following(tokenizer: Tokenizer, model: Tokenizer) -> Tokenizer:
    """It also keeps variants and reads pairs where `model` does, as version 1 always did."""
    return replace(
        tokenizer,
        keep_variants=tokenizer.keep_variants or model.keep_variants,
        character_pairs=tokenizer.character_pairs or model.character_pairs,
    )


def agree_on(words: Sequence[str], one: Tokenizer, other: Tokenizer) -> bool:
    """Whether they are the same, or differ only on scripts that none of the `words` is in."""
    if one == other or following(one, other) != following(other, one):
        return one == other
    return not any(is_unspaced(word) or may_have_variants(word) for word in words)


def spelled(tokenizer: Tokenizer, token: str) -> str:
    """One token as the tokeniser writes it."""
    if tokenizer.rules != "words":
        return token
    word = normal_form(token) if tokenizer.keep_case else fold(token)
    if word.isascii():
        return word
    word = with_plain_joiners(word, tokenizer._joiners)
    return word if tokenizer.keep_variants else without_variants(word)


def keeps(tokenizer: Tokenizer, word: str) -> bool:
    """Whether a word, as the tokeniser writes it, is neither a stop word nor too short."""
    if tokenizer.keep_case and tokenizer.rules == "words":
        word = fold(word)
    if word in tokenizer.stop_words:
        return False
    if not word.isalnum() and tokenizer._joiners:
        # Few lists of stop words have "it's", but "it" and "s" would both be left out.
        if "'" in word and not any(keeps(tokenizer, part) for part in word.split("'")):
            return False
        word = word.replace("-", "").replace("'", "")
    if not tokenizer.min_letters or letters(word) >= tokenizer.min_letters:
        return True
    ideographs = 0 if word.isascii() or tokenizer.character_pairs else sum(map(is_ideograph, word))
    return letters(word) + ideographs >= tokenizer.min_letters


def unfiltered(tokenizer: Tokenizer) -> Tokenizer:
    """The same tokeniser, but it leaves out no word."""
    return replace(tokenizer, stop_words=frozenset(), min_letters=0)


def without_markup(tokenizer: Tokenizer, texts: "pl.Series") -> "pl.Series":
    if tokenizer.rules == "words":
        texts = _rewritten(texts, markup.MAY_HOLD_HTML, markup.without_html)
    if not tokenizer.latex:
        texts = _rewritten(texts, markup.MAY_HOLD_LATEX, markup.without_latex)
    return texts


def each_span(tokenizer: Tokenizer, text: str) -> Iterator[Span]:
    """`Tokenizer.spans`, one at a time."""
    for first, part in tokenizer._marked_pieces(text):
        plain = markup.without_html(part) if tokenizer.rules == "words" else part
        places = markup.Places.of(part) if plain != part else None
        plain = plain if tokenizer.latex else markup.blank_latex(plain)
        for word, start, end in _each_plain_span(tokenizer, plain):
            if places:
                start, end = places.original(start, end)
            yield Span(word, first + start, first + end)


def plain_spans(tokenizer: Tokenizer, text: str) -> list[Span]:
    """The words of a text whose markup is gone, with their places."""
    return list(starmap(Span, _each_plain_span(tokenizer, text)))


def _each_plain_span(tokenizer: Tokenizer, text: str) -> Iterator[tuple[str, int, int]]:
    for end, piece in tokenizer._pieces(text):
        tokens = tokenizer._raw_tokens(piece)
        spans = {token: tokenizer._spans_of(token) for token in set(tokens)}
        for token in tokens:
            start = text.index(token, end)
            end = start + len(token)
            for word, first, last in spans[token]:
                yield word, start + first, start + last


def tokenize_plain(tokenizer: Tokenizer, texts: "pl.Series") -> Tokens:
    """The words of texts whose markup is gone."""
    # Splitting at spaces is cheap, and the rules then run once for each distinct chunk.
    chunks, ids, offsets = distinct(texts.str.split(" "))
    return tokenize_chunks(tokenizer, chunks).gather(ids, offsets)


def tokenize_chunks(tokenizer: Tokenizer, chunks: "pl.Series") -> Tokens:
    """The words of each chunk, a run with no space, of a text whose markup is gone."""
    if (chunks.str.len_chars() > _PIECE).any():
        import polars as pl

        def of_short(run: list[str]) -> Tokens:
            return tokenize_chunks(tokenizer, pl.Series(run))

        return _tokenize_with_long(tokenizer, chunks.to_list(), of_short, has_markup=False)
    pattern = token_pattern(tokenizer.rules, tokenizer.symbols, tokenizer._joiners)
    tokens, ids, offsets = distinct(chunks.str.extract_all(pattern))
    words_of = tokenizer._words_of
    only_folds = tokenizer._folds and not (tokenizer.stop_words or tokenizer.min_letters)
    words = [(t.lower(),) if only_folds and t.isascii() else words_of(t) for t in tokens.to_list()]
    return Tokens.of_lists(words).gather(ids, offsets)


def _rewritten(texts: "pl.Series", pattern: str, rewrite: Callable[[str], str]) -> "pl.Series":
    places = texts.str.contains(pattern).arg_true()
    if places.is_empty():
        return texts
    rewritten = [rewrite(text) for text in texts.gather(places).to_list()]
    return texts.clone().scatter(places, rewritten)


@cache
def english_stop_words() -> frozenset[str]:
    """scikit-learn's list, which the PMI method leaves out."""
    # Only the list's own file is run: importing scikit-learn takes a second.
    package = find_spec("sklearn")
    assert package and package.origin
    file = Path(package.origin).parent / "feature_extraction" / "_stop_words.py"
    return frozenset(runpy.run_path(str(file))["ENGLISH_STOP_WORDS"])
