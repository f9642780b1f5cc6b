"""Documents as words, with their lead: the title, or the words that stand in for one."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import IntEnum
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from firth.arrays.ragged import Integers, Ragged
from firth.text import Tokenizer, tokenize

if TYPE_CHECKING:
    import polars as pl

# About a title's words and the most characters of one, as on Stack Exchange.
_GUESSED_LEAD = 12
_LONGEST_FIRST_LINE = 200


class Texts(NamedTuple):
    """Some documents, as they were given."""

    titles: Sequence[str]
    bodies: Sequence[str]
    fields: Sequence[str] = ()
    """Each document's NAME=VALUE features, with NUL between them; or empty if none has any."""

    @classmethod
    def of(cls, batch: "pl.DataFrame") -> "Texts":
        fields = batch["fields"].to_list() if "fields" in batch else ()
        return cls(batch["title"].to_list(), batch["text"].to_list(), fields)

    def rows(self) -> Iterator[tuple[str, str, str]]:
        return zip(self.titles, self.bodies, self.fields or [""] * len(self.titles), strict=True)

    def mapped(self, change: Callable[[str], str]) -> "Texts":
        return Texts(list(map(change, self.titles)), list(map(change, self.bodies)), self.fields)

    def take(self, documents: Sequence[int]) -> "Texts":
        return Texts(*([part[at] for at in documents] if part else [] for part in self))


def split_fields(fields: str) -> list[str]:
    return fields.split("\0") if fields else []


def joined_fields(names: Iterable[str], pairs: Iterable[str]) -> str:
    """Those of the NAME=VALUE `pairs` that have one of these names, and a value."""
    own = {name.casefold(): name for name in names}
    parts = (pair.encode(errors="replace").decode().partition("=") for pair in pairs)
    found = ((own.get(name.casefold()), value.strip()) for name, _, value in parts)
    return "\0".join(f"{name}={value}" for name, value in found if name and value)


class Form(IntEnum):
    """How a document came. The same margin is surer for some forms, so each is calibrated."""

    TITLED = 0
    UNTITLED = 1
    SHORT = 2


class Passages(NamedTuple):
    """Row d of `ids` has document d's title and then its text, as places in `words`."""

    words: list[str]
    ids: Ragged
    title_lengths: NDArray[np.int64]
    lead_lengths: NDArray[np.int64]
    forms: NDArray[np.int64]

    @classmethod
    def read(cls, tokenizer: Tokenizer, texts: Texts) -> "Passages":
        fields = [field for pair in zip(*texts[:2], strict=True) for field in pair]
        lines = ["" if title else _first_line(body) for title, body, _ in texts.rows()]
        tokens = tokenize(tokenizer, fields + lines)
        starts = tokens.offsets[: len(fields) + 1 : 2].copy()
        ids = Ragged(starts, tokens.ids[: starts[-1]])
        sizes, lengths = tokens.ragged.lengths, ids.lengths
        titles = sizes[: len(fields) : 2].copy()
        if np.count_nonzero(titles) < sum(map(bool, texts.titles)):  # a title with no words is none
            worded = [title * bool(size) for title, size in zip(texts.titles, titles, strict=True)]
            return cls.read(tokenizer, texts._replace(titles=worded))
        marked = np.where(titles, titles, sizes[len(fields) :])
        leads = np.minimum(np.where(marked, marked, _GUESSED_LEAD), lengths)
        forms = np.where(leads == lengths, Form.SHORT, np.where(marked, Form.TITLED, Form.UNTITLED))
        return cls(tokens.words, ids, titles, leads, forms)

    def without_repeats(self, documents: Integers) -> "Passages":
        """After their leads, these documents have each of their words once, in no order."""
        rows = {row: self.ids.row(row) for row in documents.tolist()}
        once = {
            row: np.append(ids[: self.lead_lengths[row]], np.unique(ids))
            for row, ids in rows.items()
        }
        return self._replace(ids=self.ids.replaced(once))

    def in_form(self, form: Form) -> Texts:
        """The same words as another caller might send them."""
        words = [
            [self.words[id] for id in self.ids.row(d).tolist()] for d in range(self.ids.height)
        ]
        cuts = self.lead_lengths.tolist()
        leads = [" ".join(row[:cut]) for row, cut in zip(words, cuts, strict=True)]
        rests = [" ".join(row[cut:]) for row, cut in zip(words, cuts, strict=True)]
        bodies = {
            Form.TITLED: map("{}\n{}".format, leads, rests),
            Form.UNTITLED: map("{} {}".format, leads, rests),
            Form.SHORT: map("{}\n".format, leads),
        }
        return Texts([""] * len(words), list(bodies[form]))


def _first_line(text: str) -> str:
    """Up to the first line break or question mark, or nothing if neither comes soon."""
    opening = text[: _LONGEST_FIRST_LINE + 1]
    line = opening.lstrip().partition("\n")[0].partition("? ")[0]
    return line if len(line) < len(opening.lstrip()) or len(opening) <= _LONGEST_FIRST_LINE else ""
