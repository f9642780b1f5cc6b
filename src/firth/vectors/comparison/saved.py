"""Compare two sets of vectors. Without their documents, there is no control."""

import numpy as np

from firth.arrays.dense import Doubles, Floats, best_rows
from firth.errors import FirthError
from firth.vectors.comparison.keyness import Ratios
from firth.vectors.comparison.options import CompareOptions
from firth.vectors.comparison.results import NEIGHBOURS, Comparison, Keyword, Shift
from firth.vectors.table import VectorTable

_FIRST_WORDS = 10_000  # stand in for the frequent ones, where a file has no counts; by hand


def compare_vectors(
    first: VectorTable, second: VectorTable, names: tuple[str, str], options: CompareOptions
) -> Comparison:
    frequent = [_frequent(each, options.min_count) for each in (first, second)]
    shared = [word for word in first.words if all(word in words for words in frequent)]
    if len(shared) < 3:
        raise FirthError(
            f"{names[0]} and {names[1]} share {len(shared)} word(s) that occur "
            f"{options.min_count:,} times, which is too few to compare. Lower --min-count."
        )
    listed = list(options.word) or shared
    rows = [[each.index.row(word) for word in listed] for each in (first, second)]
    distances = distances_of(
        (first.unit[rows[0]], second.unit[rows[1]]),
        (first.unit[first.rows(shared)], second.unit[second.rows(shared)]),
    )

    def shift(place: int) -> Shift:
        one, other, distance = rows[0][place], rows[1][place], float(distances[place])
        counts = None
        if first.counts is not None and second.counts is not None:
            counts = int(first.counts[one]), int(second.counts[other])
        neighbours = _neighbours(first, one), _neighbours(second, other)
        return Shift(first.words[one], distance, distance, None, counts, neighbours)

    order = np.argsort(-distances, kind="stable")[: options.k].tolist()
    shifts = list(map(shift, range(len(listed)) if options.word else order))
    return Comparison(names, shifts, _commoner(first, second, options.k), len(shared), None)


def distances_of(words: tuple[Floats, Floats], shared: tuple[Floats, Floats]) -> Doubles:
    """1 − the correlation between a word's cosines to all `shared` words on one side and on the
    other. That needs no alignment of the two spaces, which may even differ in dimensions."""
    a, b = (each - each.mean(axis=0, dtype=np.float64) for each in shared)
    x, y = words
    both, first, second = (
        np.einsum("wi,wi->w", left @ products, right)
        for left, products, right in ((x, a.T @ b, y), (x, a.T @ a, x), (y, b.T @ b, y))
    )
    distances: Doubles = (1 - both / np.sqrt(np.maximum(first * second, 1e-30))).clip(0, 2)
    return distances


def _neighbours(vectors: VectorTable, row: int) -> list[str]:
    cosines = np.where(vectors.unit.any(axis=1), vectors.unit @ vectors.unit[row], -np.inf)
    return [vectors.words[each] for each in best_rows(cosines, NEIGHBOURS, [row])]


def _frequent(vectors: VectorTable, min_count: int) -> set[str]:
    is_frequent = np.arange(len(vectors)) < _FIRST_WORDS
    if vectors.counts is not None:
        is_frequent = vectors.counts >= min_count
    return {vectors.words[row] for row in np.flatnonzero(is_frequent & vectors.unit.any(axis=1))}


def _commoner(
    first: VectorTable, second: VectorTable, k: int
) -> tuple[list[Keyword], list[Keyword]]:
    """Among the words that both have. How rare a word is on a side that lacks it is not known."""
    if first.counts is None or second.counts is None:
        return [], []
    words = [word for word in first.words if word in second.index.exact]
    counts = np.array([first.counts[first.rows(words)], second.counts[second.rows(words)]])
    if not counts.any(axis=1).all():
        return [], []
    tokens = counts.sum(axis=1, keepdims=True)
    return Ratios.of(counts, tokens, np.ones(1), CompareOptions.risk / len(words)).keywords(
        words, k
    )
