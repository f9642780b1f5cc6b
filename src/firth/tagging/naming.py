"""What documents and users mean by a name: a tag's id, or a word of the model."""

import unicodedata
from collections.abc import Container, Iterable, Iterator
from typing import TYPE_CHECKING

import polars as pl

from firth.errors import FirthError, warn
from firth.labels import Labels
from firth.ragged import Integers
from firth.tagging.method import Model, TagSet
from firth.text import nearest_spellings
from firth.text.lookup import WordIndex

if TYPE_CHECKING:
    from firth.corpus import Corpus

_EXAMPLES = 3


class IdCorpus:
    """A corpus in which each tag that names one label, and is not in `kept`, is that label's id.

    A row that a later one with its id replaces is left out.
    Unless `quiet`, its first reading notes the tags that were not ids.
    """

    def __init__(
        self,
        corpus: "Corpus",
        labels: Labels | None,
        kept: Container[str] = (),
        *,
        quiet: bool = False,
    ) -> None:
        from firth.corpus.corpus import options_of  # a single suggestion needs no reader

        self._options = options_of(corpus)
        self._replaced: Integers | None = None
        self.name, self._corpus, self._labels = corpus.name, corpus, labels
        self._kept, self._quiet = kept, quiet
        self._matches: dict[str, list[str]] = {}

    @property
    def fields(self) -> tuple[str, ...]:
        return tuple(self._options.feature_field or ())

    def warn_of_mapped(self, learned: TagSet) -> None:
        from firth.corpus.tag_map import TagMap

        if self._options.tag_map:
            new_tags = TagMap(self._options.tag_map)
            if old := [tag for tag in learned.names if tag not in new_tags(tag)]:
                warn(
                    f"An update can't unlearn {len(old):,} of the tags that --tag-map replaces, "
                    f"such as {old[0]!r}. Train again on all the documents."
                )

    def batches(self) -> Iterator[pl.DataFrame]:
        from firth.corpus.repeats import replaced_rows, without_rows

        if self._replaced is None:
            self._replaced = replaced_rows(self._corpus)
        for batch in without_rows(self._corpus.batches(), self._replaced):
            yield batch if self._labels is None else self._with_ids(batch, self._labels)
        if not self._quiet:
            self._quiet = True
            self._note()

    def _with_ids(self, batch: pl.DataFrame, labels: Labels) -> pl.DataFrame:
        ids = {}
        for tag in batch["tags"].explode().drop_nulls().unique().to_list():
            if tag not in labels:
                if tag not in self._matches:
                    self._matches[tag] = [] if tag in self._kept else labels.ids_named(tag)
                if len(self._matches[tag]) == 1:
                    ids[tag] = self._matches[tag][0]
        if not ids:
            return batch
        replaced = pl.col("tags").list.eval(pl.element().replace(ids))
        return batch.with_columns(replaced.list.unique(maintain_order=True))

    def _note(self) -> None:
        notes = [
            "kept as they are, since the labels lack them",
            "taken as names of labels, and replaced by their ids",
            "kept as they are, since each is the name of several labels",
        ]
        for matches, note in enumerate(notes):
            if tags := sorted(t for t, ids in self._matches.items() if min(len(ids), 2) == matches):
                examples = ", ".join(map(repr, tags[:_EXAMPLES]))
                more = f" and {len(tags) - _EXAMPLES:,} more" * (len(tags) > _EXAMPLES)
                warn(f"{self.name}: these tags are {note}: {examples}{more}.")


def id_among(tags: Container[str], labels: Labels | None, typed: str) -> str | None:
    """The one of `tags` that a user means by an id or a name. An ambiguous name is an error."""
    for form in (typed, unicodedata.normalize("NFC", typed)):
        if form in tags:
            return form
    ids = [id for id in labels.ids_named(typed) if id in tags] if labels else []
    if len(ids) > 1:
        raise FirthError(f"{typed!r} names {len(ids)} tags. Give one of the ids: {', '.join(ids)}.")
    return ids[0] if ids else None


class PmiWords(WordIndex):
    """The words of a model's PMI table."""

    def __init__(self, model: Model) -> None:
        super().__init__(model.word_tags.words, model.tokenizer, "is not in the PMI table")
        self._split = model.tokenizer.words

    def find(self, typed: str) -> int:
        """Signs and stop words around one word are dropped, as they are from a document."""
        row, words = super().find(typed), self._split(typed)
        return self.token_row(words[0]) if row < 0 and len(words) == 1 else row

    def refusal(self, typed: str) -> FirthError:
        why = " It has only the commonest words, without stop words."
        return lacking(f"The model's PMI table has no word {typed!r}.{why}", typed, self.words)


def lacking(message: str, typed: str, known: Iterable[str]) -> FirthError:
    near = ", ".join(map(repr, nearest_spellings(typed, known)))
    return FirthError(message + f" The nearest spellings: {near}." * bool(near))
