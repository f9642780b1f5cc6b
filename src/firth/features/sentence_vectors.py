"""Documents as an encoder's vectors, in whole numbers so that their products are exact."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firth.encoder import Encoder
from firth.features.passages import Texts
from firth.text import markup

LENGTH = 2**11
"""Of every vector. The product of two then fits a float32, whatever the order of its terms."""
AT_ONCE = 32
"""Texts for one task: few enough for Ctrl-C, and to keep every thread busy."""

Steps = NDArray[np.int16]


class Token(NamedTuple):
    """Characters `start:end` of a document's title or text. An encoder's own marks have none."""

    in_title: bool
    start: int
    end: int


@dataclass(frozen=True, eq=False)
class DocumentEncoder:
    encoder: Encoder
    remembered: dict[str, Steps] | None = None
    """For a run that meets each document several times."""

    def vectors(self, texts: Texts) -> Steps:
        """Documents × width; zeros for a document with no text."""
        return self.of_strings([_joined(*_plain(title, text)) for title, text, _ in texts.rows()])

    def of_strings(self, texts: Sequence[str]) -> Steps:
        known = {} if self.remembered is None else self.remembered
        new = [text for text in dict.fromkeys(texts) if text not in known]
        known.update(zip(new, in_steps(self.encoder.vectors(new)), strict=True))
        return np.array([known[text] for text in texts], np.int16).reshape(-1, self.encoder.width)

    def tokens(self, title: str, text: str) -> tuple[list[Token | None], NDArray[np.float64]]:
        """Each token's place, and vectors that add up to the document's."""
        plain = _plain(title, text)
        starts, ends, vectors = self.encoder.tokens(_joined(*plain))
        places, first = (
            (markup.Places.of(title), markup.Places.of(text)),
            len(_joined(plain[0], "")),
        )

        def token(start: int, end: int) -> Token | None:
            if start == end:
                return None
            if end <= first:
                return Token(True, *places[0].original(start, end))
            return Token(False, *places[1].original(max(start - first, 0), end - first))

        return list(map(token, starts.tolist(), ends.tolist())), vectors.astype(np.float64) * LENGTH


def _plain(title: str, text: str) -> tuple[str, str]:
    return markup.without_html(title), markup.without_html(text)


def _joined(title: str, text: str) -> str:
    return f"{title}\n{text}" if title else text


def in_steps(vectors: NDArray[np.floating]) -> Steps:
    """Each row scaled to `LENGTH`. Zeros stay zeros."""
    wide = vectors.astype(np.float64)
    lengths = np.sqrt((wide * wide).sum(axis=1, keepdims=True) + 1e-30)
    return np.asarray(np.rint(wide * (LENGTH / lengths)), np.int16)


def are_set(vectors: NDArray[np.number]) -> NDArray[np.bool_]:
    """False for a row of zeros, which stands for no text."""
    return np.asarray(vectors.any(axis=1))


def cosines(documents: NDArray[np.float32], others: NDArray[np.float32]) -> NDArray[np.float32]:
    """Of vectors of `LENGTH`, each with each."""
    return np.asarray(documents @ others.T / np.float32(LENGTH**2))
