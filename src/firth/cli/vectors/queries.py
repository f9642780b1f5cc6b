"""The commands of `firth vectors` that ask about words."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

import firth
from firth.cli.arguments import Json
from firth.cli.output import print_json, print_table, say
from firth.errors import check_int
from firth.vectors.choices import AnalogyMethod, Format

VectorsFile = Annotated[
    Path,
    typer.Argument(
        metavar="VECTORS", help="Vectors saved by firth, or a word2vec, GloVe or .vec file."
    ),
]
InputFormat = Annotated[
    Format | None, typer.Option(help="The format of VECTORS, if its first lines mislead.")
]
Count = Annotated[
    int,
    typer.Option("-k", help="How many words to list.", callback=lambda k: check_int("-k", k, 1)),
]
Method = Annotated[
    AnalogyMethod,
    typer.Option(case_sensitive=False, help="Rank answers by a sum or by a product of cosines."),
]
MinCount = Annotated[int, typer.Option(metavar="N", help="List only words seen N times or more.")]
Guess = Annotated[
    bool, typer.Option("--guess", help="Make a vector for an unknown word from its letters.")
]


def similar(
    vectors: VectorsFile,
    words: Annotated[
        list[str], typer.Argument(metavar="WORD...", help="A word, or a sum: king - man + woman.")
    ],
    k: Count = 10,
    min_count: MinCount = 0,
    guess: Guess = False,
    format: InputFormat = None,
    json: Json = False,
) -> None:
    """List the words nearest to a word or to a sum of words."""
    loaded = firth.Vectors.load(vectors, format=format)
    ask = loaded.similar if loaded.resamples is None else loaded.similar_intervals
    print_words(loaded, ask(" ".join(words), k, min_count=min_count, guess=guess), json)


def analogy(
    vectors: VectorsFile,
    a: Annotated[str, typer.Argument(metavar="A", help="Such as man.")],
    b: Annotated[str, typer.Argument(metavar="B", help="Such as king.")],
    c: Annotated[str, typer.Argument(metavar="C", help="Such as woman.")],
    k: Count = 10,
    method: Method = "3cosadd",
    guess: Guess = False,
    format: InputFormat = None,
    json: Json = False,
) -> None:
    """A is to B as C is to what?"""
    loaded = firth.Vectors.load(vectors, format=format)
    print_words(loaded, loaded.analogy(a, b, c, k, method=method, guess=guess), json)


def cosines(
    vectors: VectorsFile,
    words: Annotated[list[str], typer.Argument(metavar="WORD...", help="The words to compare.")],
    guess: Guess = False,
    format: InputFormat = None,
    json: Json = False,
) -> None:
    """Show the cosine of each word with each other one."""
    loaded = firth.Vectors.load(vectors, format=format)
    words = list(dict.fromkeys(words))
    cells = loaded.cosines(words, guess=guess).tolist()
    if loaded.resamples is not None:
        lows, highs = (end.tolist() for end in loaded.cosine_intervals(words, guess=guess))
        cell = _interval_json if json else "{:.3f} ({:.2f} to {:.2f})".format
        cells = [list(map(cell, *row)) for row in zip(cells, lows, highs, strict=True)]
    rows = dict(zip(words, cells, strict=True))
    if json:
        print_json({word: dict(zip(words, row, strict=True)) for word, row in rows.items()})
    else:
        print_table(["", *words], [[word, *row] for word, row in rows.items()])
        _explain(loaded, recurs=False)


def axis(
    vectors: VectorsFile,
    from_words: Annotated[
        list[str], typer.Option("--from", metavar="WORD,...", help="The negative end's words.")
    ],
    to_words: Annotated[
        list[str], typer.Option("--to", metavar="WORD,...", help="The positive end's words.")
    ],
    words: Annotated[
        list[str] | None,
        typer.Argument(metavar="[WORD]...", help="The words to place. Default: the furthest out."),
    ] = None,
    k: Count = 10,
    min_count: MinCount = 0,
    guess: Guess = False,
    format: InputFormat = None,
    json: Json = False,
) -> None:
    """Place words on the axis that runs from some words to others, such as from cold to hot."""
    loaded = firth.Vectors.load(vectors, format=format)
    start, end, placed = (_split(loaded, each or []) for each in (from_words, to_words, words))
    found = loaded.axis(start, end, placed or None, k, min_count=min_count, guess=guess)
    if not json:
        say(f"From {', '.join(start)} (negative) to {', '.join(end)} (positive)")
    print_words(loaded, found, json)


def _interval_json(cosine: float, low: float, high: float) -> Any:
    return {"cosine": cosine, "low": low, "high": high}


def _split(loaded: "firth.Vectors", lists: Sequence[str]) -> list[str]:
    """Words with commas or spaces between them. What is known, such as a phrase, stays whole."""
    parts = (part for each in lists for part in ([each] if each in loaded else each.split(",")))
    return [word for part in parts for word in ([part.strip()] if part in loaded else part.split())]


def answer_rows(loaded: "firth.Vectors", found: Sequence[Any]) -> list[dict[str, Any]]:
    """Each answer's fields that have a value, and its word's count if that is known."""
    rows = [{k: v for k, v in each._asdict().items() if v is not None} for each in found]
    if loaded.counts is not None:
        for row in rows:
            place = loaded.index.find(row["word"])
            row["count"] = int(loaded.counts[place]) if place >= 0 else None
    return rows


def print_words(loaded: "firth.Vectors", found: Sequence[Any], json: bool) -> None:
    rows = answer_rows(loaded, found)
    if json:
        print_json(rows)
    elif rows:
        print_table(list(rows[0]), [list(row.values()) for row in rows])
        if "low" in rows[0]:
            _explain(loaded, "recurs" in rows[0])
    else:
        say("No word is near: the query's vector is zeros, or no other word is common enough.")


def _explain(loaded: "firth.Vectors", recurs: bool) -> None:
    if loaded.resamples is not None:
        say(f"\n95% intervals, from {len(loaded.resamples):,} resamples of the documents.")
    if recurs:
        say("recurs: the share of the resamples in which the word is listed too.")
