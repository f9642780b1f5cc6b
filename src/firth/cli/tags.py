"""`firth tags`: train a tagger, ask it, test it and look inside it."""

import os
import sys
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from firth.cli import tags_display as display
from firth.cli.counting import Memory, Tmp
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
from firth.cli.output import note, print_json
from firth.cli.reading import Inputs, open_corpus
from firth.corpus.options import ReadOptions
from firth.errors import FirthError, check_float, check_int
from firth.progress import show_progress

if TYPE_CHECKING:
    from firth.text import Tokenizer

app = typer.Typer(help="Train a tagger, and suggest tags with the words that decided.")

Model = Annotated[Path, typer.Argument(metavar="MODEL", help="A tagger saved by `tags train`.")]
MethodName = Annotated[
    str,
    typer.Option(
        metavar="linear|pmi", help="linear is the more accurate; pmi is the reference formula."
    ),
]
TopTags = Annotated[int | None, typer.Option(metavar="N", help="Learn only the N commonest tags.")]
VocabSize = Annotated[
    int | None,
    typer.Option(metavar="N", help="Use only the N commonest words. For pmi, 10,000 by default."),
]
WordVectors = Annotated[
    Path | None,
    typer.Option(help="Word vectors to add as features: for much text and few tagged documents."),
]
KnownTags = Annotated[
    bool,
    typer.Option(
        "--known-tags",
        help="Drop the tags that the model lacks, then the documents left with none.",
    ),
]


@app.command()
@with_flags
def train(
    inputs: Inputs,
    output: Output,
    reading: ReadOptions,
    method: MethodName = "linear",
    top_tags: TopTags = None,
    vocab_size: VocabSize = None,
    vocab: Annotated[
        Path | None,
        typer.Option(help="For pmi, the words to use: a word list, saved counts or a tagger."),
    ] = None,
    vectors: WordVectors = None,
    holdout: Annotated[
        float | None,
        typer.Option(metavar="SHARE", help="Keep back this share, such as 0.1, and test on it."),
    ] = None,
    rules: TokenizerRules = None,
    stop_words: StopWords = None,
    latex: KeepLatex = None,
    seed: Seed = 0,
    threads: Threads = None,
    memory: Memory = None,
    tmp: Tmp = None,
    as_json: Json = False,
) -> None:
    """Learn from tagged documents, and save the tagger."""
    from firth.storage import check_output
    from firth.tagging import Tagger

    corpus = open_corpus(inputs, reading)
    check_output(output, [*corpus.paths, *filter(None, (vectors, vocab, stop_words))])
    tagger = Tagger.train(
        corpus,
        method=method,
        top_tags=top_tags,
        vocab_size=vocab_size,
        vocab=vocab,
        vectors=vectors,
        holdout=holdout,
        tokenizer=_tokenizer(method, rules, stop_words, latex),
        seed=seed,
        threads=threads,
        memory=memory,
        tmp=tmp,
    )
    tagger.save(output)
    display.trained(tagger, output, as_json)


@app.command()
@with_flags
def suggest(
    model: Model,
    reading: ReadOptions,
    text: Annotated[
        str | None, typer.Argument(metavar="[TEXT]", help="The text, or - for standard input.")
    ] = None,
    title: Annotated[str | None, typer.Option(help="The text's title.")] = None,
    inputs: Annotated[
        list[str] | None,
        typer.Option("--input", metavar="INPUT", help="Suggest for every document in it."),
    ] = None,
    k: Annotated[int, typer.Option("-k", help="The most tags to suggest.")] = 5,
    threshold: Annotated[
        float | None, typer.Option(metavar="P", help="Leave out tags that score less.")
    ] = None,
    explain: Annotated[
        bool, typer.Option("--explain", help="Show the words that decided.")
    ] = False,
    threads: Threads = None,
    as_json: Json = False,
) -> None:
    """Suggest tags for one text, or for each document of a file."""
    from firth.tagging import Tagger

    if bool(inputs) == (text is not None or title is not None):
        raise FirthError(
            "Give either TEXT, in quotes and with an optional --title, or --input INPUT. "
            "For several files, repeat --input."
        )
    check_int("k", k, 1)
    check_float("threshold", threshold or 0, 0, 1)
    tagger = Tagger.load(model)
    if inputs:
        if sys.stdout.isatty():
            show_progress(False)  # a bar would draw over the results
        results = tagger.suggest_many(
            open_corpus(inputs, reading), k=k, threshold=threshold, explain=explain, threads=threads
        )
        display.many_suggestions(results, as_json)
        return
    text = _standard_input(reading) if text == "-" else text or ""
    found = tagger.suggest(text, title=title, k=k, threshold=threshold, explain=explain)
    if as_json:
        print_json({"suggestions": [suggestion.to_json() for suggestion in found]})
    else:
        display.suggestions(found, None if found else tagger.suggest(text, title=title, k=1))
    if "." in text and os.path.isfile(text):  # noqa: PTH113 (Path raises for a long text)
        note(f"Note: {text} was taken as the text itself. To read that file, use --input.")


