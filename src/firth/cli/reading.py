"""The INPUT argument of every command that reads documents."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Annotated

import typer

import firth
from firth.corpus.options import ReadOptions
from firth.options import PathLike

Inputs = Annotated[
    list[str],
    typer.Argument(metavar="INPUT...", help="Files, folders, or - for standard input."),
]


OptionalInputs = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="INPUT...", help="Files, folders, or - for standard input. --decisions needs none."
    ),
]


def open_corpus(inputs: Sequence[PathLike] | None, reading: ReadOptions) -> "firth.Corpus":
    if not inputs and reading.decisions:
        return firth.read([], **asdict(reading))
    return firth.read(*inputs or (), **asdict(reading))
