"""Open the port, and run an application on it behind the checks of who may call."""

import logging
import os
import socket
from asyncio import CancelledError
from dataclasses import replace
from functools import partial
from ipaddress import ip_address
from typing import Any

import uvicorn
from starlette.types import ASGIApp

from firth.errors import FirthError, warn
from firth.web.access import guarded
from firth.web.options import ServerOptions
from firth.web.stalls import Connection, timed

_GRACE_SECONDS = 5  # how long requests under way may take once the server is told to stop


class Listener:
    """A port that is open. It is taken before the models load, so that a busy one fails early."""

    def __init__(self, options: ServerOptions, at_stake: str = "use these models") -> None:
        host, port = options.host, options.port
        try:
            found = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)
        except (OSError, UnicodeError) as error:
            raise FirthError(f"--host is {host!r}, which is no address or known name.") from error
        family, *_, address = min(found, key=lambda entry: entry[0] != socket.AF_INET)
        try:
            self.socket = socket.create_server(address, family=family)
        except OSError as error:
            raise FirthError(
                f"Can't listen on {host}, port {port}: {os.strerror(error.errno or 0)}. "
                "Choose another --port or --host."
            ) from error
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        bound, self.port = self.socket.getsockname()[:2]
        name = "localhost" if ip_address(bound).is_unspecified else host.strip("[]")
        name = f"[{name}]" if ":" in name else name
        self.url = f"http://{name}:{self.port}/"
        is_local = ip_address(bound).is_loopback
        if not (is_local or options.token):
            warn(f"Anyone who can reach {host} can {at_stake}. Set --token or FIRTH_TOKEN.")
        if is_local or options.allow_host:
            own = name, "localhost", "127.0.0.1", "[::1]"
            options = replace(options, allow_host=[*options.allow_host, *own])
        self._options = options

    def server(self, app: ASGIApp) -> uvicorn.Server:
        protocol: Any = partial(Connection, set(), lambda: server.should_exit)
        config = uvicorn.Config(
            timed(guarded(app, self._options)),
            http=protocol,
            ws="none",
            lifespan="off",
            log_level="info" if self._options.log_requests else "warning",
            access_log=self._options.log_requests,
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
        logging.getLogger("uvicorn.error").addFilter(_is_no_cancellation)
        server: uvicorn.Server = uvicorn.Server(config)
        return server


def _is_no_cancellation(record: logging.LogRecord) -> bool:
    """uvicorn says how many requests a stop cut off, and would add a traceback for each."""
    return not (record.exc_info and isinstance(record.exc_info[1], CancelledError))
