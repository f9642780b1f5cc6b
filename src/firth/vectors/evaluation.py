"""Scores on analogies and on rated word pairs, by gensim's rules."""

import csv
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, get_args

import numpy as np

from firth.arrays.dense import Doubles, Floats, unit_rows
from firth.errors import FirthError, check_bool, check_choice, check_int, warn
from firth.options import PathLike
from firth.results import Result, Table
from firth.runtime.progress import progress
from firth.vectors.choices import AnalogyMethod
from firth.vectors.formats.source import numbered_lines
from firth.vectors.search import analogy_scores
from firth.vectors.table import VectorTable

# A test set asks many questions about few words, so their cosines are computed once and reused.
_WORDS_PER_PRODUCT = 256
_RATING_NAME = re.compile("sim|score|rating|human|mean", re.IGNORECASE)

Question = list[list[int]]
"""For each of a, b, c and the answer, the rows of its spellings."""


@dataclass(frozen=True)
class SectionScore:
    """`answered` counts the questions whose four words all have vectors."""

    name: str
    questions: int
    answered: int
    correct: int

    @property
    def accuracy(self) -> float:
        """The share of the answered questions that is right."""
        return self.correct / self.answered if self.answered else 0.0

    @property
    def coverage(self) -> float:
        """The share of the questions that is answered."""
        return self.answered / self.questions


@dataclass(frozen=True)
class AnalogyScores(SectionScore, Result):
    """The score over all of a file's questions, and each section's own."""

    sections: tuple[SectionScore, ...]

    def _rows(self) -> Table[SectionScore]:
        return Table.of(SectionScore, self.sections)


@dataclass(frozen=True)
class PairScores(Result):
    """`scored` counts the pairs whose words both have vectors."""

    name: str
    pairs: int
    scored: int
    spearman: float
    pearson: float

    @property
    def coverage(self) -> float:
        """The share of the pairs that is scored."""
        return self.scored / self.pairs


class Analogies(NamedTuple):
    name: str
    sections: list[tuple[str, list[list[str]]]]


class RatedPairs(NamedTuple):
    name: str
    pairs: list[tuple[str, str, float]]


def read_analogies(path: PathLike) -> Analogies:
    sections: list[tuple[str, list[list[str]]]] = [("(no section)", [])]
    skipped = []
    for number, line in numbered_lines(path):
        if line.startswith(": "):
            sections.append((line[2:].strip(), []))
        elif len(words := line.split()) == 4 and words[0] != "#":
            sections[-1][1].append(words)
        elif not line.startswith("#"):
            skipped.append(number)
    sections = [section for section in sections if section[1]]
    _report_unread(path, bool(sections), skipped, "an analogy (four words: a b c d)")
    return Analogies(str(path), sections)


def read_pairs(path: PathLike) -> RatedPairs:
    pairs: list[tuple[str, str, float]] = []
    skipped = []
    column = None
    for number, line in numbered_lines(path):
        if line.startswith("#"):
            continue
        fields = _fields(line)
        try:
            rating = float(fields[column or 2].replace(",", "."))
        except (IndexError, ValueError):
            rating = math.nan
        if math.isfinite(rating) and all(fields[:2]):
            pairs.append((fields[0], fields[1], rating))
        elif pairs or column or not (column := _rating_column(fields)):
            skipped.append(number)
    _report_unread(path, bool(pairs), skipped, "a rated pair (word, word, number)")
    return RatedPairs(str(path), pairs)


def _rating_column(header: list[str]) -> int | None:
    named = (place for place in range(2, len(header)) if _RATING_NAME.match(header[place]))
    return next(named, None)


def _fields(line: str) -> list[str]:
    for separator in "\t;,":
        if line.count(separator) >= 2:
            try:
                fields = next(csv.reader([line], delimiter=separator))
            except csv.Error:
                return []
            return [field.strip() for field in fields]
    return line.split()


def _report_unread(path: PathLike, any_read: bool, skipped: list[int], expected: str) -> None:
    if not any_read:
        raise FirthError(f"{path}: no line holds {expected}.")
    if skipped:
        warn(
            f"{path}: skipped {len(skipped):,} line(s) without {expected}; "
            f"the first is line {skipped[0]}."
        )


