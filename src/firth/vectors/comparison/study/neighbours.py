"""The words that are nearest to a use, in the one space of all groups' vectors.

A linear map, learned from all words, turns a mean context into the vector that a word with such
contexts would have: the "à la carte" embedding (Khodak and others, 2018), as conText uses it.
"""

from functools import cache, reduce

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, stdtrit

from firth.arrays.dense import Doubles, Floats, best_rows, unit_rows
from firth.arrays.ragged import Integers
from firth.counts.intervals import TAIL
from firth.counts.tokens.kernels import END
from firth.vectors.comparison.results import NEIGHBOURS
from firth.vectors.comparison.study.blocks import Blocks
from firth.vectors.comparison.study.contexts import Contexts

# Chosen by hand: from how many words the map is learned, and how many contexts of each.
_WORDS, _OCCURRENCES, _WORDS_AT_ONCE, _RIDGE = 5_000, 100, 250, 0.01
_FEWEST_SIGHTINGS = 3
_RESAMPLES, _RIVALS = 200, 200


class Space:
    def __init__(self, blocks: Blocks, contexts: Contexts, vectors: Floats) -> None:
        self._blocks, self.vectors, self._counts = blocks, vectors, cache(self._counted)
        words = np.arange(min(len(self.vectors), _WORDS))
        runs = np.split(words, range(_WORDS_AT_ONCE, len(words), _WORDS_AT_ONCE))
        uses = [contexts.means(blocks.places.take(run), _OCCURRENCES) for run in runs]
        given = unit_rows(np.concatenate(uses)).astype(np.float64)
        products = given.T @ given
        products += _RIDGE * len(words) / len(products) * np.eye(len(products))
        self.map = np.linalg.solve(products, given.T @ vectors[words]).astype(np.float32)

    def nearest(
        self, word: int, contexts: Floats, groups: NDArray[np.bool_], k: int = NEIGHBOURS
    ) -> list[int]:
        """To the mean of `contexts`. Only a word that these `groups` have can be near it."""
        cosines = self.vectors @ (contexts.mean(axis=0) @ self.map)
        is_there = self._counts(groups.tobytes()) >= _FEWEST_SIGHTINGS
        return best_rows(np.where(is_there & self.vectors.any(axis=1), cosines, -np.inf), k, [word])

    def with_intervals(
        self, word: int, contexts: Floats, groups: NDArray[np.bool_], seed: int
    ) -> tuple[list[int], Doubles, Doubles, Doubles]:
        """The nearest words, their cosines, and the ends of those cosines' 95% intervals.

        A cosine is too high for having been chosen as high. So each resample of the blocks chooses
        its own nearest words, and the next resample shows how far their cosines then move.
        """
        rivals = self.nearest(word, contexts, groups, _RIVALS)
        if not rivals:
            return [], np.zeros(0), np.zeros(0), np.zeros(0)
        uses, size = contexts @ self.map, len(contexts)
        draws = np.random.default_rng(seed).multinomial(size, [1 / size] * size, _RESAMPLES)
        mean = uses.mean(axis=0, keepdims=True)
        # Resamples of a few blocks are too much alike, by as much as Student's t allows for.
        stretch = np.sqrt(size / (size - 1)) * stdtrit(size - 1, TAIL) / ndtri(TAIL)
        resampled = mean + stretch * (draws / size @ uses - mean)
        [cosines], others = (unit_rows(each) @ self.vectors[rivals].T for each in (mean, resampled))
        chosen = np.argsort(-others, axis=1, kind="stable")[:, :NEIGHBOURS]
        errors = np.take_along_axis(others - np.roll(others, 1, axis=0), chosen, axis=1)
        below, above = np.quantile(errors, [1 - TAIL, TAIL])
        best = cosines[:NEIGHBOURS].astype(np.float64)
        ends = (best - max(below, 0)).clip(-1), (best - min(above, 0)).clip(max=1)
        return rivals[:NEIGHBOURS], best, *ends

    def _counted(self, groups: bytes) -> Integers:
        """Each word's sightings in the groups that are marked."""
        marks, size = np.frombuffer(groups, np.bool_), len(self.vectors)
        if marks.sum() > 1:
            singles = np.eye(len(marks), dtype=np.bool_)[marks]
            return reduce(np.add, (self._counts(single.tobytes()) for single in singles))
        ids = self._blocks.ids[slice(*self._blocks.bounds[marks.argmax() :][:2])]
        return np.bincount(ids[ids != END], minlength=size)[:size].astype(np.int32)
