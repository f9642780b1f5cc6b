"""The sentences in which a word occurs."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from itertools import groupby, pairwise
from operator import and_

import numpy as np
import polars as pl

from firth.corpus import Corpus, Documents, read
from firth.corpus.corpus import no_documents
from firth.errors import check_int, check_type
from firth.results import Result, Table
from firth.runtime.parallel import Pool
from firth.text import markup
from firth.text.concordance.matching import Matches, Query, documents_of, forms_of, with_nearest
from firth.text.concordance.sentences import sentence_around
from firth.text.tokenizer import (
    Span,
    Tokenizer,
    plain_spans,
    tokenize,
    tokenize_plain,
    without_markup,
)

_STRETCH = 2_000  # characters in which words are located at a time; chosen by hand
# No word holds one of these.
_GAP = {"words": re.compile(r"[\s。，、]"), "whitespace": re.compile(r"\s")}


@dataclass(frozen=True)
class Line:
    """One match in its sentence.

    Attributes:
        id: The document's id.
        sentence: On one line, without HTML. Three dots stand where a long one was cut off.
        start, end: The match is `sentence[start:end]`.
        near: The start and end of the word that was asked to be near it, or None.
    """

    id: str
    sentence: str
    start: int
    end: int
    near: tuple[int, int] | None = None


@dataclass(frozen=True)
class Concordance(Result):
    """What `concordance` found.

    Attributes:
        total: How many matches the whole corpus has.
        documents: How many documents have one.
        lines: The first matches, in the order of the corpus.
        forms: How often each word or phrase matched, commonest first. Wildcards match several.
    """

    total: int
    documents: int
    lines: list[Line]
    forms: dict[str, int] = field(default_factory=dict)

    def _rows(self) -> Table[Line]:
        return Table.of(Line, self.lines)


def concordance(
    documents: Documents,
    word: str,
    *,
    near: str | None = None,
    window: int = 10,
    min_count: int = 1,
    limit: int | None = 20,
    tokenizer: Tokenizer | None = None,
    threads: int | None = None,
) -> Concordance:
    """Find the sentences in which a word occurs.

    Args:
        documents: Anything that `firth.read` takes.
        word: A word or a phrase. It is tokenised as the documents are, so by default its letter
            case doesn't matter. `*` stands for any letters, or by itself for any word. `?` stands
            for one letter, except at a word's end.
        near: Keep only the matches that have this word or phrase near them.
        window: How many words on each side count as near, as in `Counts.build`.
        min_count: With `near`, words that occur fewer times take up no place, as in
            `Counts.build`. Above 1, the documents are read twice.
        limit: How many matches to return, or None for all. All are counted.
        tokenizer: What splits text into words. Default: `firth.Tokenizer()`.
        threads: How many threads to use. Default: all cores.

    Returns:
        The number of matches, and a line for each of the first `limit`.

    Raises:
        FirthError: An option or the input is not valid, or `word` holds no word.

    Example:
        >>> found = concordance(["Boil it. Green tea is mild.", "Black tea"], "TEA", near="green")
        >>> found.total, found.lines[0]
        (1, Line(id='1', sentence='Green tea is mild.', start=6, end=9, near=(0, 5)))
    """
    tokenizer = Tokenizer() if tokenizer is None else tokenizer
    check_type("tokenizer", tokenizer, Tokenizer)
    tokenizer = replace(tokenizer, character_pairs=False)  # a pair is no word to look for
    window, min_count = check_int("window", window, 1, 1000), check_int("min_count", min_count, 1)
    limit = None if limit is None else check_int("limit", limit, 0)
    queries = [Query.of("word", word, tokenizer)]
    if near is not None:
        queries.append(Query.of("near", near, tokenizer))
    corpus, forms, holding, lines = read(documents), Counter[str](), 0, list[Line]()
    with Pool(threads) as pool:
        rare = _rare_words(corpus, tokenizer, min_count, pool) if near and min_count > 1 else set()
        search = partial(_search, tokenizer, queries, window, rare)
        # Lazy, so that the batches that are read once `lines` is full are only counted.
        jobs = ((batch, len(lines) == limit) for batch in _batches(corpus))
        for batch, rows, matches, own_forms in pool.map(lambda job: search(*job), jobs):
            forms.update(own_forms)
            holding += len(set(rows))
            room = None if limit is None else limit - len(lines)
            shown = zip(rows[:room], matches[:room].tolist(), strict=True)
            for row, own in groupby(shown, key=lambda pair: pair[0]):
                locator = _Locator(tokenizer, *batch.row(row))
                lines += (locator.line(match) for _, match in own)
    ranked = sorted(forms.items(), key=lambda form: (-form[1], form[0]))
    return Concordance(forms.total(), holding, lines, dict(ranked))


def _batches(corpus: Corpus) -> Iterator[pl.DataFrame]:
    """Each document's id and text. A title runs on into its text, as it does in counts."""
    title, text, empty = pl.col("title"), pl.col("text"), True
    whole = pl.when(title != "").then(title + "\n\n" + text).otherwise(text)
    for batch in corpus.batches():
        empty = False
        yield batch.select("id", text=whole)
    if empty:
        raise no_documents(corpus)


