"""`firth report`"""

import re
from pathlib import Path
from typing import Annotated

import typer

from firth.cli.flags import with_flags
from firth.cli.options import Output, Threads
from firth.cli.output import say
from firth.cli.reading import open_corpus
from firth.cli.tags import KnownTags
from firth.corpus.options import ReadOptions
from firth.errors import FirthError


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
    words: Annotated[
        list[str] | None,
        typer.Option(
            metavar="WORD,...",
            help="The words to show. Counts compare them two by two.",
            show_default="telling ones",
        ),
    ] = None,
    tags: Annotated[
        list[str] | None,
        typer.Option(
            metavar="TAG,...",
            help="The tags to show. Write \\, for a comma inside one.",
            show_default="the commonest",
        ),
    ] = None,
    test: Annotated[
        list[str] | None,
        typer.Option(
            metavar="INPUT",
            help="Tagged documents that the tagger has not seen, for the accuracy figures.",
        ),
    ] = None,
    threshold: Annotated[
        float, typer.Option(help="In the test, the score from which a tag counts as suggested.")
    ] = 0.5,
    known_tags: KnownTags = False,
    title: Annotated[str | None, typer.Option(metavar="TEXT", help="The page's heading.")] = None,
    threads: Threads = None,
) -> None:
    """Write figures of what the models learned to one HTML file that works offline."""
    from firth.report import write_report

    if not test and reading != ReadOptions():
        raise FirthError("The reading options apply to --test. Give it, or leave them out.")
    write_report(
        output,
        paths,
        words=_split(words),
        tags=_split(tags),
        test=open_corpus(test, reading) if test else None,
        threshold=threshold,
        known_tags=known_tags,
        title=title,
        threads=threads,
    )
    say(f"Wrote {output}. Open it in a browser.")


def _split(lists: list[str] | None) -> list[str] | None:
    if not lists:
        return None
    parts = (part.strip() for text in lists for part in re.split(r"(?<!\\),", text))
    return [part.replace("\\,", ",") for part in parts if part]
