"""`firth counts`"""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from firth.cli import counting
from firth.cli.flags import with_flags
from firth.cli.options import (
    Json,
    KeepLatex,
    Output,
    Seed,
    StopWords,
    Threads,
    TokenizerRules,
    tokenizer_from,
)
from firth.cli.output import print_json, print_table, say
from firth.cli.reading import Inputs, open_corpus
from firth.corpus.options import ReadOptions

if TYPE_CHECKING:
    from firth.counts import Counts

app = typer.Typer(help="Count which words stand near each other, and compare words by it.")

CountsPath = Annotated[Path, typer.Argument(metavar="COUNTS", help="Saved counts.")]


@app.command()
@with_flags
def build(
    inputs: Inputs,
    output: Output,
    reading: ReadOptions,
    window: Annotated[int, counting.WINDOW] = 10,
    weighting: Annotated[str, counting.WEIGHTING] = "harmonic",
    min_count: Annotated[int, counting.MIN_COUNT] = 5,
    vocab: counting.Vocab = None,
    phrases: counting.Phrases = False,
    subsample: Annotated[float, counting.SUBSAMPLE] = 0.0,
    memory: counting.Memory = None,
    tmp: counting.Tmp = None,
    cluster: counting.Cluster = None,
    tokenizer: TokenizerRules = None,
    stop_words: StopWords = None,
    latex: KeepLatex = None,
    seed: Seed = 0,
    threads: Threads = None,
    json: Json = False,
) -> None:
    """Count the words near each word, into a folder. A count that was killed goes on."""
    from firth.counts import Counts

    counts = Counts.build(
        open_corpus(inputs, reading),
        window=window,
        weighting=weighting,
        min_count=min_count,
        vocab=vocab,
        tokenizer=tokenizer_from(tokenizer, stop_words, latex),
        phrases=phrases,
        subsample=subsample,
        seed=seed,
        threads=threads,
        memory=memory,
        tmp=tmp,
        cluster=cluster,
        output=output,
    )
    _print_saved(counts, output, json)


@app.command()
def merge(
    paths: Annotated[list[Path], typer.Argument(metavar="COUNTS...", help="Saved counts.")],
    output: Output,
    json: Json = False,
) -> None:
    """Add counts that share a vocabulary (see --vocab in build) and settings."""
    from firth.counts import Counts

    _print_saved(Counts.merge(paths, output=output), output, json)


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
    from firth.counts import Counts

    found = Counts.load(path).ratios(a, b, probe, k=k)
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
    from firth.counts import Counts, stanford
    from firth.storage import check_output

    check_output(output, [path], holds=stanford.HOLDS)
    counts = Counts.load(path)
    counts.export(output)
    _print_saved(counts, output, json)


def _print_saved(counts: "Counts", output: Path, json: bool) -> None:
    words = len(counts.words)
    if json:
        print_json({"tokens": counts.tokens, "words": words, "pairs": counts.pairs})
    else:
        say(f"Saved {output}: {counts.tokens:,} tokens, {words:,} words, {counts.pairs:,} pairs.")
