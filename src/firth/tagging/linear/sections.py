"""Tag a text far longer than the training documents in sections, each about as long as those.

A tag's score is a weighted mean of its scores in the sections. Early sections weigh more.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from firth.arrays.dense import Doubles
from firth.arrays.ragged import Integers, Ragged
from firth.features.passages import Texts
from firth.tagging.calibration import logit
from firth.tagging.method import Evidence, Explanation, Place, Ranking
from firth.text import Tokenizer
from firth.text.tokenizer import each_span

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
_WORDS_AT_ONCE = 20_000


class Section(NamedTuple):
    title: str
    text: str
    start: Place
    """Where it starts in the whole document."""


@dataclass(frozen=True)
class _Cut:
    """A document's sections, each made when it is wanted."""

    title: str
    text: str
    cuts: Integers
    as_titles: bool
    """Where the training documents were titles, so is each section."""
    title_apart: bool
    """Whether the title is a section of its own."""

    def __len__(self) -> int:
        return len(self.cuts) - 1 + self.title_apart

    def __getitem__(self, number: int) -> Section:
        if (at := number - self.title_apart) < 0:
            return Section(self.title, "", Place("title", 0, len(self.title)))
        start, end = self.cuts[at : at + 2].tolist()
        piece, place = self.text[start:end], Place("text", start, end)
        if self.as_titles:
            return Section(piece, "", place)
        return Section("" if number else self.title, piece, place)

    def texts(self, first: int, count: int) -> Texts:
        titles, texts, _ = zip(
            *map(self.__getitem__, range(len(self))[first:][:count]), strict=True
        )
        return Texts(titles, texts)


class _Votes(NamedTuple):
    """What each of some sections adds to the mean for each tag that it speaks for."""

    sections: Integers
    columns: Integers
    """Sections × tags, as is `amounts`."""
    amounts: Doubles

    def for_tag(self, column: int) -> tuple[Integers, Doubles]:
        rows, places = np.nonzero(self.columns == column)
        return self.sections[rows], self.amounts[rows, places]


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
        columns = votes[0].columns[0]
        means = np.zeros(len(columns))
        for run in votes:
            np.add.at(means, columns.searchsorted(run.columns), run.amounts)
        scores = _score(means, len(sections))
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
            parts = zip(*(run.for_tag(column) for run in votes), strict=True)
            voters, amounts = map(np.concatenate, parts)
            best = np.argsort(-amounts, kind="stable")[:_EXPLAINED]
            shares = amounts[best] / amounts[best].sum()
            chosen = [sections[at] for at in voters[best].tolist()]
            found = [self.explain(each.title, each.text, [column])[0] for each in chosen]
            bias, evidence = _mean(found, chosen, shares.tolist())
            whole = float(logit(_score(amounts.sum(keepdims=True), len(sections)))[0])
            rest = whole - bias - sum(part.weight for part in evidence)
            others = Evidence(f"the mean over {len(sections):,} sections", rest, kind="sections")
            results.append(Explanation(bias, [*evidence, others]))
        return results

    @property
    def _size(self) -> int:
        return max(self.length, _FEWEST_WORDS)

    def _cut(self, title: str, text: str) -> _Cut:
        starts = np.fromiter((span.start for span in each_span(self.tokenizer, text)), np.uint32)
        count = max(round(len(starts) / self._size), 1)
        cuts = np.concatenate(
            [[0], starts[np.arange(1, count) * len(starts) // count], [len(text)]]
        )
        as_titles = self.length <= _TITLE_WORDS
        return _Cut(title, text, cuts, as_titles, as_titles and bool(self.tokenizer.words(title)))

    def _votes(self, sections: _Cut, k: int, asked: Integers) -> tuple[list[_Votes], bool]:
        """The first run is the first section. It speaks for every tag, so that each has a score."""
        weights = LEAST_WEIGHT + 1 / np.arange(1, len(sections) + 1)
        total, step, opening = weights.sum(), _WORDS_AT_ONCE // self._size + 1, sections.texts(0, 1)
        best, later = self.rank(opening, k, None), []
        wanted = np.union1d(best.columns, asked).astype(np.int32)
        for start in range(1, len(sections), step):
            found = self.rank(sections.texts(start, step), DEPTH, None)
            numbers = start + np.flatnonzero(found.known)
            amounts = found.scores[found.known] * weights[numbers, None] / total
            later.append(_Votes(numbers, found.columns[found.known], amounts))
            wanted = np.union1d(wanted, later[-1].columns)
        scores = self.rank(opening, 1, Ragged.of_rows(wanted[None])).asked
        first = _Votes(np.zeros(1, np.intp), wanted[None], scores[None] * weights[0] / total)
        return [first, *later], bool(best.known[0]) or any(len(run.sections) for run in later)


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
