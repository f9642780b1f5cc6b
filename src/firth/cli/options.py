"""The options that several commands share."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from firth.parallel import thread_count

if TYPE_CHECKING:
    from firth.text import Tokenizer


def _limit_polars(threads: int | None) -> int | None:
    """Polars sizes its pool when it is imported, which is after the options are read."""
    if threads is not None:
        os.environ["POLARS_MAX_THREADS"] = str(thread_count(threads))
    return threads


Output = Annotated[Path, typer.Option("--output", "-o", help="The path to write.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON and nothing else.")]
Seed = Annotated[int, typer.Option(help="The same input and seed give the same result.")]
Threads = Annotated[
    int | None,
    typer.Option(
        help="How many threads to use. The result is the same for any number.",
        show_default="all cores",
        callback=_limit_polars,
    ),
]

_WORDS = "Words"
TokenizerRules = Annotated[
    str | None,
    typer.Option(
        "--tokenizer",
        metavar="words|whitespace",
        help="whitespace takes text that is already tokenised, and changes nothing in it.",
        show_default="words",
        rich_help_panel=_WORDS,
    ),
]
StopWords = Annotated[
    Path | None,
    typer.Option("--stop-words", help="A file of words to leave out.", rich_help_panel=_WORDS),
]
KeepLatex = Annotated[
    bool | None,
    typer.Option(
        "--latex/--no-latex",
        help="Keep LaTeX formulas and commands as words, or remove them.",
        show_default=False,
        rich_help_panel=_WORDS,
    ),
]


def tokenizer_from(
    rules: str | None, stop_words: Path | None, latex: bool | None, base: "Tokenizer | None" = None
) -> "Tokenizer | None":
    """`base`, or the plain tokeniser, as the flags change it; None if no flag was given."""
    from dataclasses import replace

    from firth.corpus import text_lines
    from firth.text import Tokenizer

    if rules is None and stop_words is None and latex is None:
        return None
    if base is None or rules not in (None, base.rules):
        base = Tokenizer(rules="words" if rules is None else rules)
    return replace(
        base,
        latex=base.latex if latex is None else latex,
        stop_words=base.stop_words if stop_words is None else frozenset(text_lines(stop_words)),
    )