def _rare_words(corpus: Corpus, tokenizer: Tokenizer, min_count: int, pool: Pool) -> set[str]:
    seen = Counter[str]()
    for tokens in pool.map(lambda batch: tokenize(tokenizer, batch["text"]), _batches(corpus)):
        counts = np.bincount(tokens.ids, minlength=len(tokens.words))
        seen.update(dict(zip(tokens.words, counts.tolist(), strict=True)))
    return {word for word, count in seen.items() if count < min_count}


def _search(
    tokenizer: Tokenizer,
    queries: list[Query],
    window: int,
    rare: set[str],
    batch: pl.DataFrame,
    only_count: bool,
) -> tuple[pl.DataFrame, list[int], Matches, Counter[str]]:
    """Some of the batch; each match's row in that, and its places in that document; the forms."""
    plain = without_markup(tokenizer, batch["text"])
    possible = reduce(and_, (query.may_be_in(plain) for query in queries))
    plain = plain.filter(possible)
    if only_count and len(queries) == 1:
        plain = queries[0].thinned(plain)
    tokens = tokenize_plain(tokenizer, plain)
    matches = queries[0].find(tokens)
    if len(queries) > 1:
        counted = np.array([word not in rare for word in tokens.words], np.bool_)[tokens.ids]
        matches = with_nearest(matches, queries[1].find(tokens), tokens, counted, window)
    rows = documents_of(tokens, matches[:, 0])
    places = matches - tokens.offsets[rows, None]
    return batch.filter(possible), rows.tolist(), places, forms_of(matches, tokens)


class _Locator:
    """Finds the nth word of one document in its text.

    Python goes through only the stretch that holds it: a document may be a whole corpus.
    """

    def __init__(self, tokenizer: Tokenizer, id: str, text: str) -> None:
        self._tokenizer, self._id, self._shown, plain = tokenizer, id, text, text
        # Both keep each character in the same place. Formulas are shown even if not counted.
        if tokenizer.rules == "words":
            self._shown, plain = markup.with_paragraph_marks(text), markup.without_html(text)
        if not tokenizer.latex:
            plain = markup.blank_latex(plain)
        self._starts = [0]
        while gap := _GAP[tokenizer.rules].search(plain, self._starts[-1] + _STRETCH):
            self._starts.append(gap.end())
        self._stretches = [plain[a:b] for a, b in pairwise([*self._starts, len(plain)])]
        self._words_before = np.zeros(1, np.int64)
        if len(self._stretches) > 1:
            self._words_before = tokenize_plain(tokenizer, pl.Series(self._stretches[:-1])).offsets
        self._spans: dict[int, list[Span]] = {}

    def line(self, match: list[int]) -> Line:
        spans = enumerate(map(self._span, match))
        places = [span.end if at % 2 else span.start for at, span in spans]
        sentence, (start, end, *near) = sentence_around(self._shown, places)
        return Line(self._id, sentence, start, end, (near[0], near[1]) if near else None)

    def _span(self, place: int) -> Span:
        at = int(self._words_before.searchsorted(place, "right")) - 1
        if at not in self._spans:
            self._spans[at] = plain_spans(self._tokenizer, self._stretches[at])
        word, start, end = self._spans[at][place - self._words_before[at]]
        return Span(word, self._starts[at] + start, self._starts[at] + end)
