"""`firth counts`"""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated

import typer

import firth
from firth.cli.flags import with_flags
from firth.cli.options import Json, Output, TokenizerFlags
from firth.cli.output import print_json, print_table, say
from firth.cli.reading import Inputs, open_corpus
from firth.corpus.options import ReadOptions
from firth.counts.options import BuildOptions

app = typer.Typer(help="Count which words stand near each other, and compare words by it.")

CountsPath = Annotated[Path, typer.Argument(metavar="COUNTS", help="Saved counts.")]


@app.command()
@with_flags
def build(
    inputs: Inputs,
    output: Output,
    reading: ReadOptions,
    options: BuildOptions,
    words: TokenizerFlags,
    json: Json = False,
) -> None:
    """Count the words near each word, into a folder. A count that was killed goes on."""
    given = vars(replace(options, tokenizer=words.applied_to(), output=output))
    _print_saved(firth.Counts.build(open_corpus(inputs, reading), **given), output, json)


@app.command()
def merge(
    paths: Annotated[list[Path], typer.Argument(metavar="COUNTS...", help="Saved counts.")],
    output: Output,
    json: Json = False,
) -> None:
    """Add counts that share a vocabulary (see --vocab in build) and settings."""
    _print_saved(firth.Counts.merge(paths, output=output), output, json)


@app.command()
def ratios(
    path: CountsPath,
    a: Annotated[str, typer.Argument(metavar="A", help="One word.")],
    b: Annotated[str, typer.Argument(metavar="B", help="Another.")],
    probe: Annotated[
        list[str] | None, typer.Option(metavar="WORD", help="A word to test. Repeat for more.")
    ] = None,
    k: Annotated[int, typer.Option("-k", help="With no probe, how many words a side.")] = 10,
    json: Json = False,
) -> None:
    """Show which of two words each probe belongs to, or the words that best tell them apart."""
    found = firth.Counts.load(path).ratios(a, b, probe, k=k)
    if json:
        print_json([asdict(ratio) for ratio in found])
        return
    print_table(
        ["word", "goes with", "log ratio", "", "difference", "count"],
        [
            (
                ratio.word,
                a if ratio.log_ratio > 0 else b if ratio.log_ratio < 0 else "",
                ratio.log_ratio,
                "*" if ratio.estimated else "",
                f"{ratio.difference:+.2e}",
                ratio.count,
            )
            for ratio in found
        ],
        f"ln( P(word | {a}) / P(word | {b}) )",
    )
    if any(ratio.estimated for ratio in found):
        say("* never seen near one of the two, so the ratio is an estimate")


@app.command()
def export(path: CountsPath, output: Output, json: Json = False) -> None:
    """Write Stanford GloVe's vocab.txt and cooccurrence.bin into a folder."""
    from firth.counts import stanford
    from firth.storage import check_output

    check_output(output, [path], holds=stanford.HOLDS)
    counts = firth.Counts.load(path)
    counts.export(output)
    _print_saved(counts, output, json)


def _print_saved(counts: "firth.Counts", output: Path, json: bool) -> None:
    words = len(counts.words)
    if json:
        print_json({"tokens": counts.tokens, "words": words, "pairs": counts.pairs})
    else:
        say(f"Saved {output}: {counts.tokens:,} tokens, {words:,} words, {counts.pairs:,} pairs.")
