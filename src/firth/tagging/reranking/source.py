"""What a source of evidence must do."""

from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from firth.arrays.ragged import Ragged, Sparse
from firth.features.bags import Batch
from firth.features.ngrams import NGrams
from firth.storage import Stored
from firth.tagging.calibration import Floats
from firth.tagging.method import Evidence, TagSet

Inputs = dict[str, Floats]
"""A value from 0 to 1 for each candidate, under each name."""


class Candidates(NamedTuple):
    tags: Ragged
    """Each document's candidates."""
    rows: NDArray[np.int32]
    """The document of each candidate."""
    logits: Floats
    """Each candidate's logit in the first stage."""
    best_tags: NDArray[np.int32]
    """The first stage's best for each document, best first."""
    best_logits: Floats
    tag_counts: NDArray[np.int64]
    """The training documents of each of the model's tags."""


class Found(NamedTuple):
    proposed: NDArray[np.int32]
    """For each document, tags that should be candidates too; -1 fills the row."""
    details: Any


class Source(Protocol):
    KIND: ClassVar[str]
    """Its name in a stored model, and the `kind` of its part in an explanation."""
    TERMS: ClassVar[list[tuple[str, str]]]
    """Each pair of inputs gets a table. Besides its own, it may name `logit` and `frequency`."""

    def search(self, batch: Batch, matrix: Sparse) -> Found: ...

    def inputs(self, found: Found, candidates: Candidates) -> Inputs:
        """An input is 0 where it has nothing to say."""

    def evidence(
        self, found: Found, candidates: Candidates, tag: int, tags: TagSet, weight: float
    ) -> list[Evidence]:
        """What it found for one tag of a single document, in parts that add up to `weight`."""

    def tensors(self) -> dict[str, NDArray[Any]]: ...

    @classmethod
    def restore(cls, stored: Stored, tags: int, ngrams: NGrams) -> Self: ...


def scaled(values: NDArray[Any], low: float, high: float) -> Floats:
    """`low` becomes 0 and `high` 1."""
    return np.asarray(np.minimum(np.maximum((values - low) / (high - low), 0.0), 1.0))