def score_analogies(
    vectors: VectorTable, analogies: Analogies, method: AnalogyMethod, top_words: int
) -> AnalogyScores:
    check_choice("method", method, get_args(AnalogyMethod))
    spellings = _spellings(vectors, top_words)
    unit = vectors.unit[:top_words]
    sections = []
    asked = sum(len(questions) for _, questions in analogies.sections)
    with progress("Answering analogies", asked, "questions") as advance:
        for name, questions in analogies.sections:
            rows = (list(map(spellings, words)) for words in questions)
            known = [question for question in rows if all(question)]
            correct = sum(_count_correct(unit, batch, method) for batch in _batches(known))
            sections.append(SectionScore(name, len(questions), len(known), correct))
            advance(len(questions))
    answered = sum(section.answered for section in sections)
    if not answered:
        warn(f"{analogies.name}: no question has vectors for all four of its words.")
    correct = sum(section.correct for section in sections)
    return AnalogyScores(analogies.name, asked, answered, correct, tuple(sections))


def _spellings(vectors: VectorTable, top_words: int) -> Callable[[str], list[int]]:
    """It gives the rows of a word in all its letter cases. The first supplies the vector."""
    words = vectors.words[: check_int("top_words", top_words, 1)]
    in_any_case: dict[str, list[int]] = {}
    for row, word in enumerate(words):
        in_any_case.setdefault(word.upper(), []).append(row)

    @cache
    def rows_of(word: str) -> list[int]:
        rows = in_any_case.get(word.upper(), [])
        # In capitals, different words can look alike: maße and masse are both MASSE.
        return [row for row in rows if words[row].lower() == word.lower()] or rows

    return rows_of


def _batches(questions: list[Question]) -> Iterator[list[Question]]:
    start, rows = 0, set[int]()
    for end, question in enumerate(questions, 1):
        rows.update(word[0] for word in question[:3])
        if len(rows) >= _WORDS_PER_PRODUCT or end == len(questions):
            yield questions[start:end]
            start, rows = end, set()


def _count_correct(unit: Floats, questions: list[Question], method: AnalogyMethod) -> int:
    rows = sorted({word[0] for question in questions for word in question[:3]})
    cosines = dict(zip(rows, unit[rows] @ unit.T, strict=True))
    correct = 0
    for a, b, c, expected in questions:
        scores = analogy_scores(cosines[a[0]], cosines[b[0]], cosines[c[0]], method)
        scores[a + b + c] = -np.inf
        answer = int(scores.argmax())
        correct += answer in expected and answer not in a + b + c
    return correct


def score_pairs(
    vectors: VectorTable, rated: RatedPairs, top_words: int, guess: bool = False
) -> PairScores:
    spellings = _spellings(vectors, top_words)

    def unit(word: str) -> Floats:
        rows = spellings(word)
        vector: Floats = vectors.unit[rows[0]] if rows else unit_rows(vectors.guess(word)[None])[0]
        return vector

    check_bool("guess", guess)
    known = [pair for pair in rated.pairs if guess or all(map(spellings, pair[:2]))]
    cosines = np.array([unit(a) @ unit(b) for a, b, _ in known], np.float64)
    ratings = np.array([rating for _, _, rating in known])
    if len(set(cosines)) < 2 or len(set(ratings)) < 2:
        raise FirthError(
            f"{rated.name}: {len(known):,} of its {len(rated.pairs):,} pairs have vectors for both "
            "words, and a correlation needs two that differ in rating and in cosine. "
            "Use a test set that shares more words with these vectors."
        )
    spearman = float(np.corrcoef(_ranks(cosines), _ranks(ratings))[0, 1])
    pearson = float(np.corrcoef(cosines, ratings)[0, 1])
    return PairScores(rated.name, len(rated.pairs), len(known), spearman, pearson)


def _ranks(values: Doubles) -> Doubles:
    """Equal values share the mean of their ranks."""
    _, level, repeats = np.unique(values, return_inverse=True, return_counts=True)
    ranks: Doubles = (repeats.cumsum() - (repeats - 1) / 2)[level]
    return ranks
