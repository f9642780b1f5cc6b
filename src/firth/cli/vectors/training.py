"""`firth vectors train`"""

from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

import firth
from firth.cli.arguments import Json, Output, TokenizerFlags, open_corpus
from firth.cli.flags import with_flags
from firth.cli.output import print_json, print_settings, say
from firth.corpus.options import ReadOptions
from firth.errors import FirthError
from firth.runtime import compiling
from firth.vectors.options import VectorOptions


@with_flags
def train(
    inputs: Annotated[
        list[str],
        typer.Argument(metavar="INPUT...", help="Files, folders or -; or one folder of counts."),
    ],
    output: Output,
    reading: ReadOptions,
    options: VectorOptions,
    words: TokenizerFlags,
    as_json: Json = False,
) -> None:
    """Train word vectors from text or from saved counts."""
    from firth.storage import check_output, locked, stored_kind
    from firth.vectors.training.run import holds_counts

    init, checkpoint = options.init, options.checkpoint
    read_too = [path for path in (options.vocab, words.stop_words) if isinstance(path, Path)]
    # Vectors may replace those that they were adapted from, but never another tool's file.
    if isinstance(init, Path) and stored_kind(init) is None:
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
    watch = [word.strip() for word in ",".join(options.watch).split(",") if word.strip()]
    given = vars(replace(options, watch=watch, tokenizer=words.applied_to()))
    source = counted[0] if counted else open_corpus(inputs, reading)
    compiling.expect("counting", "vectors", threads=options.threads)
    with nullcontext() if init is None else locked(output):
        vectors = firth.Vectors.train(source, **given)
        vectors.save(output)
    size, loss, settings = len(vectors), vectors.loss, vectors.settings
    if as_json:
        print_json({"words": size, "dim": vectors.dim, "loss": loss, "settings": settings})
        return
    print_settings(settings)
    ending = f" The loss after {len(loss)} epochs is {loss[-1]:.4f}." if loss else ""
    say(f"\nSaved {output}: {size:,} words, {vectors.dim} dimensions.{ending}")
