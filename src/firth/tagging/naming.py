"""What a user means by a name: a tag's id, or a word of the model."""

import unicodedata
from collections.abc import Container, Iterable, Iterator
from functools import cache
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from firth.errors import FirthError
from firth.labels import Labels
from firth.tagging.method import Model, TagSet
from firth.text import english_stop_words, nearest_spellings
from firth.text.lookup import WordIndex
from firth.text.tokenizer import unfiltered

if TYPE_CHECKING:
    import polars as pl


def id_among(tags: Container[str], labels: Labels | None, typed: str) -> str | None:
    """The one of `tags` that a user means by an id or a name. An ambiguous name is an error."""
    for form in (typed, unicodedata.normalize("NFC", typed)):
        if form in tags:
            return form
    ids = [id for id in labels.ids_named(typed) if id in tags] if labels else []
    if len(ids) > 1:
        raise FirthError(f"{typed!r} names {len(ids)} tags. Give one of the ids: {', '.join(ids)}.")
    return ids[0] if ids else None


def as_known_to(
    tags: TagSet, batches: Iterable["pl.DataFrame"], labels: Labels | None
) -> Iterator["pl.DataFrame"]:
    """With each tag as the one of `tags` that has its id, or one of its names in `labels`."""
    import polars as pl

    @cache
    def own_id(tag: str) -> str:
        names = [tag, *(labels.names_of(tag) if labels else ())]
        named = (id for name in names for id in tags.labels.ids_named(name)) if tags.labels else ()
        return next((id for id in chain(names, named) if id in tags.index), tag)

    for batch in batches:
        ids = {tag: own_id(tag) for tag in batch["tags"].explode().unique()}
        renamed = pl.col("tags").list.eval(pl.element().replace(ids))
        yield batch.with_columns(renamed.list.unique(maintain_order=True))


class PmiWords(WordIndex):
    """The words of a model's PMI table."""

    def __init__(self, model: Model) -> None:
        super().__init__(model.word_tags.words, model.tokenizer, "is not in the PMI table")
        self._table, self._split = model.word_tags, model.tokenizer.words
        stop_words = self._table.stop_words.words if self._table.stop_words else []
        self._stop_words = WordIndex(stop_words, unfiltered(model.tokenizer), "")

    def tags_of(self, typed: str) -> tuple[NDArray[np.float64], NDArray[np.int64], int]:
        """A word's PMI and count with each tag, and how many documents hold it."""
        if (stopped := self._table.stop_words) and (row := self._stop_words.find(typed)) >= 0:
            return *self._table.of_stop_word(row), int(stopped.word_documents[row])
        row = self.row(typed)
        return *self._table.of_word(row), int(self._table.word_documents[row])

    def find(self, typed: str) -> int:
        """Signs and stop words around one word are dropped, as they are from a document."""
        row, words = super().find(typed), self._split(typed)
        return self.token_row(words[0]) if row < 0 and len(words) == 1 else row

    def refusal(self, typed: str) -> FirthError:
        lack = f"The model's PMI table has no word {typed!r}."
        if not self._table.stop_words and typed.lower() in english_stop_words():
            return FirthError(f"{lack} This model has no counts of stop words. Train it again.")
        why = self.tokenizer_advice(typed) or "It has only the commonest words."
        return lacking(f"{lack} {why}", typed, self.words)


def lacking(message: str, typed: str, known: Iterable[str]) -> FirthError:
    near = ", ".join(map(repr, nearest_spellings(typed, known)))
    return FirthError(message + f" The nearest spellings: {near}." * bool(near))
