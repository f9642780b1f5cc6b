"""Train vectors by the method asked for, with defaults that follow the size of the corpus."""

from typing import Any

import numpy as np

from firth.errors import FirthError, warn
from firth.resources import Resources
from firth.vectors import defaults
from firth.vectors.glove.anchors import Anchors
from firth.vectors.glove.checkpoint import check_checkpoint
from firth.vectors.glove.fitting import Controls
from firth.vectors.glove.watching import watched_words
from firth.vectors.methods import Run
from firth.vectors.model import Vectors
from firth.vectors.options import TrainOptions
from firth.vectors.search import Floats
from firth.vectors.source import Source


def train(given: Any, options: TrainOptions, resources: Resources) -> Vectors:
    if options.checkpoint is not None:
        check_checkpoint(options.checkpoint)
    pretrained = _pretrained(options)
    method = options.method or ("glove" if pretrained else "blend")
    dim = options.dim or (pretrained.dim if pretrained else defaults.DIM)
    source = Source.of(given, options, resources)
    words, counts, tokenizer = (
        source.vocabulary.words,
        source.vocabulary.counts,
        source.settings.tokenizer,
    )
    hold = defaults.HOLD if options.hold is None else options.hold
    controls = Controls(
        threads=resources.threads,
        workspace=resources.workspace,
        anchors=None if pretrained is None else Anchors.of(pretrained, words, hold),
        watch=watched_words(options.watch, source.vocabulary, tokenizer),
        checkpoint=options.checkpoint,
        callback=options.callback,
        device=options.device,
    )
    (matrix, loss, snapshots), used = Run(method, dim, source, options, controls).trained()
    _clear_unlearned(matrix, source, controls.anchors)
    settings = {
        "method": method,
        "tokens": source.data.tokens,
        "min_count": source.settings.min_count,
        "phrases": source.settings.phrases,
        **used,
    }
    if options.device != "cpu":
        settings["device"] = options.device
    if controls.watch:
        settings["watch"] = controls.watch
    if controls.anchors:
        settings["hold"] = hold
        words, matrix = controls.anchors.joined(words, matrix)
        counts = np.pad(counts, (0, len(words) - len(counts)))
    return Vectors(
        words,
        matrix,
        counts=counts,
        tokenizer=tokenizer,
        settings=settings,
        loss=loss,
        snapshots=snapshots,
    )


def _clear_unlearned(matrix: Floats, source: Source, anchors: Anchors | None) -> None:
    """A word in no pair would keep its random start, which looks like any other vector."""
    rows = np.flatnonzero(~source.paired & (anchors is None or anchors.sources < 0))
    if len(rows):
        matrix[rows] = 0
        warn(
            f"{len(rows):,} word(s), such as {source.vocabulary.words[rows[0]]!r}, were never "
            "counted near another word, so their vectors are zeros."
        )


def _pretrained(options: TrainOptions) -> Vectors | None:
    if options.init is None:
        return None
    vectors = options.init if isinstance(options.init, Vectors) else Vectors.load(options.init)
    if options.dim not in (None, vectors.dim):
        raise FirthError(
            f"--dim is {options.dim}, but the vectors of --init have {vectors.dim} dimensions. "
            "Leave --dim out."
        )
    return vectors
