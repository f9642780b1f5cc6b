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


def open_corpus(inputs: Sequence[PathLike], reading: ReadOptions) -> "firth.Corpus":
    return firth.read(*inputs, **asdict(reading))
