"""Check the options of training, before any document is read."""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

from firth.errors import FirthError, check_choice, check_int, check_seed
from firth.options import PathLike
from firth.parallel import thread_count
from firth.storage import stored_kind
from firth.storage.workspace import Workspace
from firth.tagging.method import Options
from firth.tagging.methods import METHODS, load_model, method_named
from firth.text import Tokenizer

if TYPE_CHECKING:
    from firth.vectors import Vectors


def training_options(
    method: str,
    *,
    top_tags: int | None,
    vocab_size: int | None,
    vocab: Iterable[str] | PathLike | None,
    vectors: "Vectors | PathLike | None",
    tokenizer: Tokenizer | None,
    seed: int,
    threads: int | None,
    memory: int | str | None = None,
    tmp: PathLike | None = None,
) -> Options:
    check_choice("method", method, METHODS)
    if top_tags is not None:
        check_int("top_tags", top_tags, 1)
    if not isinstance(tokenizer, Tokenizer | None):
        raise FirthError(f"tokenizer is {tokenizer!r}; it must be a firth.Tokenizer.")
    if vectors is not None and method != "linear":
        raise FirthError("Only the linear method uses vectors. Leave out one of the two options.")
    if vocab is not None and (method != "pmi" or vocab_size is not None):
        raise FirthError("vocab needs the pmi method, and takes the place of vocab_size.")
    return Options(
        tokenizer=tokenizer,
        vocab_size=None if vocab_size is None else check_int("vocab_size", vocab_size, 1),
        seed=check_seed(seed),
        threads=thread_count(threads),
        workspace=Workspace.of(memory, tmp),
        vocab=None if vocab is None else _word_list(vocab, tokenizer),
        vectors=None if vectors is None else opened_vectors(vectors),
    )


def opened_vectors(vectors: "Vectors | PathLike") -> "Vectors":
    from firth.vectors import Vectors

    if isinstance(vectors, str | os.PathLike):
        return Vectors.load(vectors)
    if not isinstance(vectors, Vectors):
        raise FirthError(f"vectors is a {type(vectors).__name__}; give firth.Vectors or a path.")
    return vectors


def _word_list(vocab: Iterable[str] | PathLike, tokenizer: Tokenizer | None) -> list[str]:
    from firth.counts.word_lists import fixed_words

    if isinstance(vocab, str | os.PathLike) and stored_kind(vocab) == "tagger":
        return load_model(vocab)[1].word_tags.words
    return fixed_words(vocab, tokenizer or method_named("pmi").default_tokenizer())
