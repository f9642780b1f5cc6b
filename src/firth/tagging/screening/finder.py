"""`Finder`: a file's rows, made ready to be ranked again and again as people read them."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firth.arrays.dense import Doubles
from firth.arrays.splitmix import splitmix64
from firth.corpus.checks.minhash import signatures
from firth.errors import FirthError
from firth.results import Table
from firth.tagging.deciding.active import Unsure
from firth.tagging.linear.model import LinearModel
from firth.tagging.screening.ranker import Ranker
from firth.tagging.screening.stopping import Replay, reading_needed

_ROWS_AT_ONCE = 5_000


@dataclass(eq=False)
class Screening(Table[Unsure]):
    """The list of untagged rows that are likeliest to have a tag, and how far the search has come.

    Attributes:
        rows: How many rows the input has.
        read: How many of them have any tag.
        found: How many have the tag that is sought.
        copies: Untagged rows with the same words as one of those. They come first in the list.
        blank: Untagged rows with no words. They are not listed, and `may_stop` is not about them.
        recall: The share that was asked for, or None.
        may_stop: Whether at least that share has been found, with 95% confidence.
        to_read: If none of so many further rows has the tag, one may stop. None with no `recall`.
        places: Where each listed row stands in the input, counted from 0.
    """

    rows: int
    read: int
    found: int
    copies: int
    blank: int
    recall: float | None
    may_stop: bool
    to_read: int | None
    places: list[int]
    _kind = Unsure

    def to_json(self) -> dict[str, Any]:
        figures = {name: value for name, value in asdict(self).items() if name != "places"}
        return figures | {"next": [each.to_json() for each in self]}


class Finder:
    """Makes the features once, and serves any tag. One thread at a time may use it.

    Copies are one *text*: reading one reads them all, and they are one piece of evidence. The texts
    stand in the order of their hashes, which is random, and the same however the file is sorted.
    """

    def __init__(self, rows: pl.DataFrame, threads: int) -> None:
        """`rows` are a corpus's batches, joined. Their tags are not looked at."""
        hashes = np.concatenate(list(map(_hashes, rows.iter_slices(_ROWS_AT_ONCE))))
        if not hashes.any():
            raise FirthError("No row has words to judge by. Check --text-field.")
        # Copies may differ in their signs, so the first of them is not the first in the file.
        order = rows.with_columns(hash=hashes).select(pl.arg_sort_by("hash", "title", "text", "id"))
        self._rows, self._worded = rows, order.to_series().to_numpy()[(hashes == 0).sum() :]
        _, self._firsts, self._text_of, _ = np.unique_all(hashes[self._worded])
        texts = rows[self._worded[self._firsts]]
        self._ranker = Ranker(texts, LinearModel.default_tokenizer(), threads)
        self._replay = Replay(self._ranker)

    def next(
        self, has_tag: NDArray[np.bool_], is_read: NDArray[np.bool_], n: int,
        recall: float | None = None, hint: Doubles | None = None,
    ) -> Screening:  # fmt: skip
        """Both marks are for each row. `hint` is added to the rows' standard scores.

        A row may have the tag unread, as when tagged in bulk. It is learned from, but with `recall`
        it must still be read. Only a call with `recall` after a new find fits more than once.
        """
        worded, text_of, is_known = self._worded, self._text_of, is_read | has_tag
        scores = standard(self._ranker.scores(*map(self._of_texts, (has_tag, is_known))))[text_of]
        if hint is not None:
            scores += hint[worded]
        is_read = is_read if recall else is_known
        found, read = self._of_texts(has_tag & is_read), self._of_texts(is_read)
        is_needed, to_read = ~read, None
        if recall:
            order = self._replay.order(found)
            is_needed[order[reading_needed(found[order], recall) :]] = False
            to_read = int(is_needed.sum())
        is_first = self._firsts[text_of] == np.arange(len(worded))
        turns = [found[text_of], is_first & is_needed[text_of], is_first & ~read[text_of]]
        turn, unread = np.select(turns, [0, 1, 2], 3), np.flatnonzero(~is_read[worded])
        listed = unread[np.lexsort((-scores[unread], turn[unread]))[:n]]
        result = Screening(
            rows=len(is_read),
            read=int(is_read.sum()),
            found=int((has_tag & is_read).sum()),
            copies=int((turn[unread] == 0).sum()),
            blank=int((~is_read).sum()) - len(unread),
            recall=recall,
            may_stop=to_read == 0,
            to_read=to_read,
            places=worded[listed].tolist(),
        )
        shown = self._rows[result.places].select("id", "title", "text")
        result.extend(Unsure(id, title, text, []) for id, title, text in shown.rows())
        return result

    def _of_texts(self, marks: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Whether any copy is marked."""
        return np.asarray(np.logical_or.reduceat(marks[self._worded], self._firsts))


def standard(scores: NDArray[Any]) -> Doubles:
    """In standard deviations from their mean."""
    scores = scores.astype(np.float64)
    return np.asarray((scores - scores.mean()) / (scores.std() or 1))


def _hashes(rows: pl.DataFrame) -> NDArray[np.uint64]:
    """Of each row's words, their pairs and its feature fields; 0 if it has none."""
    if "fields" in rows:
        rows = rows.with_columns(text=pl.concat_str("text", "fields", separator=" "))
    words, minima = signatures(rows)
    return splitmix64(words + minima.view("<u8").sum(axis=1)) * (words > 0)
