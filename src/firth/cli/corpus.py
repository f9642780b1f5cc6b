"""`firth corpus`: look at documents, find words in them, and split them."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

import typer

import firth
from firth.cli.arguments import Inputs, Json, Output, TokenizerFlags, open_corpus
from firth.cli.flags import with_flags
from firth.cli.output import note, print_json, print_section, print_table, say, say_line
from firth.corpus.options import ReadOptions
from firth.counts.options import CountOptions
from firth.errors import FirthError
from firth.options import SeedOption, ThreadsOption
from firth.runtime.printable import counted

if TYPE_CHECKING:
    from firth.text.concordance import Line

_FORMS_SHOWN = 12

app = typer.Typer(help="Look at documents, find words in them, and split them.")


@app.command()
@with_flags
def info(
    inputs: Inputs,
    reading: ReadOptions,
    words: TokenizerFlags,
    resources: ThreadsOption,
    as_json: Json = False,
) -> None:
    """Count documents, tokens and tags, and show how the files were understood."""
    from firth.corpus.tag_columns import separate_columns
    from firth.summary import summarize

    if separate_columns(corpus := open_corpus(inputs, reading)):
        note("Note: the tag columns are counted together here, but a tagger answers for each.")
    summary = summarize(corpus, words.applied_to(), resources.threads)
    if as_json:
        print_json(summary)
    else:
        _show(summary)


@app.command()
@with_flags
def concordance(
    inputs: Inputs,
    word: Annotated[
        str,
        typer.Argument(
            metavar="WORD",
            help="A word, or a phrase in quotes. * stands for any letters, and ? for one.",
        ),
    ],
    reading: ReadOptions,
    words: TokenizerFlags,
    resources: ThreadsOption,
    near: Annotated[
        str | None, typer.Option(metavar="WORD", help="Only where this word is near it.")
    ] = None,
    window: Annotated[
        int, typer.Option(help="With --near, how many words on each side count as near.")
    ] = CountOptions.window,
    min_count: Annotated[
        int, typer.Option(help="With --near, rarer words take up no place, as in counts build.")
    ] = 1,
    limit: Annotated[int, typer.Option(metavar="N", help="Show only the first N matches.")] = 20,
    as_json: Json = False,
) -> None:
    """Show the sentences in which a word occurs, with their documents' ids."""
    found = firth.concordance(
        open_corpus(inputs, reading),
        word,
        near=near,
        window=window,
        min_count=min_count,
        limit=limit,
        tokenizer=words.applied_to(),
        threads=resources.threads,
    )
    if as_json:
        print_json(asdict(found))
        return
    for line in found.lines:
        say_line(f"{line.id}  {_marked(line)}")
    if found.lines:
        say()
    what = repr(word) + (f" within {counted(window, 'word')} of {near!r}" if near else "")
    where = f"{counted(found.total, 'time')}, in {counted(found.documents, 'document')}"
    more = f" These are the first {limit:,}. Raise --limit for more." * (0 < limit < found.total)
    say(f"{what} occurs {where}.{more}" if found.total else f"{what} does not occur.")
    if len(found.forms) > 1 or (found.forms and "*" in word):
        listed = [f"{form} ({count:,})" for form, count in found.forms.items()]
        rest = len(listed) - _FORMS_SHOWN
        more = f", and {rest:,} more, which --json lists" * (rest > 0)
        say_line(f"It matches {', '.join(listed[:_FORMS_SHOWN])}{more}.")


@app.command()
@with_flags
def split(
    inputs: Inputs,
    reading: ReadOptions,
    output: Output,
    random: SeedOption,
    ratios: Annotated[
        str, typer.Option(help="The shares of train, valid and test, or of train and test.")
    ] = "70,20,10",
    as_json: Json = False,
) -> None:
    """Write train.jsonl, valid.jsonl and test.jsonl, with each tag shared out by the ratios."""
    from firth.corpus.split import write_split

    try:
        numbers = [float(ratio) for ratio in ratios.split(",")]
    except ValueError:
        raise FirthError(f"--ratios is {ratios!r}; it must be numbers such as 70,20,10.") from None
    sizes = write_split(open_corpus(inputs, reading), output, ratios=numbers, seed=random.seed)
    if as_json:
        print_json(sizes)
    else:
        rows = [(output / f"{part}.jsonl", size) for part, size in sizes.items()]
        print_table(["file", "documents"], rows)


def _marked(line: "Line") -> str:
    """Plain signs, so that the marks outlast a pipe or a file."""
    marks = [(line.start, "[["), (line.end, "]]")]
    if line.near:
        marks += zip(line.near, ("[", "]"), strict=True)
    text = line.sentence
    for place, mark in sorted(marks, key=lambda mark: (-mark[0], mark[1])):
        text = text[:place] + mark + text[place:]
    return text


def _show(summary: dict[str, Any]) -> None:
    counts = ("documents", "untagged", "copies", "near_copies", "tokens", "words", "tags")
    print_table(["", ""], [(name.replace("_", " "), summary[name]) for name in counts])
    for found in summary["inputs"]:
        rows = [(key, found[key]) for key in ("format", "encoding", "delimiter")]
        rows += [(f"{role} field", name) for role, name in found["fields"].items()]
        rows.append(("unused fields", ", ".join(found["unused"])))
        rows += [("tags as", found["tag_form"]), ("tag separator", found["tag_separator"])]
        print_section(["", ""], [row for row in rows if row[1]], found["name"])
    headers = ["column", "filled", "distinct", "words", "text predicts it", "examples"]
    columns = [
        (
            c["name"][:40],
            c["filled"],
            c["distinct"],
            f"{c['words']:g}",
            "" if c["predicted"] is None else f"{c['predicted']:.2f}",
            ", ".join(" ".join(each.split())[:24] for each in c["examples"]),
        )
        for c in summary["columns"]
        if c["filled"]
    ]
    if columns:
        print_section(headers, columns, f"In {counted(summary['columns'][0]['rows'], 'row')}")
    print_section(["commonest tags", "documents"], summary["top_tags"].items())
    print_section(["skipped", "rows"], summary["skipped_reasons"].items())
    sample = summary["sample"] | {"tags": "  ".join(map(repr, summary["sample"]["tags"]))}
    shown = [(name, " ".join(value.split())) for name, value in sample.items() if value]
    print_section(["", ""], shown, "The first document")
