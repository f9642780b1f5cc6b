"""Find the forms of each word, such as walk, walks and walked, with no knowledge of the language.

A *change* puts one ending in place of another, such as -ies for -y. It keeps the meaning if the
many pairs of words that differ by it are also used alike (after Soricut and Och, 2015).

Changes at the start of a word are never trusted. Opposites are used alike too, so by their use
un- and non- can't be told from -ed and -ing.
"""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from firth.arrays.dense import Doubles, Floats, Longs
from firth.arrays.ragged import ranges
from firth.text.letter_hashes import LetterHashes

# Chosen by hand. A stem with more endings, such as con-, is shared by chance and costs the most.
_SHORTEST_STEM, _LONGEST_ENDING, _MOST_ENDINGS = 3, 6, 50
# Tuned; see `training`. A change needs this many pairs, and as many again are assumed against it.
FEW_PAIRS = 5
# Tuned. A pair's log odds of being related rise by SLOPE for each standard deviation that its
# cosine lies above chance, and are those of its change at EVEN. No change alone makes a pair
# surer than SUREST, or -s would join `these` to `theses`.
_SLOPE, _EVEN, _SUREST = 1.5, 1.6, 0.6
# Tuned. Trust in a change grows from none to full as its pairs come this close, as a share of how
# close the commonest change's pairs are. In English, -less lies just below, and -ed at the top.
_TRUSTED = (0.58, 0.75)
# Chosen by hand. To fold two words together, their change needs this share of the most regular
# one's regularity, and they need this closeness.
_FOLDED_REGULARITY, _FOLDED_CLOSENESS = 0.025, 0.65
_ROUNDS, _PAIRS_PER_PRODUCT = 5, 4096
_NOT_IN_AN_ENDING = re.compile(r"[\d_\s]")


class FormPairs(NamedTuple):
    """Word `second[n]` is word `first[n]` after change number `change[n]`."""

    first: Longs
    second: Longs
    change: Longs
    closeness: Doubles
    """How far their cosine is above chance. 1 is usual for the commonest change."""
    related: Doubles
    """The chance that the two are forms of one word, unlike car and care."""
    trust: Doubles
    """How well their change keeps the meaning, from 0 to 1."""

    def trusted(self) -> "FormPairs":
        return FormPairs._make(each[self.trust > 0] for each in self)


def form_pairs(words: Sequence[str], unit: Floats) -> FormPairs:
    """The pairs of `words` that differ by a change, and what their vectors show of it."""
    first, second, change = _candidates(words)
    if not len(change):
        return FormPairs(first, second, change, *np.zeros((3, 0)))
    # The pairs are in the order of their stems' hashes, so this joins unrelated words.
    by_chance = _cosines(unit, first, np.roll(second, len(second) // 2))
    spread = max(by_chance.std(), unit.shape[1] ** -0.5)  # that of random directions
    closeness = (_cosines(unit, first, second) - by_chance.mean()) / spread
    related = _related(change, closeness)
    support = np.bincount(change, related)
    usual = np.bincount(change, related * closeness) / (support + FEW_PAIRS)
    standard = max(usual[support.argmax()], _EVEN)
    trust = np.interp(usual / standard, _TRUSTED, (0, 1))[change]
    return FormPairs(first, second, change, closeness / standard, related, trust)


def families(words: Sequence[str], unit: Floats) -> Longs:
    """For each word, the first row among its forms.

    A word joins only the closest of its earlier forms, so that a doubtful one such as `cared`
    can't join the families of `car` and `care`.
    """
    pairs = form_pairs(words, unit).trusted()
    # Inflection gives many related pairs, and few chance ones.
    support = np.bincount(pairs.change, pairs.related)[pairs.change]
    regularity = support**2 / np.bincount(pairs.change)[pairs.change]
    regular = regularity >= _FOLDED_REGULARITY * regularity.max(initial=0)
    order = np.argsort(-pairs.closeness, kind="stable")
    order = order[(regular & (pairs.closeness >= _FOLDED_CLOSENESS))[order]]
    earlier, later = np.sort([pairs.first[order], pairs.second[order]], axis=0)
    joining, best = np.unique(later, return_index=True)
    heads = np.arange(len(words))
    heads[joining] = earlier[best]
    while (heads != heads[heads]).any():
        heads = heads[heads]
    return heads


def _candidates(words: Sequence[str]) -> tuple[Longs, Longs, Longs]:
    """Pairs of words that share a stem, and the number of their change, if it has enough pairs."""
    hashes = LetterHashes(words)
    last_parts = [len(_NOT_IN_AN_ENDING.split(word)[-1]) for word in words]
    longest = np.minimum(last_parts, hashes.lengths - 2 - _SHORTEST_STEM).clip(-1, _LONGEST_ENDING)
    ends = hashes.starts + hashes.lengths
    cuts = ranges(ends - 1 - longest, longest + 1)
    row, at = cuts.rows.astype(np.int64), cuts.values
    stem, endings_of_stem = _numbered(hashes.between(hashes.starts[row], at))
    ending, stems_of_ending = _numbered(hashes.between(at, ends[row]))
    kept = np.flatnonzero((endings_of_stem <= _MOST_ENDINGS) & (stems_of_ending >= FEW_PAIRS))
    kept = kept[np.lexsort((ending[kept], stem[kept]))]
    row, at, stem, ending = row[kept], at[kept], stem[kept], ending[kept]
    after = np.arange(1, len(stem) + 1)
    partners = ranges(after, stem.searchsorted(stem, "right") - after)
    # Two endings that start alike give the same pair again under a longer stem.
    letter = hashes.between(at, at + 1)
    partners = partners.where(letter[partners.rows] != letter[partners.values])
    a, b = partners.rows, partners.values
    change, pairs_of_change = _numbered(ending[a] << 32 | ending[b])
    enough = pairs_of_change >= FEW_PAIRS
    return row[a[enough]], row[b[enough]], _numbered(change[enough])[0]


def _numbered(keys: NDArray[Any]) -> tuple[Longs, Longs]:
    """For each key, its number among the distinct ones, and how often it occurs."""
    _, numbers, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return numbers, counts[numbers]


def _cosines(unit: Floats, first: Longs, second: Longs) -> Doubles:
    parts = (slice(at, at + _PAIRS_PER_PRODUCT) for at in range(0, len(first), _PAIRS_PER_PRODUCT))
    products = [np.einsum("ij,ij->i", unit[first[part]], unit[second[part]]) for part in parts]
    return np.concatenate(products, dtype=np.float64)


def _related(change: Longs, closeness: Doubles) -> Doubles:
    """Each change's pairs are a mixture of related and chance ones. Fit its shares by EM."""
    evidence = np.exp((_SLOPE * (closeness - _EVEN)).clip(-30, 30))
    related: Doubles = evidence / (evidence + 1)
    pairs = np.bincount(change)
    for _ in range(_ROUNDS):
        share = (np.bincount(change, related) / (pairs + FEW_PAIRS)).clip(max=_SUREST)[change]
        related = share * evidence / (share * evidence + 1 - share)
    return related
