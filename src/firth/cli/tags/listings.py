"""The readable output of the `firth tags` commands that list tags, words or documents."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

import firth.labels
from firth.cli.output import print_json_line, print_table, say, say_line
from firth.runtime.printable import counted, printable

if TYPE_CHECKING:
    import polars as pl

    from firth.tagging import (
        Evidence,
        Finding,
        Suggestion,
        Tagger,
        TagPmi,
        Unsure,
        WordPmi,
    )
    from firth.tagging.options import SuggestOptions
    from firth.tagging.suggestions import ColumnModel

_MOST_NAMED = 30
_WORDS_FOR = 5
_WORDS_AGAINST = 3
_LEAST_WEIGHT = 0.005  # less would print as 0.00
_LINE = 88


def column_heading(name: str | None) -> None:
    if name:
        say()
        say_line(f"Column: {name}")


def suggestions(found: Sequence["Suggestion"], missed: Sequence["Suggestion"] | None) -> None:
    """`missed` has the best suggestion when none reached the threshold."""
    if missed:
        say_line(f"No tag reaches the threshold. The best is {scored(missed)}.")
    elif not found:
        say("No suggestions: the model knows none of these words.")
    elif found[0].bias is not None:
        for line in _explained(found, ""):
            say_line(line)
    else:
        shown = ["label", "score", "notation", "tag"]
        if all(each.label in (None, each.tag) for each in found):
            shown = ["tag", "score", "notation"]
        shown = ["column"] * bool(found[0].column) + shown
        if not any(each.notation for each in found):
            shown.remove("notation")
        print_table(shown, [[getattr(each, name) for name in shown] for each in found])
    if found and not found[0].calibrated:
        say("These scores only order the tags. They are not chances.")


def many_suggestions(
    models: Sequence["ColumnModel"], options: "SuggestOptions", batch: "pl.DataFrame"
) -> str:
    """The lines for a run of documents."""
    from firth.tagging.suggestions import suggest_batch

    lines = []
    for id, found in suggest_batch(models, options, batch):
        if found and found[0].bias is not None:
            lines += [id, *_explained(found, "  ")]
        else:
            remark = "  (not chances)" if found and not found[0].calibrated else ""
            lines.append(f"{id}  {scored(found)}{remark}")
    return "".join(f"{printable(line)}\n" for line in lines)


def unsure(found: Sequence["Unsure"], as_json: bool) -> None:
    for each in found:
        if as_json:
            print_json_line(each.to_json())
        else:
            say_line(f"{each.id}  {shortened(each.title or each.text)}")
            if not hasattr(each, "ticket"):  # whoever checks a row must not see its suggestions
                say_line(f"  {scored(each.suggestions)}")


def sheet(drawn: int, tagger: "Tagger", path: Path) -> None:
    names = firth.labels.display_names(tagger.labels, list(tagger.tags)[:_MOST_NAMED]).values()
    more = len(tagger.tags) - len(names)
    say(f"Saved {path}, with {counted(drawn, 'new row')} drawn at random.")
    say("Tag them from the top down, and skip none. Where no tag fits, write: none")
    say(f"The tags are {', '.join(names)}" + f" and {more:,} more" * (more > 0) + ".")
    say("Then give it to `tags apply` or `tags shares` as --checked, before a tagger learns it.")


def words(tagger: "Tagger", found: Mapping[str, Sequence["WordPmi"]]) -> None:
    for at, (tag, rows) in enumerate(found.items()):
        if at:
            say()
        id = tagger.id_of(tag)
        title = _with_id(firth.labels.display_names(tagger.labels, [id])[id], id)
        if rows:
            print_table(["word", "PMI", "documents"], rows, title)
        else:
            say_line(f"{title} has no words to show.")


def table(tagger: "Tagger", found: Mapping[str, Sequence["TagPmi"]]) -> None:
    """The words take turns to add their next tag. One that meets none of them has no row."""
    turns = zip(*found.values(), strict=True)
    tags = dict.fromkeys(row.tag for turn in turns for row in turn if row.documents)
    names, sizes = firth.labels.display_names(tagger.labels, tags), tagger.tags
    cells = [{tag: (pmi, both) for tag, pmi, both in rows} for rows in found.values()]
    print_table(
        ["tag", "documents", *(head for word in found for head in (f"PMI: {word}", "with it"))],
        [[names[tag], sizes[tag], *(cell for own in cells for cell in own[tag])] for tag in tags],
    )
    if others := sum(map(bool, sizes.values())) - len(tags):
        these = "this word" if len(found) == 1 else "these words"
        say(f"The documents of {counted(others, 'other tag')} never hold {these}.")


def findings(found: Sequence["Finding"], limit: int) -> None:
    for column in dict.fromkeys(each.column for each in found) or [None]:
        column_heading(column)
        own = [each for each in found if each.column == column]
        _findings([each for each in own if each.tags], limit, "Tags seem missing or wrong in")
        if untagged := [each for each in own if not each.tags]:
            say()
            _findings(untagged, limit, "Among the documents with no tags, some seem to fit")


def _findings(found: Sequence["Finding"], limit: int, summary: str) -> None:
    for finding in found[:limit]:
        say_line(f"{finding.id}  {shortened(finding.title)}")
        names = {tag: tag for tag in (*finding.tags, *finding.scores)} | finding.labels
        say_line(f"  has       {', '.join(names[tag] for tag in finding.tags) or '(no tags)'}")
        for label, tags in (("missing", finding.missing), ("doubtful", finding.doubtful)):
            if tags:
                scored = (f"{names[tag]} {finding.scores[tag]:.3f}" for tag in tags)
                say_line(f"  {label:10}{', '.join(scored)}")
        say()
    more = f"; these are the surest {limit:,}. Raise --limit for more" if found[limit:] else ""
    say(f"{summary} {counted(len(found), 'document')}{more}.")


def _explained(found: Sequence["Suggestion"], indent: str) -> Iterator[str]:
    for each in found:
        column = f"{each.column}: " if each.column else ""
        yield f"{indent}{column}{_with_id(each.label, each.tag)}  {each.score:.3f}"
        parts = [part for part in each.evidence if abs(part.weight) >= _LEAST_WEIGHT]
        supporting = [part for part in parts if part.kind == "word" and part.weight > 0]
        opposing = [part for part in reversed(parts) if part.kind == "word" and part.weight < 0]
        if supporting:
            yield f"{indent}  for      {_weighed(supporting, _WORDS_FOR)}"
        if opposing:
            yield f"{indent}  against  {_weighed(opposing, _WORDS_AGAINST)}"
        for part in parts:
            if part.kind != "word":
                yield f"{indent}  also     {shortened(part.word)} {part.weight:+.2f}"


def _with_id(name: str | None, id: str) -> str:
    return id if name in (None, id) else f"{name} ({id})"


def _weighed(parts: Sequence["Evidence"], shown: int) -> str:
    cells = [f"{part.word} {part.weight:+.2f}" for part in parts[:shown]]
    if rest := parts[shown:]:
        cells.append(f"{len(rest):,} more {sum(part.weight for part in rest):+.2f}")
    return ", ".join(cells)


def scored(found: Sequence["Suggestion"]) -> str:
    parts = (
        (f"{column}: " if column else "")
        + ", ".join(f"{s.label or s.tag} {s.score:.2f}" for s in own)
        for column, own in groupby(found, lambda each: each.column)
    )
    return "; ".join(parts) or "(no suggestions)"


def shortened(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _LINE else line[: _LINE - 3] + "..."
