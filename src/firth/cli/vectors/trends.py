"""`firth vectors trend`"""

from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import firth
from firth.cli.arguments import Json, TokenizerFlags, open_corpus
from firth.cli.flags import with_flags
from firth.cli.output import Number, note, print_json, print_section, print_table, say, say_line
from firth.corpus.options import ReadOptions
from firth.vectors.comparison.options import TrendOptions
from firth.vectors.comparison.trends.results import HEADINGS, folded, rate

if TYPE_CHECKING:
    from firth.vectors import Change, Trend

_NEIGHBOURS = 5


@with_flags
def trend(
    input: Annotated[
        str, typer.Argument(metavar="INPUT", help="A file, a folder, or - for standard input.")
    ],
    options: TrendOptions,
    reading: ReadOptions,
    tokenizing: TokenizerFlags,
    words: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[WORD...]",
            help="Words, or phrases in quotes. With none, those that changed most are listed.",
        ),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="Also write figures and sentences, as an HTML file."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Follow words over the years, or over any groups: how common they are, and what they mean."""
    from firth.storage import check_output

    if output is not None:
        check_output(output, [input])
    given = vars(replace(options, tokenizer=tokenizing.applied_to()))
    found = firth.vectors.trend(open_corpus([input], reading), words or (), **given)
    if output is not None:
        firth.report.write_report(output, found, title=f"Words by {found.field}")
        note(f"Wrote {output}.")
    if as_json:
        print_json(asdict(found))
        return
    for each in found.notes:
        note(each)
    for verdict in found.verdicts:
        say_line(verdict)
    if found.is_asked:
        _print_words(found)
    else:
        _print_changes(found)


def _print_words(found: "Trend") -> None:
    headers = [found.field, "count", "per million", "low", "high", "distance", "control", "nearest"]
    for word in found.words:
        rows: list[list[object]] = []
        for name, point in folded(found, word):
            if point is None:
                rows.append([name, 0, *[None] * 6])
                continue
            rates = map(_rate, (point.per_million, point.low, point.high))
            near = ", ".join(each.word for each in point.neighbours[:_NEIGHBOURS])
            rows.append([name, point.count, *rates, point.distance, point.control, near])
        print_section(headers, rows, word)
        for change in [each for each in found.changes if each.word == word][-1:]:
            _print_sentences(change)


def _print_sentences(change: "Change") -> None:
    for side, near, lines in zip(change.sides, change.neighbours, change.sentences, strict=True):
        if lines:
            say()
            say_line(f"In {side}" + f", near {', '.join(near[:_NEIGHBOURS])}" * bool(near) + ":")
        for line in lines:
            say_line(f"  {line.id}  {line.sentence}")


def _print_changes(found: "Trend") -> None:
    for kind, heading in HEADINGS.items():
        changes = [each for each in found.changes if each.kind == kind]
        if kind != "shifted":
            rows = [
                (
                    each.word,
                    each.sides[0],
                    _rate(each.per_million[0]),
                    each.sides[1],
                    _rate(each.per_million[1]),
                )
                for each in changes
            ]
            print_section(["word", "in", "per million", "in", "per million"], rows, heading)
        elif changes:
            say()
            uses = [
                (word, side, count, ", ".join(near[:_NEIGHBOURS]))
                for each in changes
                for word, side, count, near in zip(
                    (each.word, ""), each.sides, each.counts, each.neighbours, strict=True
                )
            ]
            print_table(["word", "in", "count", "nearest"], uses, heading)


def _rate(per_million: float) -> Number:
    return Number(rate(per_million))
