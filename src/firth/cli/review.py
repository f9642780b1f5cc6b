"""`firth review`: tag documents on a page, while a tagger learns."""

import sys
import webbrowser
from pathlib import Path
from threading import Thread
from typing import Annotated

import typer

from firth.cli.arguments import Inputs
from firth.cli.flags import with_flags
from firth.cli.output import say
from firth.corpus.options import ReadOptions
from firth.errors import FirthError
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

    from firth.web.review.app import create_review_app
    from firth.web.review.job import checked_job
    from firth.web.review.session import Session
    from firth.web.server import Listener

    listener = Listener(options, "read and tag these documents")
    with listener.socket:
        session = Session(checked_job(inputs, reading, reading.decisions, model, options))
        app = create_review_app(session, options)
        say(f"Review on {listener.url} (decisions go to {reading.decisions}). Ctrl-C stops.")
        sys.stdout.flush()
        if sys.stdout.isatty() and not options.no_browser:
            Thread(target=webbrowser.open, args=[listener.url], daemon=True).start()
        with session.learning():
            listener.server(app).run([listener.socket])
