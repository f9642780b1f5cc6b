"""The output of `firth tags shares`."""

from pathlib import Path
from typing import TYPE_CHECKING

from firth.cli.output import note, print_section, say, say_line
from firth.cli.tags.listings import column_heading
from firth.runtime.printable import counted, shell_quoted

if TYPE_CHECKING:
    from firth.tagging import Change, Share, Shares

_PAGES = ".html", ".htm"
_MOST_TAGS, _MOST_GROUPED, _MOST_CHANGES = 25, 60, 10


def check_name(path: Path) -> None:
    from firth.corpus.writing import table_format

    if path.suffix.lower() not in _PAGES:
        table_format(path, *_PAGES[:1])


def write(result: "Shares", path: Path, name: str) -> None:
    if path.suffix.lower() in _PAGES:
        from firth.report import write_report

        write_report(path, {name: result}, title="Each tag's share")
    else:
        result.save(path)


def shown(result: "Shares", saved: Path | None) -> None:
    """The groups' table is left to the saved file, if there is one."""
    if saved:
        say_line(f"Saved {saved}.")
    for name, own in (result.columns or {"": result}).items():
        column_heading(name)
        say(own.basis)
        listed = own.overall[:_MOST_TAGS]
        rows = [[each.label, *_figures(each)] for each in listed]
        print_section(["tag", *_headers(own)], rows)
        _more(len(own.overall) - len(listed), "tag")
        if own.grouped and not saved:
            _groups(own)
        if len(own.groups) > 1 and own.has_intervals:
            say()
            _changes("Changes beyond chance:", own.changes)
            if not own.changes:
                say("No change between the groups is beyond chance.")
            _changes(
                "The model suggests these, but the sample can't confirm them:", own.unconfirmed
            )
        if own.advice:
            say()
            say(own.advice)


def recommend_sample(model: Path, inputs: list[str]) -> None:
    arguments = " ".join(map(shell_quoted, [str(model), *inputs]))
    note(
        "Note: for shares that can be reported, draw a sample, tag its rows, and add "
        f"--checked sample.csv:\n  firth tags next {arguments} --random -n 200 -o sample.csv"
    )


def _groups(result: "Shares") -> None:
    """The tags that changed come first."""
    tags = list(dict.fromkeys([c.tag for c in result.changes] + [s.tag for s in result.overall]))
    listed = tags[: max(_MOST_GROUPED // len(result.groups), 1)]
    rows = [
        [each.label, each.group, *_figures(each), each.rows, each.checked, each.change]
        for tag in listed
        for each in result.grouped
        if each.tag == tag
    ]
    print_section(["tag", result.by or "", *_headers(result), "of rows", "checked", ""], rows)
    _more(len(tags) - len(listed), "tag")


def _headers(result: "Shares") -> list[str]:
    return ["share", *["95% interval"] * result.has_intervals, "count"]


def _figures(each: "Share") -> list[object]:
    limits = [] if each.low is None else [f"{each.low:5.1%} to {each.high:5.1%}"]
    return [f"{each.share:5.1%}", *limits, each.count]


def _changes(heading: str, changes: list["Change"]) -> None:
    if changes:
        say(heading)
    for each in changes[:_MOST_CHANGES]:
        say_line(f"  {each}")
    if more := changes[_MOST_CHANGES:]:
        say(f"  and {len(more):,} more, which a page from -o lists.")


def _more(count: int, noun: str) -> None:
    if count:
        say(f"and {counted(count, f'more {noun}')}. Choose with --tag, or write them all with -o.")
