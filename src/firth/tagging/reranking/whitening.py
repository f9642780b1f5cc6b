"""The space in which vectors are compared: that of linear discriminant analysis, with shrinkage.

It plays down the directions in which documents of one tag differ, such as tone and length.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from firth.arrays.dense import Doubles
from firth.features.sentence_vectors import LENGTH, Steps, are_set, in_steps
from firth.runtime.blas import one_blas_thread
from firth.storage import Stored

# These were tuned on parts of the train splits of banking, cooking, arxiv and mathse.
SHRINKAGE, SHRINKAGE_DOCUMENTS = 1.0, 300
"""Each variance gets the mean variance added, times the first plus the second over n documents."""
_MATRIX_STEPS = 2**14
_ROWS_AT_ONCE = 4096


class Whitening(NamedTuple):
    centre: Steps
    matrix: Steps

    @classmethod
    def of(cls, centre: Doubles, scatter: Doubles, documents: int) -> Self:
        """`scatter` is that of the vectors about their own tags' centroids."""
        with one_blas_thread():
            variances, axes = np.linalg.eigh(scatter)
        variances = np.maximum(variances, 0)
        shares = variances / (variances.mean() + LENGTH)
        scales = (shares + SHRINKAGE + SHRINKAGE_DOCUMENTS / max(documents, 1e-3)) ** -0.5
        matrix = axes * (scales / scales.max() * _MATRIX_STEPS)
        return cls(np.rint(centre).astype(np.int16), np.rint(matrix).astype(np.int16))

    def __call__(self, vectors: Steps) -> NDArray[np.float32]:
        """Whole numbers, in rows of `LENGTH`. Zeros stay zeros."""
        found = np.empty(vectors.shape, np.float32)
        for first in range(0, len(vectors), _ROWS_AT_ONCE):
            rows = slice(first, first + _ROWS_AT_ONCE)
            found[rows] = in_steps(self._centred(vectors[rows]) @ self.matrix.astype(np.float64))
        return found

    def cosine_parts(self, tokens: Doubles, targets: NDArray[np.float32]) -> Doubles:
        """What each token adds to the cosine of their sum with each of the whitened `targets`."""
        parts = (tokens - self.centre / max(len(tokens), 1)) @ self.matrix.astype(np.float64)
        return np.asarray(parts @ targets.T / (np.linalg.norm(parts.sum(axis=0)) * LENGTH + 1e-30))

    def tensors(self) -> dict[str, NDArray[Any]]:
        return {"whitening.centre": self.centre, "whitening.matrix": self.matrix}

    @classmethod
    def restore(cls, stored: Stored) -> Self:
        centre = stored.tensor("whitening.centre", np.int16, None)
        return cls(centre, stored.tensor("whitening.matrix", np.int16, len(centre), len(centre)))

    def _centred(self, vectors: Steps) -> Doubles:
        return np.asarray((vectors.astype(np.float64) - self.centre) * are_set(vectors)[:, None])
