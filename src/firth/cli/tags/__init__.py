"""`firth tags`: train a tagger, ask it, test it and look inside it."""

import os
import sys
from collections.abc import Sequence
from dataclasses import asdict, fields, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any, cast

import typer

import firth
from firth.cli.arguments import Inputs, Json, OptionalInputs, Output, TokenizerFlags, open_corpus
from firth.cli.flags import with_flags
from firth.cli.output import note, print_json
from firth.cli.tags import listings, measures, screening, shares, themes
from firth.corpus.options import ReadOptions
from firth.errors import FirthError, check_int
from firth.options import PathLike
from firth.runtime import compiling
from firth.runtime.progress import show_progress
from firth.tagging.options import (
    NOT_CALIBRATED,
    ApplyOptions,
    AuditOptions,
    DiscoverOptions,
    EvaluateOptions,
    FindOptions,
    ModelOptions,
    NextOptions,
    SharesOptions,
    SuggestManyOptions,
    TrainOptions,
    UpdateOptions,
    WordRank,
)

app = typer.Typer(help="Train a tagger, and suggest tags with the words that decided.")

TaggerFile = Annotated[
    Path, typer.Argument(metavar="MODEL", help="A tagger saved by `tags train` or `discover`.")
]
Rank = Annotated[
    str,
    typer.Option(
        metavar="evidence|pmi",
        help="evidence ranks by the least that the PMI can be, which takes many documents. "
        "pmi ranks by PMI itself, which is highest where there are few.",
    ),
]
Language = Annotated[
    str | None,
    typer.Option("--label-language", metavar="CODE", help="Show the tags' names in this language."),
]


@app.command()
@with_flags
def train(
    output: Output,
    options: TrainOptions,
    reading: ReadOptions,
    words: TokenizerFlags,
    inputs: OptionalInputs = None,
    as_json: Json = False,
) -> None:
    """Learn from tagged documents, and save the tagger."""
    corpus = open_corpus(inputs, reading) if inputs or reading.decisions else None
    _check_output(output, corpus.paths if corpus is not None else [], options, words, reading)
    if options.method == "linear":
        compiling.expect("tagging", threads=options.threads)
    tagger = firth.Tagger.train(corpus, **_keywords(options, words))
    tagger.save(output)
    measures.trained(tagger, output, as_json)
    if options.encoder is None and options.method == "linear":
        measures.recommend_encoder(tagger)


@app.command()
@with_flags
def discover(
    inputs: Inputs,
    output: Output,
    options: DiscoverOptions,
    reading: ReadOptions,
    words: TokenizerFlags,
    as_json: Json = False,
) -> None:
    """Find the themes of untagged documents, and save a tagger that has them as its tags."""
    corpus = open_corpus(inputs, reading)
    _check_output(output, corpus.paths, options, words, reading)
    compiling.expect("tagging", threads=options.threads)
    tagger = firth.Tagger.discover(corpus, **_keywords(options, words))
    tagger.save(output)
    themes.discovered(tagger, output, themes.as_read(inputs, reading), as_json)


@app.command()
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
    tagger = _loaded(model, language)
    if not tagger.documents:
        note(f"Note: {NOT_CALIBRATED}")
    if inputs:
        if sys.stdout.isatty():
            show_progress(False)  # a bar would draw over the results
        results = tagger.suggest_many(open_corpus(inputs, reading), **vars(options))
        listings.many_suggestions(results, as_json)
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


@app.command()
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
    _check_output(output, [model, *corpus.paths], options, reading)
    tagger = _loaded(model, language)
    result = tagger.apply(corpus, **vars(replace(options, output=output)))
    if as_json:
        print_json(result.to_json())
    else:
        measures.applied(result, tagger, output)
    themes.recommend_discovery(result, model, themes.as_read(inputs, reading))


@app.command("next")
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
    tagger, corpus = _loaded(model, language), open_corpus(inputs, reading)
    if output:
        _check_output(output, [model, *corpus.paths], replace(options, output=None), reading)
    found = tagger.next(corpus, **vars(options))
    if isinstance(found, firth.tagging.Found):
        screening.found(found, as_json)
        return
    if output and not as_json:
        listings.sheet(len(found), tagger, output)
        return
    if not found:
        note("Note: no untagged document with text was read. --tag-field none ignores tags.")
    listings.unsure(found, as_json)


@app.command("shares")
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
        _check_output(output, [model, *corpus.paths], options, reading)
        shares.check_name(output)
    result = _loaded(model, language).shares(corpus, **vars(options))
    if output:
        shares.write(result, output, ", ".join(path.name for path in corpus.paths))
    if as_json:
        print_json(result.to_json())
    else:
        shares.shown(result, output)
    if not result.has_intervals:
        shares.recommend_sample(model, themes.as_read(inputs, reading))


