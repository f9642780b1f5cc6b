"""`firth report`"""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Annotated, cast

import typer

from firth.cli.arguments import Output, open_corpus
from firth.cli.flags import with_flags
from firth.cli.output import say
from firth.corpus.options import ReadOptions
from firth.errors import FirthError
from firth.report.options import ReportOptions


@with_flags
def report(
    paths: Annotated[
        list[Path],
        typer.Argument(
            metavar="PATH...",
            help="Taggers, counts and vectors, in any mix. Other programs' vector files serve too.",
        ),
    ],
    output: Output,
    reading: ReadOptions,
    options: ReportOptions,
) -> None:
    """Write figures of what the models learned to one HTML file that works offline."""
    from firth.report import write_report

    test = cast(list[str] | None, options.test)
    if not test and reading != ReadOptions():
        raise FirthError("The reading options apply to --test. Give it, or leave them out.")
    corpus = open_corpus(test, reading) if test else None
    words, tags = _split("words", options.words), _split("tags", options.tags)
    probe = _split("probe", options.probe)
    options = replace(options, words=words, tags=tags, probe=probe, test=corpus)
    write_report(output, paths, **vars(options))
    say(f"Wrote {output}. Open it in a browser.")


def _split(flag: str, lists: Iterable[str] | None) -> list[str] | None:
    if not lists:
        return None
    parts = (part.strip() for text in lists for part in re.split(r"(?<!\\),", text))
    if items := [part.replace("\\,", ",") for part in parts if part]:
        return items
    raise FirthError(f"--{flag} is empty. List some with commas between them, or leave it out.")
