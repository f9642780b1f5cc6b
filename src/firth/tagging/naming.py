"""What a user means by a name: a tag's id, or a word of the model."""

import unicodedata
from collections.abc import Container, Iterable

from firth.errors import FirthError
from firth.labels import Labels
from firth.tagging.method import Model
from firth.text import nearest_spellings
from firth.text.lookup import WordIndex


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
