"""`firth review`: tag documents on a page, while a tagger learns."""

import sys
import webbrowser
from dataclasses import replace
from pathlib import Path
from threading import Thread
from typing import Annotated

import typer

import firth
from firth.cli.arguments import Inputs, open_corpus
from firth.cli.flags import with_flags
from firth.cli.output import say
from firth.corpus.options import ReadOptions
from firth.errors import FirthError, warn
from firth.web.options import ReviewOptions


@with_flags
def review(
    inputs: Inputs,
    options: ReviewOptions,
    reading: ReadOptions,
    model: Annotated[
        Path | None, typer.Option(help="A tagger to start from. Its file is not changed.")
    ] = None,
) -> None:
    """Tag documents one at a time on a page, while a tagger learns from each decision."""
    if reading.decisions is None:
        raise FirthError("Name the file that keeps the decisions: --decisions decisions.sqlite")
    if "-" in inputs:
        raise FirthError("A review reads its input many times, so it can't be -. Name a file.")
    if model and options.encoder:
        raise FirthError("A tagger keeps the encoder that it has. Leave out --encoder or --model.")
    options = options.for_command("review")

    from firth.corpus.columns.keys import folded
    from firth.corpus.corpus import latest_pass, no_documents
    from firth.corpus.decisions.tag_map import TagMap
    from firth.encoder import Encoder
    from firth.runtime.parallel import thread_count
    from firth.storage import check_output
    from firth.tagging.deciding.applying import ADDED
    from firth.tagging.setup import labels_of
    from firth.web.review.app import create_review_app
    from firth.web.review.learner import Job
    from firth.web.review.session import Session
    from firth.web.server import Listener

    listener = Listener(options, "read and tag these documents")
    with listener.socket:
        corpus = open_corpus(inputs, replace(reading, decisions=None))
        decisions = check_output(reading.decisions, [*corpus.paths, *filter(None, [model])])
        if not sum(batch.height for batch in corpus.batches()):
            raise no_documents(corpus)
        if taken := [
            n for each in latest_pass(corpus) for n in each.layout.names if folded(n) in ADDED
        ]:
            warn(f"The tagged file can't be downloaded until the column {taken[0]!r} is renamed.")
        if reading.tag_map and not TagMap(reading.tag_map).is_final:
            raise FirthError(
                f"{reading.tag_map} renames a tag to one that it also renames, which would change "
                "the decisions too. Make those changes in the file itself."
            )
        labels = labels_of(options, firth.Tagger.load(model).labels if model else None)
        if options.encoder:
            Encoder.open(options.encoder)
        threads = options.threads or max(1, thread_count(None) - 1)
        encoder, precision = options.encoder, options.precision
        session = Session(
            Job(inputs, reading, decisions, model, labels, encoder, precision, threads)
        )
        app = create_review_app(session, options)
        say(f"Review on {listener.url} (decisions go to {reading.decisions}). Ctrl-C stops.")
        sys.stdout.flush()
        if sys.stdout.isatty() and not options.no_browser:
            Thread(target=webbrowser.open, args=[listener.url], daemon=True).start()
        with session.learning():
            listener.server(app).run([listener.socket])
