"""What a word's letters say of its vector: it is like those of the words that are spelled like it.

Two spellings are compared by the cosine of their runs of letters, the features of fastText
(Bojanowski and others, 2017). This needs no training, so it serves any vectors.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from firth.arrays.dense import Doubles, Floats, best_rows, unit_rows
from firth.arrays.ragged import Ragged, Sparse, ranges, runs_of
from firth.runtime.parallel import Pool
from firth.text.letter_hashes import LetterHashes
from firth.text.rules import fold

# Tuned; see `training`. The lengths of the runs, and the scale of one that n words share: n^-0.2.
_SIZES, _COMMONNESS_POWER = (3, 4, 5, 6), 0.2
# Tuned. In a guess, a word weighs its spelling's cosine to this power.
_GUESS_POWER, _WORDS_PER_GUESS = 2.5, 300
# Tuned; see `smoothed` for the formula.
_AGREEMENT_OFFSET, _LITTLE_EVIDENCE, _STRENGTH, _RARITY_POWER = 0.25, 0.45, 1.9, 0.3
# Chosen by hand. Commoner runs and lower cosines would take most of the time, and say little.
_MOST_SHARING, _LEAST_COSINE = 100, 0.15
_MOST_LETTERS, _CELLS_PER_CALL = 40, 50_000


def runs_of_letters(words: Sequence[str]) -> Ragged:
    """The hash of each run of each word, in any letter case. The spaces round it count too."""
    hashes = LetterHashes([fold(word[:_MOST_LETTERS]) for word in words])
    counts = (hashes.lengths[:, None] + 1 - _SIZES).clip(0)
    runs = ranges(hashes.starts.repeat(len(_SIZES)), counts.ravel())
    sizes = np.tile(_SIZES, len(words)).repeat(runs.lengths)
    return Ragged(runs.starts[:: len(_SIZES)], hashes.between(runs.values, runs.values + sizes))


class LetterIndex:
    """`matrix` has a row of length 1 for each word, and a column for each of `keys`."""

    def __init__(self, words: Sequence[str]) -> None:
        runs = runs_of_letters(words)
        self.keys, columns, self.sharing = np.unique(runs.values, False, True, True)
        self.scales = (self.sharing**-_COMMONNESS_POWER).astype(np.float32)
        values, rows = self.scales[columns], runs.rows
        values /= np.sqrt(np.bincount(rows, values**2))[rows]
        self.matrix = Sparse(runs.starts, columns.astype(np.int32), values)


class Guesser:
    def __init__(self, words: Sequence[str], matrix: Floats) -> None:
        self._index, self._unit = LetterIndex(words), unit_rows(matrix)
        self._words_of_run = self._index.matrix.transposed(len(self._index.keys))
        self._length = np.median(np.linalg.norm(matrix, axis=1))

    def alike(self, word: str) -> tuple[NDArray[np.intp], Doubles]:
        """The rows of the words that are spelled most like it, likest first, and their weights."""
        runs, keys = runs_of_letters([word]).values, self._index.keys
        places = keys.searchsorted(runs)
        places = places[keys.searchsorted(runs, "right") > places]
        cells = self._words_of_run.take(places)
        products = self._index.scales[places][cells.pattern.rows] * cells.values
        cosines = np.bincount(cells.columns, products, len(self._unit))
        rows = np.flatnonzero(cosines)
        if len(rows):
            rows = rows[best_rows(cosines[rows], _WORDS_PER_GUESS, ())]
        return rows, cosines[rows].astype(np.float64) ** _GUESS_POWER

    def guess(self, word: str) -> Floats:
        """Their weighted mean, at a typical vector's length."""
        rows, weights = self.alike(word)
        total = weights.astype(np.float32) @ self._unit[rows]
        guess: Floats = unit_rows(total[None])[0] * self._length
        return guess


def smoothed(
    words: Sequence[str], unit: Floats, counts: NDArray[Any], weight: float, pool: Pool
) -> Floats:
    """Move each word towards those that are like it both in spelling and in use.

    v_i gains s_i × Σ t_ij v_j / (Σ t_ij + LITTLE_EVIDENCE), where
    s_i = weight × STRENGTH × (count_i / 10)^-RARITY_POWER, and
    t_ij = the spellings' cosine² × max(v_i · v_j + AGREEMENT_OFFSET, 0).
    That last factor keeps apart words that only look alike.
    """
    index = LetterIndex(words)
    sharing = index.sharing[index.matrix.columns]
    letters = index.matrix.where((sharing > 1) & (sharing <= _MOST_SHARING))
    words_of_run = letters.transposed(len(index.keys)).to_scipy(len(words))
    strengths = weight * _STRENGTH * (np.maximum(counts, 5) / 10) ** -_RARITY_POWER

    def moved(rows: slice) -> Floats:
        alike = Sparse.of_scipy(letters.part(rows).to_scipy(len(index.keys)) @ words_of_run)
        alike = alike.where(alike.values >= _LEAST_COSINE)
        own = alike.pattern.rows + rows.start
        agreement = np.einsum("ij,ij->i", unit[own], unit[alike.columns]) + _AGREEMENT_OFFSET
        t = alike._replace(values=alike.values**2 * agreement.clip(0) * (own != alike.columns))
        matrix = t.to_scipy(len(words))
        shares = strengths[rows] / (matrix.sum(axis=1) + _LITTLE_EVIDENCE)
        return unit_rows(unit[rows] + shares[:, None].astype(np.float32) * (matrix @ unit))

    return np.concatenate(pool.run(moved, runs_of(letters.pattern.lengths + 1, _CELLS_PER_CALL)))
