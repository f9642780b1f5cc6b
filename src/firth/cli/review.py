"""`firth review`: take a file from no tags to a checked result, on a page."""

import gc
import sys
import webbrowser
from contextlib import closing
from pathlib import Path
from threading import Thread
from typing import Annotated

import typer

from firth.cli.flags import with_flags
from firth.cli.output import say
from firth.corpus.options import ReadOptions
from firth.errors import FirthError
from firth.web.options import ReviewOptions, ServeOptions

# While one thread reads a large file, a request waits this long each time that it needs Python.
_SWITCH_SECONDS = 0.0002


@with_flags
def review(
    options: ReviewOptions,
    reading: ReadOptions,
    inputs: Annotated[
        list[str] | None,
        typer.Argument(metavar="[INPUT]...", help="Files or folders. Or drop a file on the page."),
    ] = None,
    model: Annotated[
        Path | None, typer.Option(help="A tagger to start from. Its file is not changed.")
    ] = None,
) -> None:
    """Open a page on which to find themes, tag rows, check a sample and get the results."""
    if "-" in (inputs or ()):
        raise FirthError("A review reads its input many times, so it can't be -. Name a file.")
    if reading.decisions and not inputs:
        raise FirthError("Name the file that the decisions are about, or leave out --decisions.")
    if model and options.encoder:
        raise FirthError("A tagger keeps the encoder that it has. Leave out --encoder or --model.")
    options = options.for_command("review")

    from firth.web.api.app import create_app
    from firth.web.review.routes import review_routes
    from firth.web.review.workspace import Workspace
    from firth.web.server import Listener

    listener = Listener(options, "read and tag these documents")
    with listener.socket, closing(Workspace(options, reading, model)) as workspace:
        app = create_app(
            workspace.catalogue, ServeOptions(token=options.token), review_routes(workspace)
        )
        server = listener.server(app)
        gc.freeze()  # or each full collection would pause the server to walk every library
        if inputs:
            workspace.open_inputs(inputs)
        say(f"Review on {listener.url} (your work is kept in {workspace.folder}). Ctrl-C stops.")
        sys.stdout.flush()
        if sys.stdout.isatty() and not options.no_browser:
            Thread(target=webbrowser.open, args=[listener.url], daemon=True).start()
        sys.setswitchinterval(_SWITCH_SECONDS)
        server.run([listener.socket])
