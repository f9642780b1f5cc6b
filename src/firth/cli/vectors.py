"""`firth vectors`: queries, evaluation and export."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import firth
from firth.cli.options import Json, Output
from firth.cli.output import note, print_json, print_table, say
from firth.cli.vectors_train import train
from firth.errors import FirthError, check_int
from firth.vectors.choices import TOP_WORDS, AnalogyMethod, Format

if TYPE_CHECKING:
    from firth.vectors import AnalogyScores, Neighbour, PairScores, SectionScore

app = typer.Typer(help="Train, query, evaluate and export word vectors.", no_args_is_help=True)
app.command()(train)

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


@app.command()
def similar(
    vectors: VectorsFile,
    words: Annotated[
        list[str], typer.Argument(metavar="WORD...", help="A word, or a sum: king - man + woman.")
    ],
    k: Count = 10,
    format: InputFormat = None,
    json: Json = False,
) -> None:
    """List the words nearest to a word or to a sum of words."""
    _print_neighbours(firth.Vectors.load(vectors, format=format).similar(" ".join(words), k), json)


@app.command()
def analogy(
    vectors: VectorsFile,
    a: Annotated[str, typer.Argument(metavar="A", help="Such as man.")],
    b: Annotated[str, typer.Argument(metavar="B", help="Such as king.")],
    c: Annotated[str, typer.Argument(metavar="C", help="Such as woman.")],
    k: Count = 10,
    method: Method = "3cosadd",
    format: InputFormat = None,
    json: Json = False,
) -> None:
    """A is to B as C is to what?"""
    _print_neighbours(
        firth.Vectors.load(vectors, format=format).analogy(a, b, c, k, method=method), json
    )


@app.command()
def cosines(
    vectors: VectorsFile,
    words: Annotated[list[str], typer.Argument(metavar="WORD...", help="The words to compare.")],
    format: InputFormat = None,
    json: Json = False,
) -> None:
    """Show the cosine of each word with each other one."""
    rows = dict(
        zip(words, firth.Vectors.load(vectors, format=format).cosines(words).tolist(), strict=True)
    )
    if json:
        print_json({word: dict(zip(words, row, strict=True)) for word, row in rows.items()})
    else:
        print_table(["", *words], [[word, *row] for word, row in rows.items()])


@app.command()
def embed(
    vectors: VectorsFile,
    text: Annotated[str, typer.Argument(metavar="TEXT", help="Any text.")],
    k: Count = 10,
    format: InputFormat = None,
    json: Json = False,
) -> None:
    """Make one vector for a whole text, and list the words nearest to it.

    With --json, the vector is printed too.
    """
    loaded = firth.Vectors.load(vectors, format=format)
    vector = loaded.embed(text)
    if not vector.any():
        raise FirthError(f"No word of the text has a vector in {vectors}.")
    nearest = loaded.nearest(vector, k)
    if json:
        print_json({"vector": vector.tolist(), "nearest": [word._asdict() for word in nearest]})
    else:
        _print_neighbours(nearest, json=False)


@app.command()
def evaluate(
    vectors: VectorsFile,
    analogies: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Lines of 'a b c d' under ': section' headings."),
    ] = None,
    pairs: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Lines of two words and a rating. May be repeated."),
    ] = None,
    method: Method = "3cosadd",
    top_words: Annotated[
        int, typer.Option(metavar="N", help="Count only the first N words as known.")
    ] = TOP_WORDS,
    format: InputFormat = None,
    json: Json = False,
) -> None:
    """Score vectors on analogies and on word pairs that people have rated."""
    from firth.vectors import evaluation

    if analogies is None and not pairs:
        raise FirthError("There is nothing to evaluate on. Give --analogies FILE or --pairs FILE.")
    check_int("--top-words", top_words, 1)
    questions = None if analogies is None else evaluation.read_analogies(analogies)
    rated = [evaluation.read_pairs(path) for path in pairs or []]
    loaded = firth.Vectors.load(vectors, format=format)
    correlations = [evaluation.score_pairs(loaded, each, top_words) for each in rated]
    answers = None
    if questions is not None:
        answers = evaluation.score_analogies(loaded, questions, method, top_words)
    if json:
        print_json(_scores_json(answers, correlations))
    else:
        _print_scores(answers, correlations)


@app.command()
def export(
    vectors: VectorsFile,
    output: Output,
    format: Annotated[Format, typer.Option(help="The format to write.")] = "word2vec",
    from_format: InputFormat = None,
) -> None:
    """Write vectors for other tools.

    The projector's words go in a second file beside the first, NAME_metadata.tsv.
    """
    from firth.storage import check_output
    from firth.vectors.formats import metadata_path

    written = [output, metadata_path(output)] if format == "projector" else [output]
    for path in written:
        check_output(path, [vectors])
    loaded = firth.Vectors.load(vectors, format=from_format)
    loaded.export(output, format=format)
    names = " and ".join(map(str, written))
    note(f"Wrote {len(loaded):,} vectors of {loaded.dim} dimensions to {names}.")


def _print_neighbours(neighbours: "list[Neighbour]", json: bool) -> None:
    if json:
        print_json([neighbour._asdict() for neighbour in neighbours])
    elif neighbours:
        print_table(["word", "cosine"], neighbours)
    else:
        say("No word is near: the query's vector is zeros, or there are no other words.")


def _scores_json(answers: "AnalogyScores | None", pairs: "list[PairScores]") -> dict[str, Any]:
    def section(score: "SectionScore") -> dict[str, Any]:
        return asdict(score) | {"accuracy": score.accuracy, "coverage": score.coverage}

    sections = answers and section(answers) | {"sections": list(map(section, answers.sections))}
    correlations = [asdict(score) | {"coverage": score.coverage} for score in pairs]
    return {"analogies": sections, "pairs": correlations}


def _print_scores(answers: "AnalogyScores | None", pairs: "list[PairScores]") -> None:
    def section(name: str, score: "SectionScore") -> list[object]:
        accuracy = score.accuracy if score.answered else None
        return [name, accuracy, score.correct, score.answered, score.questions, score.coverage]

    def correlation(score: "PairScores") -> list[object]:
        name = Path(score.name).name
        return [name, score.spearman, score.pearson, score.scored, score.pairs, score.coverage]

    if answers is not None:
        rows = [*(section(each.name, each) for each in answers.sections), section("all", answers)]
        print_table(["analogies", "accuracy", "correct", "answered", "questions", "coverage"], rows)
    if answers is not None and pairs:
        say()
    if pairs:
        rows = [correlation(score) for score in pairs]
        print_table(["word pairs", "Spearman", "Pearson", "scored", "pairs", "coverage"], rows)
