"""`firth vectors train`"""

from pathlib import Path
from typing import Annotated, Any

import typer

from firth.cli import counting
from firth.cli.flags import with_flags
from firth.cli.options import (
    Json,
    KeepLatex,
    Output,
    Seed,
    StopWords,
    Threads,
    TokenizerRules,
    tokenizer_from,
)
from firth.cli.output import print_json, print_settings, say
from firth.cli.reading import open_corpus
from firth.corpus.options import ReadOptions
from firth.errors import FirthError

_BY_SIZE = "follows the corpus"


def _flag(help: str, default: str | bool = True, metavar: str | None = None) -> Any:
    return typer.Option(
        help=help, show_default=default, metavar=metavar, rich_help_panel="Training"
    )


@with_flags
def train(
    inputs: Annotated[
        list[str],
        typer.Argument(metavar="INPUT...", help="Files, folders or -; or one folder of counts."),
    ],
    output: Output,
    reading: ReadOptions,
    method: Annotated[
        str | None, _flag("blend joins the other two.", "blend", "blend|glove|svd")
    ] = None,
    dim: Annotated[int | None, _flag("How many numbers a vector has.", "100")] = None,
    epochs: Annotated[int | None, _flag("How many passes GloVe makes.", _BY_SIZE)] = None,
    x_max: Annotated[float | None, _flag("The count that gets full weight.", _BY_SIZE)] = None,
    alpha: Annotated[float, _flag("Smaller counts weigh (count / x_max)^alpha.")] = 0.75,
    learning_rate: Annotated[float | None, _flag("AdaGrad's rate.", "follows the method")] = None,
    schedule: Annotated[
        str, _flag("How the rate changes between epochs.", metavar="constant|cyclic|plateau")
    ] = "constant",
    early_stop: Annotated[
        float | None,
        _flag("Stop once epochs lower the loss by less than this share, such as 0.01."),
    ] = None,
    patience: Annotated[int, _flag("How many such epochs in a row stop or slow training.")] = 2,
    checkpoint: Annotated[
        Path | None, _flag("Save here after each epoch, and go on from here if it exists.")
    ] = None,
    init: Annotated[
        Path | None, _flag("Start from these vectors, and add the new words.", metavar="VECTORS")
    ] = None,
    hold: Annotated[
        float | None, _flag("How firmly --init is held, from 0 (free) to 1 (fixed).", "0.25")
    ] = None,
    watch: Annotated[
        list[str] | None, _flag("Follow these words through the epochs.", metavar="WORD,...")
    ] = None,
    device: Annotated[str, _flag("Where GloVe is trained.", metavar="cpu|cuda")] = "cpu",
    window: Annotated[int | None, counting.WINDOW] = None,
    weighting: Annotated[str | None, counting.WEIGHTING] = None,
    min_count: Annotated[int | None, counting.MIN_COUNT] = None,
    vocab: counting.Vocab = None,
    phrases: counting.Phrases = False,
    subsample: Annotated[float | None, counting.SUBSAMPLE] = None,
    memory: counting.Memory = None,
    tmp: counting.Tmp = None,
    cluster: counting.Cluster = None,
    tokenizer: TokenizerRules = None,
    stop_words: StopWords = None,
    latex: KeepLatex = None,
    seed: Seed = 0,
    threads: Threads = None,
    json: Json = False,
) -> None:
    """Train word vectors from text or from saved counts."""
    from firth.storage import check_output, stored_kind
    from firth.vectors import Vectors
    from firth.vectors.source import holds_counts

    read_too = [path for path in (vocab, stop_words) if path is not None]
    # Vectors may replace those that they were adapted from, but never another tool's file.
    if init is not None and stored_kind(init) is None:
        read_too.append(init)
    target = check_output(output, [*inputs, *read_too])
    if checkpoint is not None and target == check_output(checkpoint, inputs):
        raise FirthError(f"{output} is both the output and the checkpoint. Give each its own path.")
    counted = [path for path in inputs if holds_counts(path)]
    if counted and len(inputs) > 1:
        raise FirthError(
            f"{counted[0]} was saved by firth, and counts must be the only input. "
            "`firth counts merge` adds counts together."
        )
    vectors = Vectors.train(
        counted[0] if counted else open_corpus(inputs, reading),
        method=method,
        dim=dim,
        epochs=epochs,
        x_max=x_max,
        alpha=alpha,
        learning_rate=learning_rate,
        schedule=schedule,
        early_stop=early_stop,
        patience=patience,
        checkpoint=checkpoint,
        init=init,
        hold=hold,
        watch=[word.strip() for words in watch or () for word in words.split(",") if word.strip()],
        window=window,
        weighting=weighting,
        min_count=min_count,
        vocab=vocab,
        phrases=phrases,
        subsample=subsample,
        tokenizer=tokenizer_from(tokenizer, stop_words, latex),
        seed=seed,
        device=device,
        threads=threads,
        memory=memory,
        tmp=tmp,
        cluster=cluster,
    )
    vectors.save(output)
    words, loss, settings = len(vectors), vectors.loss, vectors.settings
    if json:
        print_json({"words": words, "dim": vectors.dim, "loss": loss, "settings": settings})
        return
    print_settings(settings)
    ending = f" The loss after {len(loss)} epochs is {loss[-1]:.4f}." if loss else ""
    say(f"\nSaved {output}: {words:,} words, {vectors.dim} dimensions.{ending}")
