"""`firth vectors embed`"""

import os
from dataclasses import replace
from pathlib import Path
from typing import Annotated, get_args

import typer

import firth
from firth.cli.arguments import Json, open_corpus
from firth.cli.flags import with_flags
from firth.cli.output import print_json, say
from firth.cli.vectors.queries import Count, Guess, VectorsFile, answer_rows, print_words
from firth.corpus.options import ReadOptions
from firth.errors import FirthError, warn
from firth.vectors.choices import Format


@with_flags
def embed(
    vectors: VectorsFile,
    reading: ReadOptions,
    text: Annotated[str | None, typer.Argument(metavar="[TEXT]", help="Any text.")] = None,
    input: Annotated[
        list[str] | None, typer.Option(metavar="FILE", help="Embed each document of this file.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="With --input: a .parquet or .npy file to write."),
    ] = None,
    k: Count = 10,
    guess: Guess = False,
    format: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="The format of VECTORS or of FILE, if firth mistakes it."
        ),
    ] = None,
    json: Json = False,
) -> None:
    """Make a vector for a text and list the words nearest to it, or one for each document of FILE.

    With --json, a text's vector is printed too.
    """
    if (text is None) == (input is None) or (input is None) != (output is None):
        raise FirthError("Give one text, or --input FILE with -o OUT.parquet or -o OUT.npy.")
    own = next((each for each in get_args(Format) if each == format), None)
    if input and output:
        from firth.vectors.embedded import check_name, write_embedded

        check_name(output, [vectors, *input])
        corpus = open_corpus(input, replace(reading, format=None if own else format))  # type: ignore[arg-type]
        loaded = firth.Vectors.load(vectors, format=own)
        documents = write_embedded(loaded, corpus, output, guess)
        if json:
            print_json({"documents": documents, "dim": loaded.dim})
        else:
            say(f"Saved {output}: {documents:,} documents, {loaded.dim} dimensions.")
    elif text is not None:
        _embed_text(vectors, firth.Vectors.load(vectors, format=format), text, k, guess, json)  # type: ignore[arg-type]


def _embed_text(
    path: Path, loaded: "firth.Vectors", text: str, k: int, guess: bool, json: bool
) -> None:
    if os.path.exists(text):  # noqa: PTH110 (Path fails on a long text)
        warn(f"{text!r} is taken as a text. To embed that file's documents, give it as --input.")
    vector = loaded.embed(text, guess=guess)
    if not vector.any():
        advice = "" if guess else " --guess makes vectors from their letters."
        raise FirthError(f"No word of the text has a vector in {path}.{advice}")
    nearest = loaded.nearest(vector, k)
    if json:
        print_json({"vector": vector.tolist(), "nearest": answer_rows(loaded, nearest)})
    else:
        print_words(loaded, nearest, json=False)
