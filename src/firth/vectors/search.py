"""A query: read a sum of words, such as "king - man + woman", and find the rows nearest to it."""

import re
from collections.abc import Collection, Container, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firth.arrays.dense import Floats, Longs, best_rows, unit_rows
from firth.errors import FirthError, check_iterable
from firth.vectors.choices import AnalogyMethod

_SIGNS = {"+": 1, "-": -1, "−": -1}
# Queries share one matrix product until its result would pass 256 MB.
_CELLS_PER_PRODUCT = 2**26
# Keeps 3CosMul's quotient finite; gensim's value.
_EPSILON = np.float32(1e-6)


Terms = list[tuple[str, int]]
"""Words as they were typed, each with its sign."""


class Query(NamedTuple):
    """The vectors to add, such as -a, b and c for an analogy; and the rows that can't answer."""

    terms: Floats
    left_out: Collection[int]


def terms_of(query: str | Sequence[str], known: Container[str]) -> Terms:
    """Read a word, a sum, or a list of words to add. What is `known` is never split."""
    if isinstance(query, str):
        terms = [(query, 1)] if query in known else _spaced_sum(query, known)
    else:
        terms = [(word, 1) for word in check_iterable("query", query)]
    if not terms:
        raise FirthError(f"The query {query!r} holds no word. Give a word or a sum of words.")
    return terms


def _spaced_sum(query: str, known: Container[str]) -> Terms:
    parts = re.split(r"(?<!\S)([-+−])(?!\S)", query)
    if any(part.strip() for part in parts[:-1:2]) and not parts[-1].strip():
        raise FirthError(f"The query {query!r} ends in a sign. Put a word after it.")
    return [
        (word, _SIGNS[sign] * inner_sign)
        for sign, part in zip(["+", *parts[1::2]], parts[::2], strict=True)
        for typed in ([part.strip()] if part in known else part.split())
        for word, inner_sign in _unspaced_sum(typed, known)
    ]


def _unspaced_sum(typed: str, known: Container[str]) -> Terms:
    """Read "king-man+woman" as a sum, but leave "x-ray" a word, even an unknown one."""
    is_sum = ("+" in typed or typed.startswith("-")) and not re.search(r"[-+]([-+]|$)", typed)
    if typed in known or not is_sum:
        return [(typed, 1)]
    return [(word, _SIGNS.get(sign, 1)) for sign, word in re.findall(r"([-+]?)([^-+]+)", typed)]


def search(
    unit: Floats,
    queries: Sequence[Query],
    k: int,
    method: AnalogyMethod,
    barred: NDArray[np.intp] | None = None,
    families: Longs | None = None,
) -> Iterator[list[tuple[int, float]]]:
    """For each query, the best `k` rows of `unit`, each with its cosine to the query's sum.

    The rows in `barred` answer none of them. Of rows with equal `families`, only the best does.
    """
    adding = method == "3cosadd"
    wanted = k if families is None else k * int(np.bincount(families).max())
    size = max(1, _CELLS_PER_PRODUCT // (len(unit) * (1 if adding else 3)))
    for start in range(0, len(queries), size):
        batch = queries[start : start + size]
        goals = unit_rows(np.array([query.terms.sum(axis=0) for query in batch]))
        asked = goals if adding else np.concatenate([query.terms for query in batch])
        products = (asked @ unit.T).reshape(len(batch), -1, len(unit))
        for query, goal, to in zip(batch, goals, products, strict=True):
            scores = to[0] if adding else analogy_scores(-to[0], to[1], to[2], method)
            if barred is not None:
                scores[barred] = -np.inf
            rows = best_rows(scores, wanted, query.left_out) if goal.any() else []
            if families is not None:
                _, firsts = np.unique(families[rows], return_index=True)
                rows = [rows[at] for at in np.sort(firsts)[:k]]
            cosines = scores[rows] if adding else unit[rows] @ goal
            yield list(zip(rows, np.clip(cosines, -1, 1).tolist(), strict=True))


def analogy_scores(to_a: Floats, to_b: Floats, to_c: Floats, method: AnalogyMethod) -> Floats:
    """Score each word as "a is to b as c is to ?", by its cosines (Levy and Goldberg, 2014)."""
    if method == "3cosadd":
        scores = to_b - to_a
        scores += to_c
        return scores
    scores = (to_b + 1) * (to_c + 1)
    scores /= 2 * (to_a + 1) + 4 * _EPSILON
    return scores
