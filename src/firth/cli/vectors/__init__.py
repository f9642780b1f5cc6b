"""`firth vectors`: the group, with evaluation and export."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import firth
from firth.cli.arguments import Json, Output
from firth.cli.output import note, print_json, print_table, say
from firth.cli.vectors.comparing import compare
from firth.cli.vectors.queries import (
    Guess,
    InputFormat,
    Method,
    VectorsFile,
    analogy,
    axis,
    cosines,
    embed,
    similar,
)
from firth.cli.vectors.training import train
from firth.cli.vectors.trends import trend
from firth.errors import FirthError, check_int, warn
from firth.vectors.choices import TOP_WORDS, Format

if TYPE_CHECKING:
    from firth.vectors import AnalogyScores, PairScores, SectionScore

app = typer.Typer(
    help="Train, query, compare, evaluate and export word vectors.", no_args_is_help=True
)
for command in (train, similar, analogy, cosines, axis, embed, compare, trend):
    app.command()(command)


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
    guess: Guess = False,
    format: InputFormat = None,
    as_json: Json = False,
) -> None:
    """Score vectors on analogies and on word pairs that people have rated."""
    from firth.vectors import evaluation

    if analogies is None and not pairs:
        raise FirthError("There is nothing to evaluate on. Give --analogies FILE or --pairs FILE.")
    check_int("--top-words", top_words, 1)
    if guess and analogies is not None:
        warn("--guess applies to --pairs. An analogy with an unknown word is still left out.")
    questions = None if analogies is None else evaluation.read_analogies(analogies)
    rated = [evaluation.read_pairs(path) for path in pairs or []]
    loaded = firth.Vectors.load(vectors, format=format)
    correlations = [evaluation.score_pairs(loaded, each, top_words, guess) for each in rated]
    answers = None
    if questions is not None:
        answers = evaluation.score_analogies(loaded, questions, method, top_words)
    if as_json:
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
