"""The `firth tags` commands that put a tagger to work: suggest, apply, next and shares."""

import os
import sys
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import firth
from firth.cli.arguments import Inputs, Json, open_corpus
from firth.cli.flags import with_flags
from firth.cli.output import note, print_json
from firth.cli.tags import listings, measures, screening, shares, themes
from firth.cli.tags.arguments import Language, TaggerFile, check_not_input, loaded
from firth.corpus.options import ReadOptions
from firth.errors import FirthError
from firth.runtime.progress import show_progress
from firth.tagging.options import (
    NOT_CALIBRATED,
    ApplyOptions,
    FindOptions,
    NextOptions,
    SharesOptions,
    SuggestManyOptions,
)


@with_flags
def suggest(
    model: TaggerFile,
    options: SuggestManyOptions,
    reading: ReadOptions,
    text: Annotated[
        str | None, typer.Argument(metavar="[TEXT]", help="The text, or - for standard input.")
    ] = None,
    title: Annotated[str | None, typer.Option(help="The text's title.")] = None,
    inputs: Annotated[
        list[str] | None,
        typer.Option("--input", metavar="INPUT", help="Suggest for every document in it."),
    ] = None,
    file: Annotated[
        str | None, typer.Option(metavar="PATH", help="Take this whole file as one text.")
    ] = None,
    fields: Annotated[
        list[str] | None,
        typer.Option("--field", metavar="NAME=VALUE", help="The text's value in a feature field."),
    ] = None,
    language: Language = None,
    as_json: Json = False,
) -> None:
    """Suggest tags for one text, or for each document of a file."""
    single = (text, title, file, fields) != (None, None, None, None)
    if bool(inputs) == single or None not in (text, file):
        raise FirthError(
            "Give either TEXT in quotes or --file PATH, with an optional --title; or --input "
            "INPUT. For several files, repeat --input."
        )
    if single and options.cluster:
        raise FirthError("--cluster is for many documents. Give --input, or leave it out.")
    tagger = loaded(model, language)
    if not tagger.documents:
        note(f"Note: {NOT_CALIBRATED}")
    if inputs:
        if sys.stdout.isatty():
            show_progress(False)  # a bar would draw over the results
        from firth.tagging.suggestions import suggest_as_json
        from firth.tagging.tagger import suggested_lines

        render = suggest_as_json if as_json else listings.many_suggestions
        for lines in suggested_lines(tagger, open_corpus(inputs, reading), options, render):
            print(lines, end="")
        return
    source = "-" if text == "-" else file
    text = (text or "") if source is None else _whole_text(source, reading)
    ask = partial(tagger.suggest, text, title=title, fields=fields)
    found = ask(k=options.k, threshold=options.threshold, explain=options.explain)
    if as_json:
        print_json({"suggestions": [suggestion.to_json() for suggestion in found]})
    else:
        listings.suggestions(found, None if found else ask(k=1))
    # Path.is_file raises for a long text.
    if source is None and "." in text and os.path.isfile(text):  # noqa: PTH113
        note(
            f"Note: {text} was taken as the text itself. To read that file, use --file, "
            "or --input if it holds many documents."
        )


@with_flags
def apply(
    model: TaggerFile,
    inputs: Inputs,
    output: Annotated[
        Path,
        typer.Option(
            "-o",
            "--output",
            help="The tagged file: .csv, .tsv, .xlsx, .parquet, .jsonl, .ris, .mrc, .xml.",
        ),
    ],
    options: ApplyOptions,
    reading: ReadOptions,
    language: Language = None,
    as_json: Json = False,
) -> None:
    """Write a file's rows again, with tags that are accepted or marked for review."""
    corpus = open_corpus(inputs, reading)
    check_not_input(output, [model, *corpus.paths], options, reading)
    tagger = loaded(model, language)
    result = tagger.apply(corpus, **vars(replace(options, output=output)))
    if as_json:
        print_json(result.to_json())
    else:
        measures.applied(result, tagger, output)
    themes.recommend_discovery(result, model, themes.as_read(inputs, reading))


@with_flags
def next_to_tag(
    paths: Annotated[
        list[str],
        typer.Argument(
            metavar="[MODEL] INPUT...",
            help="A tagger, which --find can do without. Then files, folders, or - for standard "
            "input.",
        ),
    ],
    options: NextOptions,
    reading: ReadOptions,
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", help="With --random, a sheet to fill in: .csv or .xlsx."),
    ] = None,
    language: Language = None,
    as_json: Json = False,
) -> None:
    """List the untagged rows most worth tagging: unsure, and unlike one another."""
    from firth.storage import stored_kind

    model, inputs, options = Path(paths[0]), paths[1:], replace(options, output=output)
    if options.find is not None and not (model.is_file() and stored_kind(model)):
        asked = {each.name: getattr(options, each.name) for each in fields(FindOptions)}
        screening.found(firth.Tagger.screen(open_corpus(paths, reading), **asked), as_json)
        return
    if not inputs:
        raise FirthError("Give a MODEL and an INPUT. With --find, an INPUT is enough.")
    tagger, corpus = loaded(model, language), open_corpus(inputs, reading)
    if output:
        check_not_input(output, [model, *corpus.paths], replace(options, output=None), reading)
    found = tagger.next(corpus, **vars(options))
    if isinstance(found, firth.tagging.Screening):
        screening.found(found, as_json)
        return
    if output and not as_json:
        listings.sheet(len(found), tagger, output)
        return
    if not found:
        note("Note: no untagged document with text was read. --tag-field none ignores tags.")
    listings.unsure(found, as_json)


@with_flags
def shares_of_tags(
    model: TaggerFile,
    inputs: Inputs,
    options: SharesOptions,
    reading: ReadOptions,
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", help="A table (.csv, .xlsx, ...), or a page (.html)."),
    ] = None,
    language: Language = None,
    as_json: Json = False,
) -> None:
    """Estimate each tag's share of a file, with an interval from a checked sample."""
    corpus = open_corpus(inputs, reading)
    if output:
        check_not_input(output, [model, *corpus.paths], options, reading)
        shares.check_name(output)
    result = loaded(model, language).shares(corpus, **vars(options))
    if output:
        shares.write(result, output, ", ".join(path.name for path in corpus.paths))
    if as_json:
        print_json(result.to_json())
    else:
        shares.shown(result, output)
    if not result.has_intervals:
        shares.recommend_sample(model, themes.as_read(inputs, reading))


def _whole_text(source: str, reading: ReadOptions) -> str:
    if Path(source).is_dir():
        raise FirthError(f"{source} is a folder. For each document in it, use --input.")
    lines = open_corpus([source], replace(reading, format="text")).batches(keep_blank=True)
    return "\n".join(line for batch in lines for line in batch["text"])
