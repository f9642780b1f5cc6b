"""The `firth tags` commands that test a tagger or the tags: evaluate, words, table and audit."""

from dataclasses import asdict
from functools import partial
from typing import Annotated, cast

import typer

import firth
from firth.cli.arguments import Inputs, Json, TokenizerFlags, open_corpus
from firth.cli.flags import with_flags
from firth.cli.output import note, print_json
from firth.cli.tags import listings, measures
from firth.cli.tags.arguments import Language, TaggerFile, keywords_of, loaded
from firth.corpus.options import ReadOptions
from firth.errors import FirthError, check_int
from firth.tagging.options import (
    AuditOptions,
    EvaluateOptions,
    WordRank,
)

Rank = Annotated[
    str,
    typer.Option(
        metavar="evidence|pmi",
        help="evidence ranks by the least that the PMI can be, which takes many documents. "
        "pmi ranks by PMI itself, which is highest where there are few.",
    ),
]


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
    result = loaded(model, language).evaluate(open_corpus(inputs, reading), **vars(options))
    if as_json:
        print_json(result.to_json(per_tag=per_tag))
    else:
        measures.evaluation(result, per_tag=per_tag)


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
    tagger = loaded(model, language)
    ask = partial(tagger.words, k=k, negative=negative, rank=cast("WordRank", rank))
    found = {tag: ask(tag) for tag in tags}
    if as_json:
        print_json({tag: [row._asdict() for row in rows] for tag, rows in found.items()})
    else:
        listings.words(tagger, found)


def table(
    model: TaggerFile,
    words: Annotated[list[str], typer.Argument(metavar="WORD...", help="Words of the model.")],
    rank: Rank = "evidence",
    language: Language = None,
    as_json: Json = False,
) -> None:
    """Show each word's PMI with the tags, and how many of their documents hold it."""
    tagger = loaded(model, language)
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
    findings = firth.Tagger.audit(open_corpus(inputs, reading), **keywords_of(options, words))
    if as_json:
        for finding in findings[:limit]:
            print_json(asdict(finding))
    else:
        listings.findings(findings, limit or 20)
