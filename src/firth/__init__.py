"""Tag suggestions and word vectors, learned from which words occur together."""

from importlib import import_module
from typing import TYPE_CHECKING

from firth.errors import FirthError, FirthWarning

if TYPE_CHECKING:
    from firth.corpus import Corpus, Document, read
    from firth.counts import Counts
    from firth.tagging import Tagger
    from firth.text import Tokenizer
    from firth.vectors import Vectors

__all__ = [
    "Corpus",
    "Counts",
    "Document",
    "FirthError",
    "FirthWarning",
    "Tagger",
    "Tokenizer",
    "Vectors",
    "read",
]

# Imported on first use, so that a command loads only the libraries that it needs.
_HOMES = {
    "Corpus": "corpus",
    "Counts": "counts",
    "Document": "corpus",
    "Tagger": "tagging",
    "Tokenizer": "text",
    "Vectors": "vectors",
    "read": "corpus",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'firth' has no attribute {name!r}")
        return getattr(import_module(f"firth.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