@app.command()
@with_flags
def evaluate(
    model: TaggerFile,
    inputs: Inputs,
    options: EvaluateOptions,
    reading: ReadOptions,
    per_tag: Annotated[
        bool, typer.Option("--per-tag", help="Show each tag, and the commonest confusions.")
    ] = False,
    language: Language = None,
    as_json: Json = False,
) -> None:
    """Test a tagger on tagged documents, beside suggesting the commonest tags."""
    result = _loaded(model, language).evaluate(open_corpus(inputs, reading), **vars(options))
    if as_json:
        print_json(result.to_json(per_tag=per_tag))
    else:
        measures.evaluation(result, per_tag=per_tag)


@app.command()
def words(
    model: TaggerFile,
    tags: Annotated[list[str], typer.Argument(metavar="TAG...", help="Tags, by id or name.")],
    k: Annotated[int, typer.Option("-k", help="How many words for each tag.")] = 10,
    negative: Annotated[
        bool, typer.Option("--negative", help="Show the words that speak against it.")
    ] = False,
    rank: Rank = "evidence",
    language: Language = None,
    as_json: Json = False,
) -> None:
    """Show the words that go most with each tag."""
    tagger = _loaded(model, language)
    ask = partial(tagger.words, k=k, negative=negative, rank=cast("WordRank", rank))
    found = {tag: ask(tag) for tag in tags}
    if as_json:
        print_json({tag: [row._asdict() for row in rows] for tag, rows in found.items()})
    else:
        listings.words(tagger, found)


@app.command()
def table(
    model: TaggerFile,
    words: Annotated[list[str], typer.Argument(metavar="WORD...", help="Words of the model.")],
    rank: Rank = "evidence",
    language: Language = None,
    as_json: Json = False,
) -> None:
    """Show each word's PMI with the tags, and how many of their documents hold it."""
    tagger = _loaded(model, language)
    found, refusals = {}, {}
    for word in words:
        try:
            found[word] = tagger.tags_of(word, rank=cast("WordRank", rank))
        except FirthError as error:
            refusals[word] = str(error)
    if not found:
        raise FirthError(" ".join(refusals.values()))
    if as_json:
        tables = {word: {row.tag: row.pmi for row in rows} for word, rows in found.items()}
        print_json({word: tables.get(word) for word in words})
    else:
        listings.table(tagger, found)
    for refusal in refusals.values():
        note(f"Note: {refusal}")


@app.command()
@with_flags
def update(
    model: TaggerFile,
    output: Output,
    options: UpdateOptions,
    reading: ReadOptions,
    inputs: OptionalInputs = None,
    as_json: Json = False,
) -> None:
    """Learn from new documents, new tags included, without the old ones."""
    from firth.storage import locked

    corpus = open_corpus(inputs, reading)
    _check_output(output, corpus.paths, options, reading)
    with locked(output):
        tagger = firth.Tagger.load(model).update(corpus, **vars(options))
        tagger.save(output)
    measures.trained(tagger, output, as_json)


@app.command()
@with_flags
def audit(
    inputs: Inputs,
    options: AuditOptions,
    reading: ReadOptions,
    words: TokenizerFlags,
    limit: Annotated[
        int | None,
        typer.Option(
            metavar="N", help="List only the surest N.", show_default="20, or all with --json"
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """List the tags that seem missing or wrong, surest first."""
    if limit is not None:
        check_int("limit", limit, 1)
    findings = firth.Tagger.audit(open_corpus(inputs, reading), **_keywords(options, words))
    if as_json:
        for finding in findings[:limit]:
            print_json(asdict(finding))
    else:
        listings.findings(findings, limit or 20)


def _loaded(model: Path, language: str | None) -> "firth.Tagger":
    tagger = firth.Tagger.load(model)
    return tagger if language is None else tagger.in_language(language)


def _keywords(options: ModelOptions | DiscoverOptions, words: TokenizerFlags) -> dict[str, Any]:
    from firth.tagging.stored import METHODS

    tokenizer = words.applied_to(METHODS[getattr(options, "method", "linear")].default_tokenizer())
    return vars(options) | {"tokenizer": tokenizer}


def _check_output(output: Path, inputs: Sequence[PathLike], *groups: object) -> None:
    """The files that options name are inputs too."""
    from firth.storage import check_output

    given = (value for group in groups for name, value in vars(group).items() if name != "tmp")
    check_output(output, [*inputs, *(value for value in given if isinstance(value, Path))])


def _whole_text(source: str, reading: ReadOptions) -> str:
    if Path(source).is_dir():
        raise FirthError(f"{source} is a folder. For each document in it, use --input.")
    lines = open_corpus([source], replace(reading, format="text")).batches(keep_blank=True)
    return "\n".join(line for batch in lines for line in batch["text"])
