"""Train vectors by the method asked for, with defaults that follow the size of the corpus."""

from dataclasses import replace
from typing import Any

import numpy as np

from firth.counts import Counts
from firth.counts.building import Resources
from firth.counts.settings import CountSettings
from firth.errors import FirthError
from firth.vectors.glove.anchors import Anchors
from firth.vectors.glove.checkpoint import check_checkpoint
from firth.vectors.glove.fitting import Controls, Fitted, fit_glove
from firth.vectors.glove.settings import GloveSettings
from firth.vectors.glove.watching import watched_words
from firth.vectors.model import Vectors
from firth.vectors.options import TrainOptions
from firth.vectors.source import Source

DEFAULT_DIM, DEFAULT_HOLD = 100, 0.5
_TEXT8_TOKENS = 17e6


def train(given: Any, options: TrainOptions, resources: Resources) -> Vectors:
    if options.checkpoint is not None:
        check_checkpoint(options.checkpoint)
    pretrained = _pretrained(options)
    method = options.method or ("glove" if pretrained else "glove")
    dim = options.dim or (pretrained.dim if pretrained else DEFAULT_DIM)
    source = Source.of(given, options, resources)
    words, counts, tokenizer = (
        source.vocabulary.words,
        source.vocabulary.counts,
        source.settings.tokenizer,
    )
    hold = DEFAULT_HOLD if options.hold is None else options.hold
    controls = Controls(
        threads=resources.threads,
        workspace=resources.workspace,
        anchors=pretrained and Anchors.of(pretrained, words, hold),
        watch=watched_words(options.watch, source.vocabulary, tokenizer),
        checkpoint=options.checkpoint,
        callback=options.callback,
    )
    (matrix, loss, snapshots), used = _METHODS[method](source, options, dim, controls)
    settings = {
        "method": method,
        "tokens": source.data.tokens,
        "min_count": source.settings.min_count,
        "phrases": source.settings.phrases,
        **used,
    }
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


def _glove(
    source: Source, options: TrainOptions, dim: int, controls: Controls
) -> tuple[Fitted, dict[str, Any]]:
    counting = _counting(source, options, window=10, weighting="harmonic", subsample=0.0)
    size = max(source.data.tokens, 1) / _TEXT8_TOKENS
    settings = GloveSettings(
        dim=dim,
        epochs=options.epochs or round(np.clip(15 * size**-0.3, 10, 100)),
        # The paper's 100 suits billions of tokens.
        x_max=options.x_max or float(round(np.clip(10 * size**0.4, 10, 100))),
        alpha=options.alpha,
        learning_rate=options.learning_rate or 0.05,
        schedule=options.schedule,
        early_stop=options.early_stop,
        patience=options.patience,
        seed=options.seed,
    )
    fitted = fit_glove(
        source.shards(counting), counting.scale, source.vocabulary, settings, controls
    )
    used = {name: getattr(counting, name) for name in ("window", "weighting", "subsample")}
    return fitted, used | vars(settings)


def _counting(
    source: Source, options: TrainOptions, *, window: int, weighting: str, subsample: float
) -> CountSettings:
    """A method's way of counting, wherever no option says otherwise."""
    if isinstance(source.data, Counts):
        return source.settings
    return replace(
        source.settings,
        window=options.window or window,
        weighting=options.weighting or weighting,
        subsample=subsample if options.subsample is None else options.subsample,
        seed=options.seed,
    )


_METHODS = {"glove": _glove}
