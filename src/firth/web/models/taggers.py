"""A tagger as a server holds it: the one of a column, beside its model."""

from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from firth.corpus.corpus import Corpus, with_column, with_fields
from firth.tagging import Tagger
from firth.tagging.method import Model
from firth.tagging.stored import load_model


class Loaded(NamedTuple):
    tagger: Tagger
    model: Model
    column: str

    @property
    def excluded(self) -> Collection[str]:
        """The tags that it never suggests."""
        return self.model.tags.excluded

    @property
    def one_each(self) -> bool:
        """Whether the documents that it learned had one tag each."""
        return self.model.tags.one_each

    def reading(self, corpus: Corpus) -> Corpus:
        """With the columns that the tagger would read."""
        tags = self.model.tags
        return with_column(
            with_fields(corpus, self.model.fields, tags.index, tags.reading), self.column
        )


def load_tagger(path: Path, column: str = "", *, quotes: bool = False) -> Loaded:
    """Those who may call a server need not be allowed to read what its tagger has learned."""
    method, model = load_model(path, column)
    model = model if quotes else model.unquoted()
    return Loaded(Tagger(method, model, column=column), model, column)
