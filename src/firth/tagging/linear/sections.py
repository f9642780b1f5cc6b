"""Tag a text far longer than the training documents in sections, each about as long as those.

A tag's score is a weighted mean of its scores in the sections. Early sections weigh more.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from firth.arrays.dense import Doubles
from firth.arrays.ragged import Integers, Ragged
from firth.features.passages import Texts
from firth.tagging.calibration import logit
from firth.tagging.method import Evidence, Explanation, Place, Ranking
from firth.text import Tokenizer

# These were tuned on parts of the train splits of tibsid and mathse: trained on titles, and
# tested on abstracts, alone and joined by the dozen.
FAR_LONGER = 6
"""A text is cut if it has this many times the words of a section."""
LEAST_WEIGHT = 0.1
"""The nth section has this weight, plus 1 / n."""
LIFT = 0.25
"""The more sections, the fewer are on any one tag. The mean is raised to 1 / (1 + this · ln n)."""
DEPTH = 16
"""After the first, a section speaks only for this many of its best tags."""
_FEWEST_WORDS = 20
_TITLE_WORDS = 40  # documents up to this long are taken to have been titles
_EXPLAINED = 6  # an explanation draws on this many sections for each tag
_AT_ONCE = 512


class Section(NamedTuple):
    title: str
    text: str
    start: Place
    """Where it starts in the whole document."""


class _Votes(NamedTuple):
    """What each section adds to the mean for each tag that it speaks for."""

    sections: Integers
    columns: Integers
    amounts: Doubles


@dataclass(frozen=True)
class Sections:
    """`rank` and `explain` are the model's, for texts as they are."""

    tokenizer: Tokenizer
    length: int
    """The words of a long training document."""
    rank: Callable[[Texts, int, Ragged | None], Ranking]
    explain: Callable[[str, str, Sequence[int]], list[Explanation]]

    def are_needed(self, words: Integers) -> NDArray[np.bool_]:
        return words > FAR_LONGER * self._size

    def ranking(self, title: str, text: str, k: int, asked: Integers) -> Ranking:
        """For one document."""
        sections = self._cut(title, text)
        votes, known = self._votes(sections, k, asked)
        columns, places = np.unique(votes.columns, return_inverse=True)
        scores = _score(np.bincount(places, votes.amounts), len(sections))
        best = np.argsort(-scores, kind="stable")[None, :k]
        return Ranking.of(
            columns[best].astype(np.int32),
            logit(scores[best]),
            scores[best],
            np.array([known]),
            scores[columns.searchsorted(asked)],
            calibrated=False,
        )

    def explanations(self, title: str, text: str, columns: Sequence[int]) -> list[Explanation]:
        """The mean of the explanations of a tag's best sections, and what the others take away."""
        sections = self._cut(title, text)
        votes, _ = self._votes(sections, 1, np.array(columns, np.int32))
        results = []
        for column in columns:
            own = np.flatnonzero(votes.columns == column)
            best = own[np.argsort(-votes.amounts[own], kind="stable")[:_EXPLAINED]]
            shares = votes.amounts[best] / votes.amounts[best].sum()
            chosen = [sections[at] for at in votes.sections[best].tolist()]
            found = [self.explain(each.title, each.text, [column])[0] for each in chosen]
            bias, evidence = _mean(found, chosen, shares.tolist())
            whole = float(logit(_score(votes.amounts[own].sum(keepdims=True), len(sections)))[0])
            rest = whole - bias - sum(part.weight for part in evidence)
            others = Evidence(f"the mean over {len(sections):,} sections", rest, kind="sections")
            results.append(Explanation(bias, [*evidence, others]))
        return results

    @property
    def _size(self) -> int:
        return max(self.length, _FEWEST_WORDS)

    def _cut(self, title: str, text: str) -> list[Section]:
        """Where the training documents were titles, so is each section, and the title is one."""
        starts = [span.start for span in self.tokenizer.spans(text)]
        count = max(round(len(starts) / self._size), 1)
        cuts = [0, *(starts[at * len(starts) // count] for at in range(1, count)), len(text)]
        pieces = [(text[start:end], Place("text", start, end)) for start, end in pairwise(cuts)]
        if self.length > _TITLE_WORDS:
            titles = [title] + [""] * (count - 1)
            return [Section(each, *piece) for each, piece in zip(titles, pieces, strict=True)]
        own = [(title, Place("title", 0, len(title)))] if self.tokenizer.words(title) else []
        return [Section(piece, "", place) for piece, place in own + pieces]

    def _votes(self, sections: list[Section], k: int, asked: Integers) -> tuple[_Votes, bool]:
        """The first section speaks for every tag, so that each has a score."""
        texts = Texts([each.title for each in sections], [each.text for each in sections])
        runs = (
            range(at, min(at + _AT_ONCE, len(sections))) for at in range(0, len(sections), _AT_ONCE)
        )
        found = [self.rank(texts.take(run), DEPTH, None) for run in runs]
        columns, _, scores, known, *_ = map(np.concatenate, zip(*found, strict=True))
        later = np.flatnonzero(known[1:]) + 1
        best = self.rank(texts.take([0]), k, None).columns
        wanted = np.unique(np.concatenate([best, columns[later], asked], axis=None))
        first = self.rank(texts.take([0]), 1, Ragged.of_rows(wanted[None].astype(np.int32))).asked
        numbers = np.append(np.zeros(len(wanted), np.intp), later.repeat(columns.shape[1]))
        weights = LEAST_WEIGHT + 1 / np.arange(1, len(sections) + 1)
        amounts = np.append(first, scores[later]) * weights[numbers] / weights.sum()
        return _Votes(numbers, np.append(wanted, columns[later]), amounts), bool(known.any())


def _score(means: NDArray[Any], sections: int) -> Doubles:
    return np.asarray(means ** (1 / (1 + LIFT * np.log(sections))))


def _mean(found: list[Explanation], sections: list[Section], shares: list[float]) -> Explanation:
    """Words are added up by spelling. Any other kind is one part, named by the best section."""
    merged: dict[tuple[str, str], Evidence] = {}
    for (_, evidence), section, share in zip(found, sections, shares, strict=True):
        for part in evidence:
            key = part.kind, part.word if part.kind in ("word", "field") else ""
            so_far = merged.get(key, replace(part, weight=0, places=()))
            places = {*so_far.places, *(_in_document(place, section) for place in part.places)}
            weight = so_far.weight + share * part.weight
            merged[key] = replace(so_far, weight=weight, places=tuple(sorted(places, key=_order)))
    bias = sum(each.bias * share for each, share in zip(found, shares, strict=True))
    return Explanation(bias, list(merged.values()))


def _in_document(place: Place, section: Section) -> Place:
    if place.field == "title" and section.text:
        return place  # the document's own title
    field, first, _ = section.start
    return Place(field, first + place.start, first + place.end)


def _order(place: Place) -> tuple[bool, int]:
    return place.field == "text", place.start
