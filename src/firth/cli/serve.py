"""`firth serve`: the HTTP API and the explorer page."""

import gc
import logging
import sys
from pathlib import Path
from typing import Annotated

import typer

from firth.cli.flags import with_flags
from firth.cli.output import note, print_table, say
from firth.web.options import ServeOptions


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(record.getMessage())


@with_flags
def serve(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="PATH...", help="Taggers, vectors, counts, or a folder of them."),
    ],
    options: ServeOptions,
) -> None:
    """Serve models over HTTP: Annif's API, and a page to explore them."""
    options = options.for_command("serve")

    from firth.web.api.app import create_app
    from firth.web.models.catalogue import Catalogue, log
    from firth.web.server import Listener

    listener = Listener(options)
    with listener.socket:
        catalogue = Catalogue(paths, quotes=options.quote_documents)
        server = listener.server(create_app(catalogue, options))
        log.addHandler(_Notes())
        log.setLevel(logging.INFO)
        print_table(["name", "kind", "path"], [(s.id, s.kind, s.path) for s in catalogue])
        say(f"\nServing on {listener.url} (the API is described at /docs). Ctrl-C stops.")
        sys.stdout.flush()
        gc.freeze()  # or each full collection would pause the server to walk every library
        with catalogue.watched():
            server.run([listener.socket])