@app.command()
@with_flags
def evaluate(
    model: Model,
    inputs: Inputs,
    reading: ReadOptions,
    per_tag: Annotated[
        bool, typer.Option("--per-tag", help="Show each tag, and the commonest confusions.")
    ] = False,
    known_tags: KnownTags = False,
    examples: Annotated[
        int, typer.Option(metavar="N", help="Show N documents with true and suggested tags.")
    ] = 0,
    k: Annotated[
        list[int] | None, typer.Option("-k", help="A rank to measure at, besides 1, 3 and 5.")
    ] = None,
    threshold: Annotated[
        float, typer.Option(metavar="P", help="For F1, the score from which a tag is suggested.")
    ] = 0.5,
    threads: Threads = None,
    as_json: Json = False,
) -> None:
    """Test a tagger on tagged documents, beside suggesting the commonest tags."""
    from firth.tagging import Tagger

    result = Tagger.load(model).evaluate(
        open_corpus(inputs, reading),
        k=k or (),
        threshold=threshold,
        known_tags=known_tags,
        examples=examples,
        threads=threads,
    )
    if as_json:
        print_json(result.to_json(per_tag=per_tag))
    else:
        display.evaluation(result, per_tag=per_tag)


@app.command()
def words(
    model: Model,
    tags: Annotated[list[str], typer.Argument(metavar="TAG...", help="Tags of the model.")],
    k: Annotated[int, typer.Option("-k", help="How many words for each tag.")] = 10,
    negative: Annotated[
        bool, typer.Option("--negative", help="Show the lowest PMI: words that speak against it.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Show the words with the highest PMI with each tag."""
    from firth.tagging import Tagger

    tagger = Tagger.load(model)
    found = {tag: tagger.words(tag, k=k, negative=negative) for tag in tags}
    if as_json:
        print_json(
            {tag: [{"word": w.word, "pmi": w.pmi} for w in rows] for tag, rows in found.items()}
        )
    else:
        display.words(found)


@app.command()
def table(
    model: Model,
    words: Annotated[list[str], typer.Argument(metavar="WORD...", help="Words of the model.")],
    as_json: Json = False,
) -> None:
    """Show each word's PMI with every tag."""
    from firth.tagging import Tagger

    tagger = Tagger.load(model)
    found = {word: tagger.table(word) for word in words}
    (print_json if as_json else display.table)(found)


@app.command()
@with_flags
def update(
    model: Model,
    inputs: Inputs,
    output: Output,
    reading: ReadOptions,
    known_tags: KnownTags = False,
    seed: Seed = 0,
    threads: Threads = None,
    memory: Memory = None,
    as_json: Json = False,
) -> None:
    """Learn from new documents, new tags included, without the old ones."""
    from firth.storage import check_output
    from firth.tagging import Tagger

    corpus = open_corpus(inputs, reading)
    check_output(output, corpus.paths)
    tagger = Tagger.load(model).update(
        corpus, known_tags=known_tags, seed=seed, threads=threads, memory=memory
    )
    tagger.save(output)
    display.trained(tagger, output, as_json)


@app.command()
@with_flags
def audit(
    inputs: Inputs,
    reading: ReadOptions,
    limit: Annotated[
        int | None,
        typer.Option(
            metavar="N", help="List only the surest N.", show_default="20, or all with --json"
        ),
    ] = None,
    threshold: Annotated[
        float, typer.Option(metavar="P", help="The least confidence to list.")
    ] = 0.5,
    folds: Annotated[int, typer.Option(help="How many parts to cross-validate.")] = 5,
    method: MethodName = "linear",
    top_tags: TopTags = None,
    vocab_size: VocabSize = None,
    vectors: WordVectors = None,
    rules: TokenizerRules = None,
    stop_words: StopWords = None,
    latex: KeepLatex = None,
    seed: Seed = 0,
    threads: Threads = None,
    memory: Memory = None,
    tmp: Tmp = None,
    as_json: Json = False,
) -> None:
    """List the tags that seem missing or wrong, surest first."""
    from firth.tagging import Tagger

    if limit is not None:
        check_int("limit", limit, 1)
    findings = Tagger.audit(
        open_corpus(inputs, reading),
        method=method,
        folds=folds,
        threshold=threshold,
        top_tags=top_tags,
        vocab_size=vocab_size,
        vectors=vectors,
        tokenizer=_tokenizer(method, rules, stop_words, latex),
        seed=seed,
        threads=threads,
        memory=memory,
        tmp=tmp,
    )
    if as_json:
        for finding in findings[:limit]:
            print_json(asdict(finding))
    else:
        display.findings(findings, limit or 20)


def _tokenizer(
    method: str, rules: str | None, stop_words: Path | None, latex: bool | None
) -> "Tokenizer | None":
    from firth.tagging.methods import method_named

    return tokenizer_from(rules, stop_words, latex, method_named(method).default_tokenizer())


def _standard_input(reading: ReadOptions) -> str:
    lines = open_corpus(["-"], replace(reading, format="text")).batches(keep_blank=True)
    return "\n".join(line for batch in lines for line in batch["text"])
