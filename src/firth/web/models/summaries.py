"""A line about each model, and a few words to try on it."""

from collections.abc import Sequence
from itertools import islice, takewhile
from typing import NamedTuple

import numpy as np

from firth.counts import Counts
from firth.tagging import Tagger
from firth.vectors import Vectors

_EXAMPLES = 6
_COMMON_WORDS = 1_500
_CLOSEST_PAIRS = 200
_SAME_ENDINGS = 10  # more than the products of any steps between unit vectors differ by


class Summary(NamedTuple):
    description: str
    examples: list[str]
    question: list[str]
    """Three words for an analogy, or two for a ratio; none if the model has too few."""


def summary_of(model: Tagger | Vectors | Counts) -> Summary:
    if isinstance(model, Tagger):
        tags = model.tags
        lists = (model.words(tag, k=50) for tag in islice(tags, _EXAMPLES))
        telling = (each.word for found in lists for each in found)
        common = set(model.vocabulary[:_COMMON_WORDS])
        words = list(dict.fromkeys(word for word in telling if word in common))
        unused = list(tags.values()).count(0)
        size = f"{len(tags):,} tags" + f" ({unused:,} known only by name)" * bool(unused)
        return Summary(f"{size}, from {model.documents:,} documents", _spread(words), [])
    size, examples = f"{len(model.words):,} words", _spread(model.words[:_COMMON_WORDS])
    if isinstance(model, Vectors):
        return Summary(f"{size}, {model.dim} dimensions", examples, _analogy(model))
    pair = examples[:2] if len(examples) > 1 else []
    return Summary(f"{size}, {model.pairs:,} pairs", examples, pair)


def _long_words(words: Sequence[str]) -> list[str]:
    """They are more often about something. Where there are too few, any word will do."""
    long = [word for word in words if len(word) > 5 and word.isalpha()]
    return long if len(long) >= _EXAMPLES else list(words)


def _spread(words: Sequence[str]) -> list[str]:
    chosen = _long_words(words)
    step = max(1, len(chosen) // _EXAMPLES)
    return chosen[step // 2 :: step][:_EXAMPLES]


def _analogy(vectors: Vectors) -> list[str]:
    """Of the close pairs of common words, two that differ most alike, if possible in spelling."""
    words = sorted(_long_words(vectors.words[:_COMMON_WORDS]), key=len)
    unit = vectors.matrix[vectors.rows(words)]
    unit /= np.maximum(np.linalg.norm(unit, axis=1, keepdims=True), 1e-30)
    cosines = unit @ unit.T
    firsts, seconds = np.triu_indices(len(words), 1)
    closest = np.argsort(-cosines[firsts, seconds], kind="stable")[:_CLOSEST_PAIRS]
    pairs = np.stack([firsts[closest], seconds[closest]], axis=1)
    are_apart = (pairs[:, None, :, None] != pairs[None, :, None, :]).all(axis=(2, 3))
    if not are_apart.any():
        return []
    steps = unit[pairs[:, 1]] - unit[pairs[:, 0]]
    endings = np.array([_endings(words[first], words[second]) for first, second in pairs])
    are_alike = endings[:, None] == endings
    likeness = np.where(are_apart, steps @ steps.T + _SAME_ENDINGS * are_alike, -np.inf)
    one, other = divmod(int(likeness.argmax()), len(pairs))
    return [words[row] for row in (*pairs[one], pairs[other, 0])]


def _endings(first: str, second: str) -> str:
    """What two words don't share: "x ces" for "matrix" and "matrices"."""
    shared = len(list(takewhile(bool, map(str.__eq__, first, second))))
    return f"{first[shared:]} {second[shared:]}"
