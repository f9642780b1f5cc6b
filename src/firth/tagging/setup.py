"""Check the options of training against each other and open their files, before any reading."""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

from firth.errors import FirthError
from firth.options import PathLike
from firth.parallel import thread_count
from firth.storage import stored_kind
from firth.storage.workspace import Workspace
from firth.tagging.method import METHODS, Setup, method_named
from firth.tagging.options import ModelOptions
from firth.tagging.stored import load_model
from firth.text import Tokenizer

if TYPE_CHECKING:
    from firth.vectors import Vectors


def setup_of(options: ModelOptions) -> Setup:
    method, vocab = method_named(options.method), getattr(options, "vocab", None)
    if not isinstance(options.tokenizer, Tokenizer | None):
        raise FirthError(f"tokenizer is {options.tokenizer!r}; it must be a firth.Tokenizer.")
    for other in METHODS:
        for name in sorted(method_named(other).OPTIONS - method.OPTIONS):
            if getattr(options, name, None) is not None:
                raise FirthError(
                    f"Only the {other} method uses {name}. Leave out one of the two options."
                )
    if vocab is not None and options.vocab_size is not None:
        raise FirthError("vocab takes the place of vocab_size. Leave out one of the two options.")
    tokenizer = options.tokenizer or method.default_tokenizer()
    return Setup(
        tokenizer=tokenizer,
        vocab_size=options.vocab_size,
        seed=options.seed,
        threads=thread_count(options.threads),
        workspace=Workspace.of(options.memory, options.tmp),
        vocab=None if vocab is None else _word_list(vocab, tokenizer),
        vectors=None if options.vectors is None else opened_vectors(options.vectors),
    )


def opened_vectors(vectors: "Vectors | PathLike") -> "Vectors":
    from firth.vectors import Vectors

    if isinstance(vectors, str | os.PathLike):
        return Vectors.load(vectors)
    if not isinstance(vectors, Vectors):
        raise FirthError(f"vectors is a {type(vectors).__name__}; give firth.Vectors or a path.")
    return vectors


def _word_list(vocab: Iterable[str] | PathLike, tokenizer: Tokenizer) -> list[str]:
    from firth.counts.word_lists import fixed_words

    if isinstance(vocab, str | os.PathLike) and stored_kind(vocab) == "tagger":
        return load_model(vocab)[1].word_tags.words
    return fixed_words(vocab, tokenizer)
