"""Evidence that a tag borrows from others: those with like names, and those in like company.

Names are compared as runs of letters. The *bridge* has the runs that each word goes with. If
documents with "harbour" have the tags Hafen and Hafenbau, the word also speaks for Hafenanlage.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from firth.arrays.dense import Doubles
from firth.arrays.ragged import Ragged, Sparse, places_of, ranges, runs_of, starts_of
from firth.features.bags import Features
from firth.features.hashing import Family, families_of
from firth.features.ngrams import NGrams
from firth.features.product import InvertedIndex, largest
from firth.runtime import twins
from firth.storage import Stored
from firth.tagging.calibration import sigmoid
from firth.tagging.method import Evidence, TagSet
from firth.tagging.reranking.catalogue.products import plain_linked_sums
from firth.tagging.reranking.letters import GRAMS, SpeltNames
from firth.tagging.reranking.names import WHOLE, Names
from firth.tagging.reranking.neighbours import Neighbours
from firth.tagging.reranking.other_tags import VOTERS, OtherTags
from firth.tagging.reranking.source import (
    MANY_TAGS,
    Candidates,
    Fitter,
    Fold,
    Found,
    Inputs,
    needed,
)

if TYPE_CHECKING:
    from firth.tagging.training_set import TrainingSet

# These and the terms were chosen on a part of tibsid's train split.
_RUNS_PER_WORD, _PARTNERS = 16, 32
_FEWEST_DOCUMENTS, _PSEUDO_COUNTS = 3, 2
_LEAST_NAMED = 0.03
_STEPS = 2**12
_CELLS_AT_ONCE = 200_000


@dataclass(frozen=True, eq=False)
class Related:
    KIND: ClassVar = "related"
    NEEDS: ClassVar[tuple[str, ...]] = Names.KIND, Neighbours.KIND, OtherTags.KIND
    SCALES: ClassVar = {
        "bridged": (0.0, 1.0),
        "bridged_lead": (0, 1),
        "like_names": (0, 1),
        "like_names_in_lead": (0, 1),
        "within_name": (0, 1),
        "like_company": (0, 1),
    }
    TERMS: ClassVar = [
        ("bridged", "letters"),
        ("bridged_lead", "letters_in_lead"),
        ("bridged_lead", "frequency"),
        ("like_names", "letters_in_lead"),
        ("like_names_in_lead", "letters_in_lead"),
        ("within_name", "logit"),
        ("like_company", "logit"),
        # Only a large catalogue has enough names to learn these from.
        ("name_matches", "letters"),
        ("name_matches", "letters_in_lead"),
        ("name_usual", "frequency"),
        ("name_rarity", "letters_in_lead"),
        ("name_place", "letters_in_lead"),
    ]

    names: InvertedIndex
    """Tags × runs: each run's share of the weight of the tag's first name."""
    bridge: InvertedIndex
    """The neighbours' features × runs: how often a document with one has a name with the other."""
    company: InvertedIndex
    """Tags × the tags that they come with, in rows of unit length."""

    @classmethod
    def prepare(cls, data: "TrainingSet", earlier: Self | None) -> Fitter | None:
        return cls._of if len(data.tags.names) > MANY_TAGS or earlier else None

    @classmethod
    def _of(cls, fold: Fold) -> Self:
        names = _first_names(needed(fold.sources, Names).spelt)
        neighbours = needed(fold.sources, Neighbours)
        company = _company(needed(fold.sources, OtherTags).table, neighbours.sizes)
        return cls(names, _bridge(neighbours, names), company)

    def search(self, features: Features) -> Found:
        return Found(np.zeros((features.bags.height, 0), np.int32), None)

    def inputs(self, found: Found, candidates: Candidates) -> Inputs:
        tags, rows, scores = candidates.tags, candidates.rows, sigmoid(candidates.logits)
        text, lead = (
            _linked(Sparse.of_ones(view.pattern), self.bridge, self.names, tags, strongest=True)
            for view in candidates.found[Neighbours.KIND].details.views
        )
        likely = scores * (candidates.logits >= candidates.best_logits[:, :VOTERS][rows, -1])
        shares = likely / (np.bincount(rows, likely)[rows] + 1e-9)
        # A name in the lead that is also part of a likelier one there is seldom meant.
        in_lead = candidates.inputs["letters_in_lead"]
        named = in_lead**3 * (in_lead > 0.5) * np.sqrt(scores)
        return {
            "bridged": np.sqrt(text),
            "bridged_lead": np.sqrt(lead),
            "like_names": np.sqrt(self._by_name(tags, likely)),
            "like_names_in_lead": np.sqrt(self._by_name(tags, named)),
            "within_name": np.sqrt(self._within(tags, named)),
            "like_company": np.sqrt(self._by_company(tags, shares) / (1.001 - shares)),
        }

    def _within(self, tags: Ragged, weights: Doubles) -> Doubles:
        """For each candidate, the highest weight of another whose longer name holds most of its."""
        longer, rows = np.flatnonzero(weights > _LEAST_NAMED), tags.rows
        pairs, sizes = places_of(tags.starts, rows[longer]), self._sizes[tags.values]
        pairs = pairs.where(sizes[pairs.values] < sizes[longer][pairs.rows])
        each = Sparse.of_ones(Ragged.of_rows(tags.values[longer, None]))
        held = _linked(each, self._by_name.others, self.names, pairs.mapped(tags.values)) > WHOLE
        highest = np.zeros(len(weights))
        np.maximum.at(highest, pairs.values[held], weights[longer][pairs.rows[held]])
        return highest

    def evidence(
        self, found: Found, candidates: Candidates, tag: int, tags: TagSet, weight: float
    ) -> list[Evidence]:
        return [Evidence("tags with like names or in like company", weight, kind=self.KIND)]

    def tensors(self) -> dict[str, NDArray[Any]]:
        tensors: dict[str, NDArray[Any]] = {"related.runs": np.array([self.names.width], np.int64)}
        for name in ("names", "bridge", "company"):
            tensors |= getattr(self, name).tensors(f"related.{name}")
        return tensors

    @classmethod
    def restore(cls, stored: Stored, tags: int, ngrams: NGrams) -> Self:
        runs = int(stored.tensor("related.runs", np.int64, 1)[0])
        stored.require(0 < runs <= GRAMS, "related.runs is out of range")
        return cls(
            InvertedIndex.restore(stored, "related.names", tags, runs, 1 / _STEPS),
            InvertedIndex.restore(stored, "related.bridge", 2 * ngrams.width, runs, 1 / _STEPS),
            InvertedIndex.restore(stored, "related.company", tags, tags, 1 / _STEPS),
        )

    @cached_property
    def _sizes(self) -> NDArray[np.int64]:
        return self.names.rows.pattern.lengths

    @cached_property
    def _by_name(self) -> "_Likeness":
        rows = self.names.rows
        held = InvertedIndex(rows._replace(values=np.ones_like(rows.values)), self.names.bias)
        return _Likeness(held, self.names)

    @cached_property
    def _by_company(self) -> "_Likeness":
        return _Likeness(self.company, self.company)


