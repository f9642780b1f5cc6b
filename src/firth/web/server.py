"""Open the port and run uvicorn on it."""

import logging
import os
import socket
from asyncio import CancelledError
from ipaddress import ip_address

import uvicorn
from starlette.types import ASGIApp

from firth.errors import FirthError
from firth.web.connection import Connection

_GRACE_SECONDS = 5  # how long requests under way may take once the server is told to stop


class Listener:
    """A port that is open. It is taken before the models load, so that a busy one fails early."""

    def __init__(self, host: str, port: int) -> None:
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
        self.is_local = ip_address(bound).is_loopback
        self.name = "localhost" if ip_address(bound).is_unspecified else host.strip("[]")
        if ":" in self.name:
            self.name = f"[{self.name}]"

    @property
    def url(self) -> str:
        return f"http://{self.name}:{self.port}/"

    @property
    def own_names(self) -> list[str]:
        return [self.name, "localhost", "127.0.0.1", "[::1]"]

    def server(self, app: ASGIApp, *, log_requests: bool = False) -> uvicorn.Server:
        config = uvicorn.Config(
            app,
            http=Connection,
            ws="none",
            lifespan="off",
            log_level="info" if log_requests else "warning",
            access_log=log_requests,
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
        logging.getLogger("uvicorn.error").addFilter(_is_no_cancellation)
        return uvicorn.Server(config)


def _is_no_cancellation(record: logging.LogRecord) -> bool:
    """uvicorn says how many requests a stop cut off, and would add a traceback for each."""
    return not (record.exc_info and isinstance(record.exc_info[1], CancelledError))
