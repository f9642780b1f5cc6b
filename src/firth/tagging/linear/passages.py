"""Documents as words, with their lead: the title, or the words that stand in for one."""

from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firth.counts.word_tags import cells_of, starts_of
from firth.tagging.linear.hashing import Integers
from firth.text import Tokenizer

GUESSED_LEAD = 12
_LONGEST_FIRST_LINE = 200


class Form(IntEnum):
    """How a document came. The same margin is surer for some forms, so each is calibrated."""

    TITLED = 0
    UNTITLED = 1
    SHORT = 2


@dataclass(frozen=True, eq=False)
class Passages:
    """Document d is `ids[starts[d] : starts[d + 1]]`: its title's words, then its text's.

    The first `titles[d]` are its title. `marked[d]` is the length of a title or a first line,
    and 0 where it has neither.
    """

    words: list[str]
    ids: NDArray[np.int32]
    starts: NDArray[np.int64]
    titles: NDArray[np.int64]
    marked: NDArray[np.int64]

    @classmethod
    def read(cls, tokenizer: Tokenizer, batch: pl.DataFrame) -> Self:
        count = batch.height
        in_turn = np.arange(2 * count).reshape(2, count).T.ravel()
        tokens = tokenizer.encode(pl.concat([batch["title"], batch["text"]]).gather(in_turn))
        starts = tokens.offsets[::2]
        titles = tokens.offsets[1::2] - starts[:-1]
        marked = titles.copy()
        untitled = np.flatnonzero(titles == 0)
        if len(untitled):
            openings = batch["text"].gather(untitled).str.head(_LONGEST_FIRST_LINE + 1)
            lines = pl.Series(map(_first_line, openings.to_list()), dtype=pl.String)
            marked[untitled] = np.diff(tokenizer.encode(lines).offsets)
        return cls(tokens.words, tokens.ids, starts, titles, marked)

    def __len__(self) -> int:
        return len(self.titles)

    @property
    def lengths(self) -> NDArray[np.int64]:
        return np.diff(self.starts)

    @property
    def leads(self) -> NDArray[np.int64]:
        return np.minimum(np.where(self.marked > 0, self.marked, GUESSED_LEAD), self.lengths)

    @property
    def forms(self) -> NDArray[np.int64]:
        longer = np.where(self.marked > 0, Form.TITLED, Form.UNTITLED)
        return np.where(self.leads == self.lengths, Form.SHORT, longer)

    def take(self, documents: Integers) -> Self:
        places, lengths = cells_of(self.starts, documents)
        titles, marked = self.titles[documents], self.marked[documents]
        return type(self)(self.words, self.ids[places], starts_of(lengths), titles, marked)

    def lead_places(self) -> NDArray[np.int64]:
        return np.repeat(self.starts[:-1], self.leads) + counting_up(self.leads)

    def recast(self, form: Form) -> Self:
        """The same documents as another caller might send them."""
        none = np.zeros_like(self.titles)
        if form == Form.SHORT:
            ids, starts = self.ids[self.lead_places()], starts_of(self.leads)
            return type(self)(self.words, ids, starts, none, self.leads)
        return replace(self, titles=none, marked=none if form == Form.UNTITLED else self.leads)


def counting_up(lengths: Integers) -> NDArray[np.int64]:
    """0, 1, 2… within each run of these lengths."""
    starts = starts_of(lengths)
    return np.arange(starts[-1]) - np.repeat(starts[:-1], lengths)


def _first_line(opening: str) -> str:
    """Up to the first line break or question mark, or nothing if neither comes soon."""
    line = opening.lstrip().partition("\n")[0].partition("? ")[0]
    return line if len(line) < len(opening.lstrip()) or len(opening) <= _LONGEST_FIRST_LINE else ""
