"""The commands of `firth vectors` that ask about words and texts."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, get_args

import typer

import firth
from firth.cli.arguments import Json, open_corpus
from firth.cli.flags import with_flags
from firth.cli.output import print_json, print_table, say
from firth.corpus.options import ReadOptions
from firth.errors import FirthError, check_int, warn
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
    fold: Annotated[
        bool, typer.Option("--fold", help="Put a word's forms, such as its plural, on one line.")
    ] = False,
    format: InputFormat = None,
    as_json: Json = False,
) -> None:
    """List the words nearest to a word or to a sum of words."""
    loaded = firth.Vectors.load(vectors, format=format)
    ask = loaded.similar if loaded.resamples is None else loaded.similar_intervals
    found = ask(" ".join(words), k, min_count=min_count, guess=guess, fold=fold)
    _print_words(loaded, found, as_json, forms=fold)


def analogy(
    vectors: VectorsFile,
    a: Annotated[str, typer.Argument(metavar="A", help="Such as man.")],
    b: Annotated[str, typer.Argument(metavar="B", help="Such as king.")],
    c: Annotated[str, typer.Argument(metavar="C", help="Such as woman.")],
    k: Count = 10,
    method: Method = "3cosadd",
    guess: Guess = False,
    format: InputFormat = None,
    as_json: Json = False,
) -> None:
    """A is to B as C is to what?"""
    loaded = firth.Vectors.load(vectors, format=format)
    _print_words(loaded, loaded.analogy(a, b, c, k, method=method, guess=guess), as_json)


def cosines(
    vectors: VectorsFile,
    words: Annotated[list[str], typer.Argument(metavar="WORD...", help="The words to compare.")],
    guess: Guess = False,
    format: InputFormat = None,
    as_json: Json = False,
) -> None:
    """Show the cosine of each word with each other one."""
    loaded = firth.Vectors.load(vectors, format=format)
    words = list(dict.fromkeys(words))
    cells = loaded.cosines(words, guess=guess).tolist()
    if loaded.resamples is not None:
        lows, highs = (end.tolist() for end in loaded.cosine_intervals(words, guess=guess))
        cell = _interval_json if as_json else "{:.3f} ({:.2f} to {:.2f})".format
        cells = [list(map(cell, *row)) for row in zip(cells, lows, highs, strict=True)]
    rows = dict(zip(words, cells, strict=True))
    if as_json:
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
    as_json: Json = False,
) -> None:
    """Place words on the axis that runs from some words to others, such as from cold to hot."""
    loaded = firth.Vectors.load(vectors, format=format)
    start, end, placed = (_split(loaded, each or []) for each in (from_words, to_words, words))
    found = loaded.axis(start, end, placed or None, k, min_count=min_count, guess=guess)
    if not as_json:
        say(f"From {', '.join(start)} (negative) to {', '.join(end)} (positive)")
    _print_words(loaded, found, as_json)


@with_flags
def embed(
    vectors: VectorsFile,
    reading: ReadOptions,
    text: Annotated[str | None, typer.Argument(metavar="[TEXT]", help="Any text.")] = None,
    input: Annotated[
        list[str] | None, typer.Option(metavar="FILE", help="Embed each document of this file.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="With --input: a .parquet or .npy file to write."),
    ] = None,
    k: Count = 10,
    guess: Guess = False,
    format: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="The format of VECTORS or of FILE, if firth mistakes it."
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Make a vector for a text and list the words nearest to it, or one for each document of FILE.

    With --json, a text's vector is printed too.
    """
    if (text is None) == (input is None) or (input is None) != (output is None):
        raise FirthError("Give one text, or --input FILE with -o OUT.parquet or -o OUT.npy.")
    own = next((each for each in get_args(Format) if each == format), None)
    if input and output:
        from firth.vectors.embedded import check_name, write_embedded

        check_name(output, [vectors, *input])
        corpus = open_corpus(input, replace(reading, format=None if own else format))  # type: ignore[arg-type]
        loaded = firth.Vectors.load(vectors, format=own)
        documents = write_embedded(loaded, corpus, output, guess)
        if as_json:
            print_json({"documents": documents, "dim": loaded.dim})
        else:
            say(f"Saved {output}: {documents:,} documents, {loaded.dim} dimensions.")
    elif text is not None:
        _embed_text(vectors, firth.Vectors.load(vectors, format=format), text, k, guess, as_json)  # type: ignore[arg-type]


def _embed_text(
    path: Path, loaded: "firth.Vectors", text: str, k: int, guess: bool, as_json: bool
) -> None:
    if os.path.exists(text):  # noqa: PTH110 (Path fails on a long text)
        warn(f"{text!r} is taken as a text. To embed that file's documents, give it as --input.")
    vector = loaded.embed(text, guess=guess)
    if not vector.any():
        advice = "" if guess else " --guess makes vectors from their letters."
        raise FirthError(f"No word of the text has a vector in {path}.{advice}")
    nearest = loaded.nearest(vector, k)
    if as_json:
        print_json({"vector": vector.tolist(), "nearest": _answer_rows(loaded, nearest)})
    else:
        _print_words(loaded, nearest, as_json=False)


def _interval_json(cosine: float, low: float, high: float) -> Any:
    return {"cosine": cosine, "low": low, "high": high}


def _split(loaded: "firth.Vectors", lists: Sequence[str]) -> list[str]:
    """Words with commas or spaces between them. What is known, such as a phrase, stays whole."""
    parts = (part for each in lists for part in ([each] if each in loaded else each.split(",")))
    return [word for part in parts for word in ([part.strip()] if part in loaded else part.split())]


def _answer_rows(loaded: "firth.Vectors", found: Sequence[Any]) -> list[dict[str, Any]]:
    """Each answer's fields that have a value, and its word's count if that is known."""
    rows = [{k: v for k, v in each._asdict().items() if v is not None} for each in found]
    if loaded.counts is not None:
        for row in rows:
            place = loaded.index.find(row["word"])
            row["count"] = int(loaded.counts[place]) if place >= 0 else None
    return rows


def _print_words(
    loaded: "firth.Vectors", found: Sequence[Any], as_json: bool, forms: bool = False
) -> None:
    rows = _answer_rows(loaded, found)
    if forms:
        for row in rows:
            others = loaded.forms(row["word"])
            row["forms"] = others if as_json else ", ".join(others)
    if as_json:
        print_json(rows)
    elif rows:
        print_table(list(rows[0]), [list(row.values()) for row in rows])
        if "low" in rows[0]:
            _explain(loaded, "recurs" in rows[0])
    else:
        say("No word is near: the query's vector is zeros, or no other word is common enough.")


def _explain(loaded: "firth.Vectors", recurs: bool) -> None:
    if loaded.resamples is not None:
        say(
            "\nAn interval is where the cosine would lie in another sample of as many documents, "
            f"95 times in 100, judged from {len(loaded.resamples):,} resamples."
        )
    if recurs:
        say("A word is listed partly by luck, so its interval often lies below its cosine.")
        say("recurs: the share of the resamples in which the word is listed too.")
