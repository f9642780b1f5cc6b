"""Start from pretrained vectors, and hold them in place as firmly as asked."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from firth.errors import FirthError
from firth.vectors.glove.kernel import Floats
from firth.vectors.glove.model import Model
from firth.vectors.model import Vectors

# About the length of a vector that GloVe has trained. Others' vectors come at any scale.
_USUAL_NORM = 3.0
_FROZEN = 1e30


@dataclass(frozen=True)
class Anchors:
    """`sources[w]` is word w's row in `pretrained`, or -1 for a new word."""

    pretrained: Vectors
    sources: NDArray[np.int64]
    hold: float
    scale: float

    @classmethod
    def of(cls, pretrained: Vectors, words: Sequence[str], hold: float) -> "Anchors":
        sources = pretrained.rows(words)
        # Zeros stand for a word that was never learned, so it is as good as new.
        sources[~pretrained.matrix[sources].any(axis=1)] = -1
        shared = pretrained.matrix[sources[sources >= 0]]
        if not shared.any():
            raise FirthError(
                "The vectors of --init have no word in common with this text, so there is nothing "
                "to start from. Check the file and --tokenizer, or train without --init."
            )
        norm = np.sqrt(np.square(shared, dtype=np.float64).sum(1).mean())
        return cls(pretrained, sources, hold, float(_USUAL_NORM / norm))

    @property
    def size(self) -> int:
        """The bytes of the pretrained vectors, and of their copy in the result."""
        return 2 * self.pretrained.matrix.nbytes

    def start(self, model: Model) -> None:
        """A held word starts with a large AdaGrad sum, which shortens its every step."""
        rows = model.rows[self.sources >= 0]
        model.vectors[rows, :, : model.dim] = self._targets()[:, None]
        model.state[rows, :2] = _FROZEN if self.hold == 1 else (1 - self.hold) ** -2

    def pull(self, model: Model) -> None:
        """Take each old word the share `hold` of the way back. Done after every epoch."""
        old = np.flatnonzero(self.sources >= 0)
        shift = np.float32(self.hold) * (self._targets() - model.word_vectors(old))
        model.vectors[model.rows[old], :, : model.dim] += shift[:, None]

    def joined(self, words: list[str], trained: Floats) -> tuple[list[str], Floats]:
        """At the pretrained scale, and followed by the pretrained words that this text lacks."""
        matrix, old = trained / np.float32(self.scale), self.sources >= 0
        if self.hold == 1:
            matrix[old] = self.pretrained.matrix[self.sources[old]]
        present = set(words)
        rest = [row for row, word in enumerate(self.pretrained.words) if word not in present]
        whole = np.empty((len(words) + len(rest), self.pretrained.dim), np.float32)
        whole[: len(words)] = matrix
        # In any other mode, NumPy would fill a copy first.
        self.pretrained.matrix.take(np.array(rest, np.int64), 0, whole[len(words) :], "clip")
        return words + [self.pretrained.words[row] for row in rest], whole

    def _targets(self) -> Floats:
        return self.pretrained.matrix[self.sources[self.sources >= 0]] * np.float32(self.scale)
