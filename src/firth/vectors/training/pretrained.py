"""The vectors that a training starts from, matched to the words of its corpus."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from firth.arrays.dense import Floats, Longs
from firth.errors import FirthError
from firth.vectors.table import VectorTable

# About the length of a vector that GloVe has trained. Others' vectors come at any scale.
_USUAL_NORM = 3.0


@dataclass(frozen=True)
class Pretrained:
    """`sources[w]` is word w's row in `vectors`, or -1 for a new word. `old` marks the others."""

    vectors: VectorTable
    sources: Longs
    old: NDArray[np.bool_]
    hold: float
    scale: np.float32

    @classmethod
    def of(cls, vectors: VectorTable, words: Sequence[str], hold: float) -> "Pretrained":
        sources = vectors.rows(words)
        # Zeros stand for a word that was never learned, so it is as good as new.
        sources[~vectors.matrix[sources].any(axis=1)] = -1
        old = sources >= 0
        if not old.any():
            raise FirthError(
                "The vectors of --init have no word in common with this text, so there is nothing "
                "to start from. Check the file and --tokenizer, or train without --init."
            )
        norm = np.sqrt(np.square(vectors.matrix[sources[old]], dtype=np.float64).sum(1).mean())
        return cls(vectors, sources, old, hold, np.float32(_USUAL_NORM / norm))

    def targets(self) -> Floats:
        """The old words' vectors, at the scale of the training."""
        return self.vectors.matrix[self.sources[self.old]] * self.scale

    def joined(self, words: list[str], trained: Floats) -> tuple[list[str], Floats]:
        """At the pretrained scale, and followed by the pretrained words that this text lacks."""
        present = set(words)
        rest = [row for row, word in enumerate(self.vectors.words) if word not in present]
        whole = self.vectors.matrix[[*self.sources, *rest]]
        moved = ~self.old | (self.hold < 1)
        whole[: len(words)][moved] = trained[moved] / self.scale
        return words + [self.vectors.words[row] for row in rest], whole
