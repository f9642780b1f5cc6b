"""What a review works on, checked before its page is offered."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import NamedTuple

import firth
from firth.corpus.corpus import no_documents
from firth.corpus.decisions.tag_map import TagMap
from firth.corpus.options import ReadOptions
from firth.encoder import Encoder
from firth.errors import FirthError
from firth.labels import Labels
from firth.options import PathLike
from firth.runtime.parallel import thread_count
from firth.storage import check_output
from firth.tagging.columns.choosing import chosen, to_learn
from firth.tagging.training.setup import labels_of
from firth.web.options import ReviewOptions


class Job(NamedTuple):
    inputs: list[str]
    reading: ReadOptions
    decisions: Path
    model: Path | None
    labels: Labels | None
    encoder: str | None
    precision: float
    threads: int
    column: str = ""
    """The one that is reviewed, if the model has several."""


def checked_job(
    inputs: list[str],
    reading: ReadOptions,
    decisions: PathLike,
    model: Path | None,
    options: ReviewOptions,
) -> Job:
    corpus = firth.read(*inputs, **asdict(replace(reading, decisions=None)))
    decisions = check_output(decisions, [*corpus.paths, *filter(None, [model])])
    if not sum(batch.height for batch in corpus.batches()):
        raise no_documents(corpus)
    if reading.tag_map and not TagMap(reading.tag_map).is_final:
        raise FirthError(
            f"{reading.tag_map} renames a tag to one that it also renames, which would change "
            "the decisions too. Make those changes in the file itself."
        )
    tagger, column = firth.Tagger.load(model) if model else None, ""
    # These refuse decisions for several columns.
    decided = firth.read(*inputs, **asdict(replace(reading, decisions=decisions)))
    if tagger is None:
        to_learn(decided)
    elif tagger.columns:
        [column] = chosen(tagger.columns, decided)
        tagger = tagger.columns[column]
    labels = labels_of(options, tagger.labels if tagger else None)
    if options.encoder:
        Encoder.open(options.encoder)
    threads = options.threads or max(1, thread_count(None) - 1)
    encoder, precision = options.encoder, options.precision
    return Job(inputs, reading, decisions, model, labels, encoder, precision, threads, column)
