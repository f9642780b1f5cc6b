"""A word's contexts as vectors.

A context is the sum of the vectors of the words round one occurrence, and a word's use is the mean
of its contexts (Khodak and others, 2018; Rodriguez, Spirling and Stewart, 2023). Each block of text
counts once, so that one document on an odd subject can't make a word stand out.
"""

from itertools import pairwise

import numpy as np

from firth.arrays.dense import Floats, Longs, unit_rows
from firth.arrays.ragged import Integers, Ragged, Sparse, ranges
from firth.counts.tokens.kernels import END
from firth.counts.tokens.stream import TokenStream
from firth.runtime.blas import one_blas_thread
from firth.runtime.resources import Resources
from firth.vectors.comparison.options import StudyOptions
from firth.vectors.comparison.study.blocks import Blocks
from firth.vectors.comparison.study.products import product, widened
from firth.vectors.options import VectorOptions
from firth.vectors.queries import VectorQueries
from firth.vectors.texts import weights_of_counts
from firth.vectors.training.blend import WHITENING, principal_components
from firth.vectors.training.marginals import Marginals
from firth.vectors.training.run import Run
from firth.vectors.training.svd import iterations_for, randomised_svd

# Chosen by hand: the fewest blocks that can speak for a word, and the most occurrences that speak
# for a block.
FEWEST_BLOCKS, MOST_OCCURRENCES = 5, 10
_BACKGROUND_SAMPLE = 30_000
_HALF_WEIGHT_SHARE = 0.01
"""A word that is this share of the text counts half in a context, and one d places away 1/d. Both
were tuned on words that were swapped in samples of arxiv's and mathse's train splits."""


def train_vectors(stream: TokenStream, options: StudyOptions, resources: Resources) -> Floats:
    """From all groups together, so that a context means the same in each. Rough ones serve."""
    training = VectorOptions(method="svd", window=options.window, seed=options.seed)
    run, counts = Run(VectorQueries, stream, training, resources), stream.vocabulary.counts
    marginals = Marginals.counted(run)
    with one_blas_thread():
        matrix = randomised_svd(marginals, run.dim, options.seed, run.pool, iterations_for(run, 1))
        spread = principal_components([(matrix, 1)], counts.astype(np.float64), WHITENING, run.pool)
    return unit_rows(spread)


class Contexts:
    def __init__(self, blocks: Blocks, vectors: Floats, window: int) -> None:
        self._blocks, self._window = blocks, window
        weights = weights_of_counts(blocks.places.lengths, _HALF_WEIGHT_SHARE)
        self._vectors = widened(vectors * weights[:, None])
        self._nearness = np.tile(1 / np.arange(1, window + 1, dtype=np.float32), 2)
        self.backgrounds = np.array([self._background(*run) for run in pairwise(blocks.bounds)])

    def at(self, places: Integers) -> Floats:
        """Less the mean context of their group, which leaves what is particular to a word."""
        contexts = self._whole(places)
        contexts -= self.backgrounds[self._blocks.bounds.searchsorted(places) - 1]
        return contexts

    def means(self, places: Ragged, most: int = MOST_OCCURRENCES) -> Floats:
        """The mean context of each row, from the `most` of its places."""
        starts, chosen = thinned(places, most)
        return _row_means(starts, self.at(chosen))

    def _whole(self, places: Integers) -> Floats:
        words = self._blocks.near(places, self._window)
        weights = Sparse.of_rows(words.clip(0), (words != END) * self._nearness)
        return unit_rows(product(weights, self._vectors))

    def _background(self, start: int, stop: int) -> Floats:
        places = np.arange(start, stop, 1 + (stop - start) // _BACKGROUND_SAMPLE)
        contexts = self._whole(places[self._blocks.ids[places] != END])
        mean: Floats = contexts.sum(axis=0) / max(len(contexts), 1)
        return mean


def thinned(places: Ragged, most: int) -> Ragged:
    """At most so many of each row, at even steps."""
    lengths, taken = places.lengths, ranges(0, np.minimum(places.lengths, most))
    row = taken.rows
    chosen = places.starts[row] + taken.values * lengths[row] // taken.lengths[row]
    return Ragged(taken.starts, places.values[chosen])


def _row_means(starts: Longs, rows: Floats) -> Floats:
    """The mean of each run of `rows`; zeros for an empty run."""
    runs = Ragged(starts, np.arange(len(rows), dtype=np.int32))
    shares = (1 / runs.lengths[runs.rows]).astype(np.float32)
    return product(Sparse(*runs, shares), rows)
