"""The arguments that several `firth tags` commands share."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

import firth
from firth.cli.arguments import TokenizerFlags
from firth.options import PathLike
from firth.tagging.options import (
    DiscoverOptions,
    ModelOptions,
)

TaggerFile = Annotated[
    Path, typer.Argument(metavar="MODEL", help="A tagger saved by `tags train` or `discover`.")
]
Language = Annotated[
    str | None,
    typer.Option("--label-language", metavar="CODE", help="Show the tags' names in this language."),
]


def loaded(model: Path, language: str | None) -> "firth.Tagger":
    tagger = firth.Tagger.load(model)
    return tagger if language is None else tagger.in_language(language)


def keywords_of(options: ModelOptions | DiscoverOptions, words: TokenizerFlags) -> dict[str, Any]:
    from firth.tagging.stored import METHODS

    tokenizer = words.applied_to(METHODS[getattr(options, "method", "linear")].default_tokenizer())
    return vars(options) | {"tokenizer": tokenizer}


def check_not_input(output: Path, inputs: Sequence[PathLike], *groups: object) -> None:
    """The files that options name are inputs too."""
    from firth.storage import check_output

    given = (value for group in groups for name, value in vars(group).items() if name != "tmp")
    check_output(output, [*inputs, *(value for value in given if isinstance(value, Path))])