@dataclass(frozen=True, eq=False)
class _Likeness:
    """Tag s is like t by the product of its row of `others` with t's of `own`, of one pattern."""

    others: InvertedIndex
    own: InvertedIndex

    def __call__(self, tags: Ragged, weights: Doubles) -> Doubles:
        """Each candidate's likeness to its document's other candidates, as a weighted sum."""
        steps = np.rint(weights * _STEPS).astype(np.int32)
        every = _linked(Sparse(*tags, steps).where(steps > 0), self.others, self.own, tags)
        return np.asarray((every - steps * self._to_itself[tags.values]) / _STEPS)

    @cached_property
    def _to_itself(self) -> Doubles:
        others, own = self.others, self.own
        products = others.rows.values * others.unit * own.rows.values * own.unit
        return np.bincount(own.rows.pattern.rows, products, own.rows.height).astype(np.float64)


def _table(rows: Sparse, width: int) -> InvertedIndex:
    """Of values from 0 to 1."""
    return InvertedIndex.of(rows._replace(values=np.rint(rows.values * _STEPS)), width, 1 / _STEPS)


def _first_names(spelt: SpeltNames) -> InvertedIndex:
    """Only the runs that these names hold are numbered."""
    firsts = spelt.grams.starts[spelt.firsts[:-1]]
    ends = spelt.grams.starts[np.minimum(spelt.firsts[:-1] + 1, spelt.firsts[1:])]
    cells = ranges(firsts, ends - firsts)
    runs, numbers = np.unique(spelt.grams.values[cells.values], return_inverse=True)
    weights = spelt.weights[cells.values]
    shares = weights / np.bincount(cells.rows, weights)[cells.rows]
    names = Sparse(cells.starts, numbers, shares).to_scipy(width := max(len(runs), 1))
    names.sum_duplicates()
    return _table(Sparse.of_scipy(names), width)


