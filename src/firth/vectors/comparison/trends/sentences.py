"""The sentences behind a finding: the occurrences whose contexts point most clearly its way."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from firth.text.concordance import Line
from firth.text.concordance.sentences import sentence_around
from firth.text.lookup import PHRASE_JOINER
from firth.text.tokenizer import Span, plain_spans
from firth.vectors.comparison.study import Study, Uses
from firth.vectors.comparison.study.contexts import MOST_OCCURRENCES, thinned

_DOCUMENTS_KEPT = 32  # a few long ones would be split into words again and again


class Sentences:
    def __init__(self, study: Study) -> None:
        self._study, self._spans = study, lru_cache(_DOCUMENTS_KEPT)(self._spans_of)

    def typical(
        self, uses: Uses, groups: NDArray[np.bool_], count: int, unlike_others: bool = False
    ) -> list[Line]:
        """From these groups, and each from another block."""
        if not (own := groups[uses.groups]).any():
            return []
        direction = uses.contexts[own].mean(axis=0)
        if unlike_others:
            direction -= uses.contexts[~own].mean(axis=0)
        cells = np.flatnonzero(own)[np.argsort(-uses.contexts[own] @ direction, kind="stable")]
        places = thinned(uses.cells.places.take(cells[:count]), MOST_OCCURRENCES)
        scores = np.split(self._study.contexts.at(places.values) @ direction, places.starts[1:-1])
        lines = (self._line(uses, places.row(at)[each.argmax()]) for at, each in enumerate(scores))
        return [line for line in lines if line]

    def _line(self, uses: Uses, place: int) -> Line | None:
        ends, word = self._study.blocks.ends, self._study.words[uses.word]
        document = int(ends.searchsorted(place)) - 1
        earlier = np.diff(uses.cells.places.values.searchsorted([ends[document], place]))[0]
        # The text is quoted whole. Where boilerplate was cut, it may have more matches, or none.
        if not (matches := _matches(self._spans(document), word)):
            return None
        id, text = self._study.texts.documents.row(document)
        sentence, (start, end) = sentence_around(text, matches[min(earlier, len(matches) - 1)])
        return Line(id, sentence, start, end)

    def _spans_of(self, document: int) -> list[Span]:
        return plain_spans(self._study.tokenizer, self._study.texts.documents["text"][document])


def _matches(spans: list[Span], word: str) -> list[list[int]]:
    """The start and the end of each run of words that makes this word or phrase."""
    found = []
    for at, first in enumerate(spans):
        joined, last = first.word, at
        while word.startswith(joined + PHRASE_JOINER) and last + 1 < len(spans):
            last += 1
            joined += PHRASE_JOINER + spans[last].word
        if joined == word:
            found.append([first.start, spans[last].end])
    return found
