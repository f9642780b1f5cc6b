"""`firth vectors compare`"""

from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import firth
from firth.cli.arguments import Json, TokenizerFlags, open_corpus
from firth.cli.flags import with_flags
from firth.cli.output import note, print_json, print_section, print_table, say
from firth.corpus.options import ReadOptions
from firth.vectors.comparison.options import CompareOptions

if TYPE_CHECKING:
    from firth.vectors import Comparison


@with_flags
def compare(
    first: Annotated[str, typer.Argument(metavar="A", help="A corpus, or saved vectors.")],
    reading: ReadOptions,
    options: CompareOptions,
    words: TokenizerFlags,
    second: Annotated[
        str | None, typer.Argument(metavar="[B]", help="Another of the same kind; or give --by.")
    ] = None,
    commoner: Annotated[
        bool, typer.Option("--commoner", help="List only the words that are commoner on a side.")
    ] = False,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Also write a report, as an HTML file.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Find the words that two corpora use differently, and those that are commoner in each."""
    from firth.storage import check_output
    from firth.vectors.comparison.call import are_vectors

    paths = [path for path in (first, second) if path is not None]
    if output is not None:
        check_output(output, paths)
    one, *other = [path if are_vectors(path) else open_corpus([path], reading) for path in paths]
    given = vars(replace(options, tokenizer=words.applied_to()))
    found = firth.vectors.compare(one, other[0] if other else None, **given)
    if output is not None:
        firth.report.write_report(output, found)
        note(f"Wrote {output}.")
    for each in found.notes:
        note(each)
    if as_json:
        listed = [*found.commoner[0], *found.commoner[1]] if commoner else found.shifts
        print_json([asdict(each) for each in listed])
        if not commoner:
            note(found.verdict)
        return
    if not commoner:
        _print_shifts(found)
    if commoner or not options.word:
        _print_commoner(found)


def _print_shifts(found: "Comparison") -> None:
    say(found.verdict)
    for shift in found.shifts:
        within = ", which is within chance" * (shift.control is not None and shift.shift <= 0)
        say(f"\n{shift.word}  (shift {shift.shift:.2f}{within})")
        sides = zip(found.names, shift.counts or (None, None), shift.neighbours, strict=True)
        rows = [("", name, count, ", ".join(near)) for name, count, near in sides]
        print_table(["", "", "", ""], rows)


def _print_commoner(found: "Comparison") -> None:
    for name, keywords in zip(found.names, found.commoner, strict=True):
        rows = [(each.word, *each.counts, each.log_ratio, each.low, each.high) for each in keywords]
        headers = ["word", *found.names, "log ratio", "low", "high"]
        print_section(headers, rows, f"Commoner in {name}")
    if found.standing_out is not None and not any(found.commoner):
        say("\nNo word is commoner on one side by more than chance.")