def _bridge(neighbours: Neighbours, names: InvertedIndex) -> InvertedIndex:
    """From the words of texts and leads, and the stems of leads."""
    postings, tagged = neighbours.index.postings.rows, neighbours.tagged
    marks = Sparse.of_ones(tagged, np.bool_).to_scipy(names.rows.height)
    held = marks @ Sparse.of_ones(names.rows.pattern, np.bool_).to_scipy(names.width)
    runs = InvertedIndex.of(Sparse.of_scipy(held), names.width)
    families = families_of(neighbours.tf_idf.ngrams.keys)
    in_lead = (families == Family.LEAD_WORD) | (families == Family.LEAD_STEM)
    is_wanted = np.column_stack([families == Family.WORD, in_lead]).ravel()
    words = np.flatnonzero(is_wanted & (postings.pattern.lengths >= _FEWEST_DOCUMENTS))
    has_tags, lengths = tagged.lengths > 0, np.zeros(postings.height, np.int64)

    def links(words: NDArray[np.intp]) -> Sparse:
        documents = postings.pattern.take(words)
        documents = documents.where(has_tags[documents.values])
        documents = documents._replace(values=documents.values.astype(np.int32))
        best, sizes = runs.best(Sparse.of_ones(documents), _RUNS_PER_WORD), documents.lengths
        shares = best.values * ((sizes >= _FEWEST_DOCUMENTS) / (sizes + _PSEUDO_COUNTS))[:, None]
        found = Sparse.of_rows(best.columns, shares).where(shares.ravel() > 0)
        return _table(found, names.width).rows

    parts = runs_of(postings.pattern.lengths[words], _CELLS_AT_ONCE)
    rows = Sparse.joined([links(words[part]) for part in parts])
    lengths[words] = rows.pattern.lengths
    return replace(names, rows=rows._replace(starts=starts_of(lengths)))


def _company(together: InvertedIndex, sizes: NDArray[np.int64]) -> InvertedIndex:
    """A tag is in its own company, and a rare partner says more than a common one."""
    partners, tags = largest(together.rows, _PARTNERS), together.width
    shares = partners._replace(values=partners.values * np.sqrt(together.unit))
    itself = Sparse.of_rows(np.arange(tags)[:, None], sizes / (sizes + _PSEUDO_COUNTS))
    rows = shares.beside(itself, 0)
    rarity = np.log((sizes.sum() / 2 + 10) / (sizes + 5)).clip(0)
    values = np.sqrt(rows.values) * rarity[rows.columns]
    return _table(rows._replace(values=values).unit_rows(), tags)


def _linked(
    queries: Sparse, links: InvertedIndex, tags: InvertedIndex, asked: Ragged,
    *, strongest: bool = False,
) -> Doubles:  # fmt: skip
    find = plain_linked_sums
    if twins.worth_a_kernel(len(asked.values)):
        from firth.tagging.reranking.catalogue.kernels import linked_sums as find
    queries = queries._replace(columns=queries.columns.astype(np.int32, copy=False))
    sums = find(queries, links.rows, tags.rows, asked, links.width, strongest)
    return np.asarray(sums * (links.unit * tags.unit))
