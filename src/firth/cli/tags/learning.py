"""The `firth tags` commands that save a tagger: train, discover and update."""

import firth
from firth.cli.arguments import Inputs, Json, OptionalInputs, Output, TokenizerFlags, open_corpus
from firth.cli.flags import with_flags
from firth.cli.tags import measures, themes
from firth.cli.tags.arguments import TaggerFile, check_not_input, keywords_of
from firth.corpus.options import ReadOptions
from firth.runtime import compiling
from firth.tagging.options import (
    DiscoverOptions,
    TrainOptions,
    UpdateOptions,
)


@with_flags
def train(
    output: Output,
    options: TrainOptions,
    reading: ReadOptions,
    words: TokenizerFlags,
    inputs: OptionalInputs = None,
    as_json: Json = False,
) -> None:
    """Learn from tagged documents, and save the tagger."""
    if options.method == "linear":
        compiling.expect("tagging", threads=options.threads)
    corpus = open_corpus(inputs, reading) if inputs or reading.decisions else None
    check_not_input(output, corpus.paths if corpus is not None else [], options, words, reading)
    tagger = firth.Tagger.train(corpus, **keywords_of(options, words))
    tagger.save(output)
    measures.trained(tagger, output, as_json)
    if options.encoder is None and options.method == "linear":
        measures.recommend_encoder(tagger)


@with_flags
def discover(
    inputs: Inputs,
    output: Output,
    options: DiscoverOptions,
    reading: ReadOptions,
    words: TokenizerFlags,
    as_json: Json = False,
) -> None:
    """Find the themes of untagged documents, and save a tagger that has them as its tags."""
    compiling.expect("tagging", threads=options.threads)
    corpus = open_corpus(inputs, reading)
    check_not_input(output, corpus.paths, options, words, reading)
    tagger = firth.Tagger.discover(corpus, **keywords_of(options, words))
    tagger.save(output)
    themes.discovered(tagger, output, themes.as_read(inputs, reading), as_json)


@with_flags
def update(
    model: TaggerFile,
    output: Output,
    options: UpdateOptions,
    reading: ReadOptions,
    inputs: OptionalInputs = None,
    as_json: Json = False,
) -> None:
    """Learn from new documents, new tags included, without the old ones."""
    from firth.storage import locked

    corpus = open_corpus(inputs, reading)
    check_not_input(output, corpus.paths, options, reading)
    with locked(output):
        tagger = firth.Tagger.load(model).update(corpus, **vars(options))
        tagger.save(output)
    measures.trained(tagger, output, as_json)
