"""Tell text from noise: do some words go together more often than by chance?

Any cloud of points can be cut into groups, and often into the same ones each time. So the test is
on the words, against the same words dealt out to the documents at random.
"""

import math

import numpy as np

from firth.arrays.ragged import Ragged, Sparse, ranges
from firth.features.passages import Passages, Texts
from firth.runtime.parallel import Pool
from firth.text import Tokenizer

_DOCUMENTS, _PAIRS_OF_WORDS, _SHUFFLES = 2000, 2_000_000, 16
_LEAST_DEVIATIONS = 5


def is_noise(tokenizer: Tokenizer, texts: Texts, pool: Pool) -> bool:
    spread = range(0, len(texts.titles), len(texts.titles) // _DOCUMENTS + 1)
    ids = Passages.read(tokenizer, texts.take(spread)).ids
    most = math.isqrt(_PAIRS_OF_WORDS // ids.height)
    words = ranges(ids.starts[:-1], np.minimum(ids.lengths, most)).mapped(ids.values)

    def shuffled(seed: int) -> float:
        values = np.random.default_rng(seed).permutation(words.values)
        return _association(words._replace(values=values))

    chance = np.array(pool.run(shuffled, range(_SHUFFLES)))
    return bool(_association(words) <= chance.mean() + _LEAST_DEVIATIONS * chance.std())


def _association(words: Ragged) -> float:
    """The sum of the squared covariances of pairs of words, less what single documents give."""
    counts = Sparse.of_ones(words).to_scipy(int(words.values.max(initial=0)) + 1).copy()
    counts.sum_duplicates()
    idf = np.log(words.height / np.bincount(counts.indices)[counts.indices])
    rows = Sparse.of_scipy(counts)._replace(values=idf).unit_rows().to_scipy(counts.shape[1])
    rows = rows.astype(np.float64)
    squares, means = rows.power(2), rows.sum(axis=0) / words.height**0.5
    # With no array of words × words: the covariances are rowsᵀ rows - means meansᵀ.
    total = (
        (rows.T @ rows).power(2).sum() - 2 * np.square(rows @ means).sum() + (means @ means) ** 2
    )
    variances = np.square(squares.sum(axis=0) - means**2).sum()
    singles = np.square(squares.sum(axis=1)).sum() - squares.power(2).sum()
    return round(float(total - variances - singles), 6)
