"""`firth search`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import firth
from firth.cli.arguments import Json, open_corpus
from firth.cli.flags import with_flags
from firth.cli.output import print_json, print_table, say
from firth.corpus.options import ReadOptions
from firth.errors import FirthError, check_int

if TYPE_CHECKING:
    from firth.search import Hit

_SHOWN_CHARACTERS = 70


@with_flags
def search(
    input: Annotated[str, typer.Argument(metavar="INPUT", help="A file, a folder or -.")],
    reading: ReadOptions,
    query: Annotated[
        list[str] | None, typer.Argument(metavar="[QUERY]...", help="A few words, or any text.")
    ] = None,
    like: Annotated[
        str | None, typer.Option(metavar="ID", help="Find documents like this one instead.")
    ] = None,
    vectors: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Word vectors. Without, they are learned on each run."),
    ] = None,
    vector_weight: Annotated[
        float | None,
        typer.Option(metavar="SHARE", help="The vectors' share of a score. 0 is words alone."),
    ] = None,
    k: Annotated[int, typer.Option("-k", help="How many documents to list.")] = 10,
    as_json: Json = False,
) -> None:
    """Find documents by their words and by their meaning."""
    text = " ".join(query or ())
    if bool(text.strip()) == (like is not None):
        raise FirthError("Give either a query, or --like ID for documents like one of the input.")
    check_int("-k", k, 1)
    weight = {} if vector_weight is None else {"vector_weight": vector_weight}
    index = firth.Search(open_corpus([input], reading), vectors, **weight)
    hits = index.find(text, k) if like is None else index.like(like, k)
    if as_json:
        print_json(list(map(_hit_json, hits)))
    elif hits:
        rows = [(hit.document.id, hit.score, _opening(hit), ", ".join(hit.words)) for hit in hits]
        print_table(["id", "score", "document", "shared words"], rows)
    else:
        say("No document matches: no word of the query occurs in them or has a vector.")


def _hit_json(hit: "Hit") -> dict[str, Any]:
    figures = {name: value for name, value in vars(hit).items() if name != "document"}
    return {
        **{name: getattr(hit.document, name) for name in ("id", "title", "text", "tags")},
        **figures,
    }


def _opening(hit: "Hit") -> str:
    text = " ".join((hit.document.title or hit.document.text[:1000]).split())
    return text if len(text) <= _SHOWN_CHARACTERS else text[: _SHOWN_CHARACTERS - 1] + "…"
