"""`firth counts`"""

from dataclasses import asdict, astuple, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer

import firth
from firth.cli.arguments import Inputs, Json, Output, TokenizerFlags, open_corpus
from firth.cli.flags import with_flags
from firth.cli.output import note, print_json, print_table, say, say_line
from firth.corpus.options import ReadOptions
from firth.counts.options import BuildOptions
from firth.runtime import compiling
from firth.runtime.printable import counted

if TYPE_CHECKING:
    from firth.counts import Ratio
    from firth.counts.collocates import Measure
    from firth.counts.table import CountSettings

app = typer.Typer(help="Count which words stand near each other, and compare words by it.")

CountsPath = Annotated[Path, typer.Argument(metavar="COUNTS", help="Saved counts.")]
_MEASURE_TITLES = {"logdice": "logDice", "log-likelihood": "log-likelihood", "pmi": "PMI at least"}


@app.command()
@with_flags
def build(
    inputs: Inputs,
    output: Output,
    reading: ReadOptions,
    options: BuildOptions,
    words: TokenizerFlags,
    as_json: Json = False,
) -> None:
    """Count the words near each word, into a folder. A count that was killed goes on."""
    given = vars(replace(options, tokenizer=words.applied_to(), output=output))
    compiling.expect("counting", threads=options.threads)
    _print_saved(firth.Counts.build(open_corpus(inputs, reading), **given), output, as_json)


@app.command()
def merge(
    paths: Annotated[list[Path], typer.Argument(metavar="COUNTS...", help="Saved counts.")],
    output: Output,
    as_json: Json = False,
) -> None:
    """Add counts that share a vocabulary (see --vocab in build) and settings."""
    _print_saved(firth.Counts.merge(paths, output=output), output, as_json)


@app.command()
def ratios(
    path: CountsPath,
    a: Annotated[str, typer.Argument(metavar="A", help="One word.")],
    b: Annotated[str, typer.Argument(metavar="B", help="Another.")],
    probe: Annotated[
        list[str] | None, typer.Option(metavar="WORD", help="A word to test. Repeat for more.")
    ] = None,
    k: Annotated[int, typer.Option("-k", help="With no probe, the most words a side.")] = 10,
    as_json: Json = False,
) -> None:
    """Show which of two words each probe belongs to, or the words that best tell them apart."""
    found = firth.Counts.load(path).ratios(a, b, probe, k=k)
    if as_json:
        print_json([asdict(ratio) for ratio in found])
        return
    if not found:
        say("The counts are too few to tell these two apart by any word. --probe tests one.")
        return
    print_table(
        ["word", "goes with", "log ratio", "", "95% interval", "difference", "count"],
        [
            (
                ratio.word,
                {1: a, -1: b, 0: "(unclear)"}[ratio.side],
                ratio.log_ratio,
                "*" if ratio.estimated else "",
                _interval(ratio),
                f"{ratio.difference:+.2e}",
                ratio.count,
            )
            for ratio in found
        ],
        f"ln( P(word | {a}) / P(word | {b}) )",
    )
    if any(ratio.estimated for ratio in found):
        say("* never seen near one of the two, so the ratio is a cautious estimate")
    for word, sign in ((a, 1), (b, -1)):
        if not probe and all(sign * ratio.log_ratio < 0 for ratio in found):
            say_line(f"The counts are too few to show that any word goes with {word}.")


@app.command()
def collocates(
    path: CountsPath,
    word: Annotated[str, typer.Argument(metavar="WORD", help="A word of the counts.")],
    k: Annotated[int, typer.Option("-k", help="The most words to list.")] = 20,
    measure: Annotated[
        str,
        typer.Option(
            metavar="|".join(_MEASURE_TITLES),
            help="logdice finds typical companions, log-likelihood the surest, and pmi the most "
            "exclusive.",
        ),
    ] = "logdice",
    as_json: Json = False,
) -> None:
    """Show the words that stand near a word more often than by chance, strongest first."""
    counts = firth.Counts.load(path)
    found = counts.collocates(word, k=k, measure=cast("Measure", measure))
    if as_json:
        print_json([asdict(each) for each in found])
    elif found:
        headers = ["word", _MEASURE_TITLES[measure], "observed", "expected", "count"]
        print_table(headers, map(astuple, found), _counted_near(word, counts.settings))
    else:
        say(f"No word stands near {word!r} clearly more often than by chance.")
    if counts.settings.subsample:
        note(
            "Note: these counts were subsampled, so every figure is of the thinned text. For "
            "figures to cite, count again without --subsample."
        )


@app.command()
def export(path: CountsPath, output: Output, as_json: Json = False) -> None:
    """Write Stanford GloVe's vocab.txt and cooccurrence.bin into a folder."""
    from firth.counts import stanford
    from firth.storage import check_output

    check_output(output, [path], holds=stanford.HOLDS)
    counts = firth.Counts.load(path)
    counts.export(output)
    _print_saved(counts, output, as_json)


def _interval(ratio: "Ratio") -> str:
    low, high = (vars(ratio)[end] for end in ("low", "high"))
    if low is None:
        return "any" if high is None else f"{high:.2f} or less"
    return f"{low:.2f} or more" if high is None else f"{low:.2f} to {high:.2f}"


def _counted_near(word: str, settings: "CountSettings") -> str:
    if settings.window is None:
        return f"Near {word}"
    weights = "; a word d places away counts 1/d" * (settings.weighting == "harmonic")
    return f"Within {counted(settings.window, 'word')} of {word}{weights}"


def _print_saved(counts: "firth.Counts", output: Path, as_json: bool) -> None:
    words = len(counts.words)
    if as_json:
        print_json({"tokens": counts.tokens, "words": words, "pairs": counts.pairs})
    else:
        say(f"Saved {output}: {counts.tokens:,} tokens, {words:,} words, {counts.pairs:,} pairs.")
