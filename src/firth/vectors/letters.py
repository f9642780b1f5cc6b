"""Guess an unknown word's vector: it is like those of the words that are spelled like it.

Two spellings are compared by the cosine of their runs of letters, the features of fastText
(Bojanowski and others, 2017). This needs no training, so it serves any vectors.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from firth.arrays.dense import Doubles, Floats, best_rows, unit_rows
from firth.arrays.ragged import Ragged, Sparse, ranges
from firth.text.letter_hashes import LetterHashes
from firth.text.rules import fold

# Tuned; see `training`. The lengths of the runs, and the scale of one that n words share: n^-0.2.
_SIZES, _COMMONNESS_POWER = (3, 4, 5, 6), 0.2
# Tuned. In a guess, a word weighs its spelling's cosine to this power.
_GUESS_POWER, _WORDS_PER_GUESS = 2.5, 300
_MOST_LETTERS = 40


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
        self.keys, columns, sharing = np.unique(runs.values, False, True, True)
        self.scales = (sharing**-_COMMONNESS_POWER).astype(np.float32)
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
