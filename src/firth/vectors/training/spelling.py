"""The last step of `blend`: a word learns from its other forms, and a rare one from its stem."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from firth.arrays.dense import Doubles, Floats, Longs, unit_rows
from firth.text.letter_hashes import LetterHashes
from firth.vectors.forms import FEW_PAIRS, FormPairs, form_pairs

# Tuned, like all here. `_from_forms` and `_from_beginnings` have the formulas.
FORMS_WEIGHT, _SHIFT_WEIGHT, _COUNT_POWER, _LITTLE_EVIDENCE = 2.0, 2, 0.2, 1.5
BEGINNINGS_WEIGHT, _RARITY_POWER, _BEGINNINGS = 1.0, 0.6, (4, 5, 6, 7, 8)
_SURENESS_POWER = 0.4
# Chosen by hand. Many words are another word and a letter or two, by chance.
_SHORTEST_SUFFIX = 3
# The count that the weights are stated for. A rarer word moves no further.
_RARE = 5


def with_spelling(words: Sequence[str], unit: Floats, counts: Longs, weight: float) -> Floats:
    n, pairs = np.maximum(counts / _RARE, 1), form_pairs(words, unit)
    unit = unit_rows(unit + _from_forms(pairs.trusted(), unit, n, weight * FORMS_WEIGHT))
    stems = _doubtful_stems(words, pairs)
    return unit_rows(unit + _from_beginnings(words, stems, unit, n, weight * BEGINNINGS_WEIGHT))


def _from_forms(pairs: FormPairs, unit: Floats, n: Doubles, weight: float) -> Floats:
    """What its other forms j say of each word i: `walked` is `walk`, plus the usual shift of -ed.

    weight × n_i^-COUNT_POWER × Σ t_ij (v_j + SHIFT_WEIGHT × shift_ji) / (Σ t_ij + LITTLE_EVIDENCE)

    with t_ij = related_ij² × trust_ij × n_j^COUNT_POWER. Common words have sure vectors, so `good`
    and `goods` must be closer than rare ones: the odds of related_ij are divided by
    min(n_i, n_j)^SURENESS_POWER.
    """
    i, j = np.r_[pairs.second, pairs.first], np.r_[pairs.first, pairs.second]
    related, change = np.tile(pairs.related, 2), np.tile(pairs.change, 2)
    related /= related + (1 - related) * np.minimum(n[i], n[j]) ** _SURENESS_POWER
    forwards, changes = np.repeat([1, -1], len(pairs.change)), change.max(initial=0) + 1
    # A change with few pairs has an unsure shift, which is shrunk.
    shares = related / (np.bincount(change, related)[change] / 2 + FEW_PAIRS)
    shifts = _sums(change, forwards * shares, unit, i, changes)
    t = related**2 * np.tile(pairs.trust, 2) * n[j] ** _COUNT_POWER
    t *= weight * n[i] ** -_COUNT_POWER / (np.bincount(i, t)[i] + _LITTLE_EVIDENCE)
    moves = _sums(i, t, unit, j, len(unit))
    moves += _sums(i, _SHIFT_WEIGHT * forwards * t, shifts, change, len(unit))
    return moves


def _doubtful_stems(words: Sequence[str], pairs: FormPairs) -> Longs:
    """For a word such as `gapless`, with a suffix that is not trusted, its stem's length; or 0."""
    lengths, doubted = np.zeros(len(words), np.int64), pairs.trust == 0
    rows = np.column_stack([pairs.first, pairs.second])[doubted]
    for stem, word in np.r_[rows, rows[:, ::-1]].tolist():
        if words[word][:-_SHORTEST_SUFFIX].startswith(words[stem]):
            lengths[word] = max(lengths[word], len(words[stem]))
    return lengths


def _from_beginnings(
    words: Sequence[str], stems: Longs, unit: Floats, n: Doubles, weight: float
) -> Floats:
    """weight × n_i^-RARITY_POWER × the mean of the other words that begin as word i does.

    That is averaged over beginnings of several lengths. Word i counts as zeros in each mean. A
    beginning counts only if it is longer than the word's item of `stems`.
    """
    hashes, sizes = LetterHashes(words), np.array(_BEGINNINGS)[:, None]
    # The hashes have a space on each side of a word.
    ends = hashes.starts + np.minimum(sizes + 1, hashes.lengths - 1)
    keys = hashes.between(hashes.starts, ends) + sizes.astype(np.uint64)
    is_counted = sizes > stems
    _, group, members = np.unique(keys[is_counted], return_inverse=True, return_counts=True)
    shared = members[group] > 1
    i, t = is_counted.nonzero()[1][shared], 1 / members[group[shared]]
    distinct, group = np.unique(group[shared], return_inverse=True)
    t *= weight * n[i] ** -_RARITY_POWER / len(sizes)
    totals = _sums(group, np.ones(len(i)), unit, i, len(distinct))
    moves = _sums(i, t, totals, group, len(unit))
    moves -= np.bincount(i, t, len(unit))[:, None].astype(np.float32) * unit
    return moves


def _sums(into: Longs, weights: Doubles, matrix: Floats, rows: Longs, height: int) -> Floats:
    """Row `into[n]` gets `weights[n]` times `matrix[rows[n]]`."""
    by = csr_array((weights.astype(np.float32), (into, rows)), shape=(height, len(matrix)))
    product: Floats = by @ matrix
    return product
