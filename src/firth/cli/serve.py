"""`firth serve`: the HTTP API and the explorer page."""

import gc
import logging
import os
import sys
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from firth.cli.output import note, print_table, say
from firth.errors import missing_extra, warn
from firth.web.settings import MAX_BODY, Settings

_ACCESS = "Who may call"


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(record.getMessage())


def serve(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="PATH...", help="Taggers, vectors, counts, or a folder of them."),
    ],
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(help="The port; 0 takes any free one.")] = 8000,
    language: Annotated[str, typer.Option(help="The language that Annif clients see.")] = "en",
    log_requests: Annotated[
        bool, typer.Option("--log-requests", help="Print a line for each request.")
    ] = False,
    token: Annotated[
        str | None,
        typer.Option(
            help="Require this bearer token. FIRTH_TOKEN sets it too, out of sight of other users.",
            rich_help_panel=_ACCESS,
        ),
    ] = None,
    allow_origin: Annotated[
        list[str] | None,
        typer.Option(
            metavar="SITE",
            help="A site whose pages may call, such as https://example.org. Repeat for more.",
            rich_help_panel=_ACCESS,
        ),
    ] = None,
    allow_host: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="Another Host name to answer, such as a proxy's. Repeat for more.",
            rich_help_panel=_ACCESS,
        ),
    ] = None,
    max_body: Annotated[
        int, typer.Option(metavar="BYTES", help="The largest request.", rich_help_panel=_ACCESS)
    ] = MAX_BODY,
) -> None:
    """Serve models over HTTP: Annif's API, and a page to explore them."""
    if not (find_spec("fastapi") and find_spec("uvicorn")):
        raise missing_extra("serve", "firth serve")
    settings = Settings(
        hosts=allow_host or (),
        origins=allow_origin or (),
        token=os.environ.get("FIRTH_TOKEN") if token is None else token,
        max_body=max_body,
        language=language,
    )

    from firth.web.app import create_app
    from firth.web.catalogue import Catalogue, log
    from firth.web.server import Listener

    listener = Listener(host, port)
    with listener.socket:
        if listener.is_local or settings.hosts:
            settings = replace(settings, hosts=[*settings.hosts, *listener.own_names])
        if not (listener.is_local or settings.token):
            warn(f"Anyone who can reach {host} can use these models. Set --token or FIRTH_TOKEN.")
        catalogue = Catalogue(paths)
        server = listener.server(create_app(catalogue, settings), log_requests=log_requests)
        log.addHandler(_Notes())
        log.setLevel(logging.INFO)
        print_table(["name", "kind", "path"], [(s.id, s.kind, s.path) for s in catalogue])
        say(f"\nServing on {listener.url} (the API is described at /docs). Ctrl-C stops.")
        sys.stdout.flush()
        gc.freeze()  # or each full collection would pause the server to walk every library
        with catalogue.watched():
            server.run([listener.socket])
