"""What a source of evidence must do."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from firth.arrays.dense import Doubles
from firth.arrays.ragged import Integers, Ragged, Sparse
from firth.features.bags import Features
from firth.features.ngrams import NGrams
from firth.features.product import InvertedIndex
from firth.storage import Stored
from firth.tagging.method import Evidence, TagSet

if TYPE_CHECKING:  # they load the kernels, which a single suggestion does without
    from firth.features.store import RowStore
    from firth.tagging.training_set import TrainingSet

Inputs = dict[str, NDArray[Any]]
"""A value for each candidate, under each name."""
Scales = dict[str, tuple[float, float]]
"""For each input, the values that count as 0 and as 1."""
Term = tuple[str, str]
"""Two inputs, whose table adds to the logit."""

MANY_TAGS = 5_000
"""A model with more is a large catalogue's. Most tags are rare, so it takes more sources."""


class Candidates(NamedTuple):
    tags: Ragged
    """Each document's candidates."""
    rows: NDArray[np.int32]
    """The document of each candidate."""
    logits: Doubles
    """Each candidate's logit in the first stage."""
    best_tags: NDArray[np.int32]
    """The first stage's best for each document, best first."""
    best_logits: Doubles
    tag_counts: Integers
    """The training documents of each of the model's tags."""
    sources: list["Source"]
    found: dict[str, "Found"]
    """By each source's kind."""
    inputs: Inputs
    """Those that have been worked out so far, before any scaling."""
    used: Scales
    """The inputs that the tables look at. A source may skip the others."""


class Found(NamedTuple):
    proposed: NDArray[np.int32]
    """For each document, tags that should be candidates too; -1 fills the row."""
    details: Any


class Fold(NamedTuple):
    """A source must not have seen a document that it is judged on. So it is fitted without each
    fold of held-out rows, and last with none held out."""

    held: Integers
    ngrams: NGrams
    tf_idf: "RowStore"
    """The vectors of the training set's `indexed` rows."""
    sources: list["Source"]
    """Those that have been fitted before this one."""


Fitter = Callable[[Fold], "Source"]


class Source(Protocol):
    """A stored model has its own terms and scales, so those here may change, and inputs may be
    added. But an input's name must keep its formula, or stored models would score otherwise."""

    KIND: ClassVar[str]
    """Its name in a stored model, and the `kind` of its part in an explanation."""
    NEEDS: ClassVar[tuple[str, ...]]
    """The kinds of the earlier sources that it builds on. They stay as long as it does."""
    SCALES: ClassVar[Scales]
    TERMS: ClassVar[list[Term]]
    """Besides its own inputs, they may name `logit`, `frequency`, `form` and those of earlier
    sources. A term is left out if such a source is."""

    @classmethod
    def prepare(cls, data: "TrainingSet", earlier: Self | None) -> Fitter | None:
        """Do the work that all folds share, and return what fits it for one; None if it has
        nothing to learn from. `earlier` has learned all but the new rows."""

    def search(self, features: Features) -> Found: ...

    def inputs(self, found: Found, candidates: Candidates) -> Inputs:
        """Where an input has nothing to say, it is at or below the foot of its scale."""

    def evidence(
        self, found: Found, candidates: Candidates, tag: int, tags: TagSet, weight: float
    ) -> list[Evidence]:
        """What it found for one tag of a single document, in parts that add up to `weight`."""

    def tensors(self) -> dict[str, NDArray[Any]]: ...

    @classmethod
    def restore(cls, stored: Stored, tags: int, ngrams: NGrams) -> Self: ...


AnySource = TypeVar("AnySource", bound=Source)


def source_among(sources: Iterable[Source], kind: type[AnySource]) -> AnySource | None:
    return next((each for each in sources if isinstance(each, kind)), None)


def needed(sources: Iterable[Source], kind: type[AnySource]) -> AnySource:
    """One of a source's `NEEDS`."""
    return next(each for each in sources if isinstance(each, kind))


@dataclass(frozen=True, eq=False)
class Voters:
    """Training documents, which vote for their tags. Votes are whole numbers, `steps` to 1."""

    tagged: Ragged
    tags: int
    steps: int

    def votes(self, voters: Integers, weights: Doubles) -> Sparse:
        return Sparse.of_rows(voters, np.rint(weights * self.steps).astype(np.int32))

    def winners(self, votes: Sparse, k: int) -> NDArray[np.int32]:
        best = self._index.best(votes, k)
        return np.where(best.values > 0, best.columns, np.int32(-1))

    def totals(self, votes: Sparse, tags: Ragged) -> Doubles:
        return self._index.best(votes, 0, tags).asked

    @cached_property
    def _index(self) -> InvertedIndex:
        return InvertedIndex.of(Sparse.of_ones(self.tagged), self.tags, 1 / self.steps)


def spread_evenly(count: int, room: int) -> Integers:
    """Which of `count` earlier documents fill the room that the new ones leave."""
    return np.linspace(0, count - 1, max(min(count, room), 0)).astype(np.intp)
