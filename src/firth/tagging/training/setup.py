"""Check the options of training against each other and open their files, before any reading."""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from firth.encoder import Encoder
from firth.encoder.faults import EXAMPLE
from firth.errors import FirthError, warn
from firth.features.sentence_vectors import DocumentEncoder
from firth.features.word_vectors import WordVectors
from firth.labels import Labels
from firth.options import PathLike
from firth.runtime.allowance import Need
from firth.runtime.parallel import thread_count
from firth.runtime.workspace import Workspace
from firth.storage import stored_kind
from firth.tagging.method import Model, Setup
from firth.tagging.options import (
    NOT_CALIBRATED,
    LabelOptions,
    ModelOptions,
    TrainOptions,
    UpdateOptions,
)
from firth.tagging.stored import METHODS, load_models
from firth.text import Tokenizer

if TYPE_CHECKING:
    import polars as pl

    from firth.vectors import Vectors


def setup_of(options: ModelOptions) -> Setup:
    method, vocab = METHODS[options.method], getattr(options, "vocab", None)
    if not isinstance(options.tokenizer, Tokenizer | None):
        raise FirthError(f"tokenizer is {options.tokenizer!r}; it must be a firth.Tokenizer.")
    for other, model in METHODS.items():
        for name in sorted(model.OPTIONS - method.OPTIONS):
            if (value := getattr(options, name, None)) is not None and value is not False:
                raise FirthError(
                    f"Only the {other} method uses {name}. Leave out one of the two options."
                )
    if isinstance(options, TrainOptions) and options.distil:
        _check_distil(options)
    if vocab is not None and options.vocab_size is not None:
        raise FirthError("vocab takes the place of vocab_size. Leave out one of the two options.")
    tokenizer = options.tokenizer or method.default_tokenizer()
    vectors = None if options.vectors is None else opened_vectors(options.vectors)
    workspace = Workspace.for_run(options)
    if vectors is not None:  # as they are read, at unit length, and as the tagger keeps them
        size = 3 * vectors.matrix.nbytes + 300 * len(vectors)
        workspace = workspace.reserving(Need(size, "The --vectors", "give a smaller file"))
    return Setup(
        tokenizer=tokenizer,
        vocab_size=options.vocab_size,
        seed=options.seed,
        threads=thread_count(options.threads),
        workspace=workspace,
        vocab=None if vocab is None else _word_list(vocab, tokenizer),
        word_vectors=None if vectors is None else WordVectors.of(vectors, tokenizer),
        labels=labels_of(options),
        encoder=None if options.encoder is None else DocumentEncoder(Encoder.open(options.encoder)),
        unused_labels=options.top_tags is None,
        excluded=frozenset(options.exclude_tags),
        balance=options.balance,
        distil=getattr(options, "distil", False),
        forget_documents=getattr(options, "forget_documents", False),
        quote_documents=getattr(options, "quote_documents", False),
        cluster=options.cluster,
    )


def _check_distil(options: TrainOptions) -> None:
    if options.encoder is None:
        raise FirthError(f"--distil needs an encoder to learn from. Add --encoder {EXAMPLE}.")
    for name in ("tagged_only", "count_untagged", "forget_documents"):
        if getattr(options, name):
            raise FirthError(
                f"--distil learns from untagged documents, which --{name.replace('_', '-')} rules "
                "out. Leave out one of the two options."
            )


def update_setup(options: UpdateOptions, model: Model) -> Setup:
    earlier = model.tags
    # A model that left out some of its labels, as with `top_tags`, must not get them back.
    ids = earlier.labels.ids if earlier.labels else []
    has_all = all(id in earlier.index or id in earlier.excluded for id in ids)
    return Setup(
        tokenizer=model.tokenizer,
        fields=model.fields,
        reading=earlier.reading,
        labels=labels_of(options, earlier.labels),
        unused_labels=has_all and not options.known_tags,
        forget_documents=options.forget_documents or model.forgets_documents,
        quote_documents=options.quote_documents,
        cluster=options.cluster,
        seed=options.seed,
        threads=thread_count(options.threads),
        workspace=Workspace.for_run(options),
    )


def train_model(
    method: str, batches: Iterable["pl.DataFrame"], setup: Setup, earlier: Any = None
) -> Model:
    """Learn afresh, or on top of an `earlier` model of this method.

    The batches can be iterated once. They have `title`, `text` and `tags` (one or more, none
    repeated). They may have an `id`, a positive `weight`, a `group` that related documents share,
    the number of a decision as `decided`, and its `Origin` as `origin`.
    """
    # These load the kernels, which a single suggestion does without.
    if method == "pmi":
        from firth.tagging.pmi import training

        return training.train(batches, setup, earlier)
    from firth.tagging.training import pipeline

    return pipeline.train(batches, setup, earlier)


def train_from_names(options: TrainOptions) -> Model:
    if options.labels is None or options.encoder is None:
        raise FirthError(
            "Give tagged documents to learn from. To start with none, give both the tags' names "
            f"and an encoder: --labels FILE --encoder {EXAMPLE}."
        )
    for name in ("holdout", "top_tags", "distil"):
        if getattr(options, name):
            raise FirthError(f"{name} needs documents. Give some, or leave it out.")
    from firth.tagging.training.from_names import model_from_names
    from firth.tagging.training.needs import Job
    from firth.text.survey import Survey

    setup = setup_of(options)
    job = Job.of(setup, Survey(documents=1), [], 1)
    setup = job.with_room(*job.needs("linear"))
    assert setup.labels and setup.encoder
    model = model_from_names(setup.labels, setup.encoder, setup)
    warn(NOT_CALIBRATED)
    return model


def labels_of(options: LabelOptions, earlier: Labels | None = None) -> Labels | None:
    """New labels replace the `earlier` ones, and keep their language unless one is given."""
    given, language = earlier if options.labels is None else options.labels, options.label_language
    if given is None:
        if language is not None:
            raise FirthError("label_language applies to labels. Give --labels, or leave it out.")
        return None
    if isinstance(given, Labels):
        return given if language is None else given.in_language(language)
    language = language or (earlier and earlier.language) or None
    if isinstance(given, str | os.PathLike):
        return Labels.read(given, language)
    return Labels(given, language)


def opened_vectors(vectors: "Vectors | PathLike") -> "Vectors":
    from firth.vectors import Vectors

    if isinstance(vectors, str | os.PathLike):
        return Vectors.load(vectors)
    if not isinstance(vectors, Vectors):
        raise FirthError(f"vectors is a {type(vectors).__name__}; give firth.Vectors or a path.")
    return vectors


def _word_list(vocab: Iterable[str] | PathLike, tokenizer: Tokenizer) -> list[str]:
    from firth.counts.tokens.word_lists import fixed_words

    if isinstance(vocab, str | os.PathLike) and stored_kind(vocab) == "tagger":
        models = load_models(vocab)[1].values()
        return list(dict.fromkeys(word for model in models for word in model.word_tags.words))
    return fixed_words(vocab, tokenizer)
