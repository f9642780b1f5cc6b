"""The arguments and options that several commands share."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

import firth
from firth.corpus.options import ReadOptions
from firth.options import Options, PathLike, option

if TYPE_CHECKING:
    from firth.text import Tokenizer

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
Output = Annotated[Path, typer.Option("--output", "-o", help="The path to write.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON and nothing else.")]

_words_option = partial(option, None, panel="Words")


def open_corpus(inputs: Sequence[PathLike] | None, reading: ReadOptions) -> "firth.Corpus":
    if not inputs and reading.decisions:
        return firth.read([], **asdict(reading))
    return firth.read(*inputs or (), **asdict(reading))


@dataclass(frozen=True, kw_only=True)
class TokenizerFlags(Options):
    """The flags that stand for Python's `tokenizer` argument."""

    tokenizer: Literal["words", "whitespace"] | None = _words_option(
        "whitespace takes text that is already tokenised, and changes nothing in it.", shown="words"
    )
    stop_words: Path | None = _words_option("A file of words to leave out.")
    latex: bool | None = _words_option("Keep LaTeX formulas and commands as words, or remove them.")
    keep_case: bool = option(False, "Tell Apple from apple.", panel="Words")
    keep_hyphens: bool = option(False, "Keep x-ray as one word.", panel="Words")
    keep_apostrophes: bool = option(False, "Keep don't as one word.", panel="Words")
    keep_variants: bool = option(
        False, "Tell apart the ways to write a word in Arabic or Hebrew script.", panel="Words"
    )
    character_pairs: bool = option(
        False, "Read Chinese, Japanese and Thai as pairs of characters, not words.", panel="Words"
    )

    def applied_to(self, base: "Tokenizer | None" = None) -> "Tokenizer | None":
        """`base`, or the plain tokeniser, as the flags change it; None if no flag was given."""
        from firth.corpus import text_lines
        from firth.text import Tokenizer

        if self == TokenizerFlags():
            return None
        if base is None or self.tokenizer not in (None, base.rules):
            base = Tokenizer(rules=self.tokenizer or "words")
        # These come first, since they decide how the stop words are split.
        base = replace(
            base,
            keep_case=self.keep_case,
            keep_hyphens=self.keep_hyphens,
            keep_apostrophes=self.keep_apostrophes,
            keep_variants=self.keep_variants,
            character_pairs=self.character_pairs,
        )
        if self.stop_words is not None:
            base = replace(base, stop_words=frozenset(text_lines(self.stop_words)))
        return base if self.latex is None else replace(base, latex=self.latex)
