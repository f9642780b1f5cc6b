"""The options that several commands share."""

import os
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from firth.options import Options, option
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

_words_option = partial(option, None, panel="Words")


@dataclass(frozen=True, kw_only=True)
class TokenizerFlags(Options):
    """The flags that stand for Python's `tokenizer` argument."""

    tokenizer: Literal["words", "whitespace"] | None = _words_option(
        "whitespace takes text that is already tokenised, and changes nothing in it.", shown="words"
    )
    stop_words: Path | None = _words_option("A file of words to leave out.")
    latex: bool | None = _words_option("Keep LaTeX formulas and commands as words, or remove them.")

    def applied_to(self, base: "Tokenizer | None" = None) -> "Tokenizer | None":
        """`base`, or the plain tokeniser, as the flags change it; None if no flag was given."""
        from firth.corpus import text_lines
        from firth.text import Tokenizer

        if self == TokenizerFlags():
            return None
        if base is None or self.tokenizer not in (None, base.rules):
            base = Tokenizer(rules=self.tokenizer or "words")
        if self.stop_words is not None:
            base = replace(base, stop_words=frozenset(text_lines(self.stop_words)))
        return base if self.latex is None else replace(base, latex=self.latex)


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
    return TokenizerFlags(tokenizer=rules, stop_words=stop_words, latex=latex).applied_to(base)  # type: ignore[arg-type]
