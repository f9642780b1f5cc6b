"""Which of two words a third belongs to: the ratio P[a, x] / P[b, x]."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from firth.arrays.dense import Doubles
from firth.counts.intervals import lowest_share
from firth.counts.table import CountTable
from firth.errors import FirthError, listed
from firth.text import Vocabulary, english_stop_words

# Chosen on 16 pairs of words in a million tokens of Wikipedia. At 1 the lists fill with words
# such as "the", and at 2 they lose "orthodox" for church and temple.
TELLING_RATIO = 1.5
# In any language, a word that makes up this share of a real text is one of grammar. Chosen by hand
# on English and German abstracts. A text with a few hundred distinct words has no such line.
_GRAMMAR_SHARE, _REAL_VOCABULARY = 0.005, 1_000
# A text of fewer tokens is a worked example. It supports nothing, and every word is of interest.
_EXAMPLE_TOKENS = 50


@dataclass(frozen=True)
class Ratio:
    """How a probe word compares between two words, a and b.

    Attributes:
        log_ratio: ln(P(word | a) / P(word | b)), which is positive if it leans to a.
        difference: P(word | a) − P(word | b).
        count: How often the word occurs in the corpus.
        estimated: It never stands near one of the two, so the observed ratio is not finite. The
            ratio is then 1 plus the count that the empty cell would have if the word went with
            both alike.
        low, high: The ends of `log_ratio`'s 95% interval. None where the counts set no bound.
    """

    word: str
    log_ratio: float
    difference: float
    count: int
    estimated: bool
    low: float | None = None
    high: float | None = None

    @property
    def side(self) -> int:
        """1 if the word goes with a, -1 if with b, and 0 if the interval leaves that open."""
        return ((self.low or 0) > 0) - ((self.high or 0) < 0)


def ratios_of(
    counts: CountTable, a: str, b: str, probes: Iterable[str] | None, k: int
) -> list[Ratio]:
    """See `Counts.ratios`."""
    pair = [counts.index.row(a), counts.index.row(b)]
    if pair[0] == pair[1]:
        raise FirthError(f"{a!r} and {b!r} are the same word. A ratio compares two.")
    asked = [] if probes is None else list(map(counts.index.row, listed("probes", probes)))
    row_a, row_b = rows = counts.rows(pair)
    for word, row in zip((a, b), rows, strict=True):
        if not row.any():
            raise FirthError(f"{word!r} never stands near another word in these counts.")
    chosen = asked or _telling_probes(counts.vocabulary, row_a, row_b, _unlisted(counts, pair), k)
    found = _ratios(counts.vocabulary, row_a, row_b, chosen)
    return found if asked else sorted(found, key=lambda ratio: -ratio.log_ratio)


def _ratios(vocabulary: Vocabulary, a: Doubles, b: Doubles, probes: Sequence[int]) -> list[Ratio]:
    """`a` and `b` are the two words' rows of X."""
    near_a, near_b, sum_a, sum_b = a[probes], b[probes], a.sum(), b.sum()
    p_a, p_b = near_a / sum_a, near_b / sum_b
    # An empty cell says little where little was expected, so both sides gain what one meeting
    # would give that cell.
    prior = (near_a == 0) / sum_a + (near_b == 0) / sum_b
    log_ratios = np.log((p_a + prior) / (p_b + prior))
    lows, highs = _lowest(near_a, near_b, sum_b / sum_a), -_lowest(near_b, near_a, sum_a / sum_b)
    return [
        Ratio(
            vocabulary.words[x],
            float(log_ratios[at]),
            float(p_a[at] - p_b[at]),
            int(vocabulary.counts[x]),
            bool(prior[at]),
            low=float(lows[at]) if np.isfinite(lows[at]) else None,
            high=float(highs[at]) if np.isfinite(highs[at]) else None,
        )
        for at, x in enumerate(probes)
    ]


def _unlisted(counts: CountTable, pair: list[int]) -> list[int]:
    """The two words, and those of grammar: "an" only tells that a word starts with a vowel.

    They are what tells two such words apart, though, as "her" does "she" from "he".
    """
    frequencies = counts.vocabulary.counts
    grammar = {counts.index.token_row(word) for word in english_stop_words()}
    if len(frequencies) >= _REAL_VOCABULARY:
        grammar.update(np.flatnonzero(frequencies > _GRAMMAR_SHARE * frequencies.sum()).tolist())
    return pair if grammar.issuperset(pair) else [*pair, *grammar]


def _telling_probes(
    vocabulary: Vocabulary, a: Doubles, b: Doubles, left_out: Sequence[int], k: int
) -> list[int]:
    """For each side, at most `k` words: those whose ratio's interval lies farthest from 1.

    The ratio alone would pick words seen once, and its significance alone would pick "the".
    """
    tokens, chosen = max(vocabulary.counts.sum(), 1), []
    for own, other in ((a, b), (b, a)):
        words = np.setdiff1d(np.flatnonzero(own * other.sum() > other * own.sum()), left_out)
        lows = _lowest(own[words], other[words], other.sum() / own.sum())
        # A word that only shuns the other side says nothing of this one.
        by_chance = own.sum() * vocabulary.counts[words] / tokens
        attracted = own[words] >= np.maximum(TELLING_RATIO * by_chance, 2)
        telling = attracted & (lows >= np.log(TELLING_RATIO)) | (tokens < _EXAMPLE_TOKENS)
        chosen += words[telling][np.argsort(-lows[telling], kind="stable")[:k]].tolist()
    return chosen


def _lowest(own: Doubles, other: Doubles, size_of_other: float) -> Doubles:
    """The lower end of ln(own / other · size_of_other), from own's share of the two cells."""
    share = lowest_share(own, other)
    with np.errstate(divide="ignore"):
        return np.log(share / (1 - share) * size_of_other)
