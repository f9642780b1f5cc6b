"""Close connections whose client has stalled. uvicorn does so only between two requests.

It has no setting for this, and an application hears nothing of a request until its headers are
whole. So `Connection` stands between each socket and uvicorn, and knows only asyncio and ASGI.
"""

import asyncio
import sys
from collections.abc import Callable
from typing import Any

from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.protocols.http.auto import AutoHTTPProtocol

PATIENCE_SECONDS = 10.0
"""How long a client may keep the server waiting."""
_PATIENCE_WHEN_STOPPING = 0.5
_TICK_SECONDS = 0.25
_SLOWEST_BYTES_PER_SECOND = 500  # or a byte now and then would hold a connection for ever
_SPARE_FILES = 32  # for the pages, for models that are reloaded, and for the event loop


class Connection(asyncio.Protocol):
    """Its patience runs down while the server waits, and comes back with the client's progress."""

    def __init__(
        self, others: set["Connection"], is_stopping: Callable[[], bool], **for_uvicorn: Any
    ) -> None:
        self._others, self._is_stopping = others, is_stopping
        self._http = AutoHTTPProtocol(**for_uvicorn | {"app_state": {"connection": self}})
        self.patience, self.answering, self._unsent = PATIENCE_SECONDS, 0, 0

    def connection_made(self, transport: Any) -> None:
        self._transport = transport
        self._http.connection_made(transport)
        self._timer = asyncio.get_running_loop().call_later(_TICK_SECONDS, self._tick)
        # With no file left to open, the server could accept no one until a client's time was up.
        is_full = len(self._others) >= _most_connections()
        if is_full and (waiting := [each for each in self._others if each._waits_for_client()]):
            min(waiting, key=lambda each: each.patience)._abort()
        self._others.add(self)

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        self._others.discard(self)
        self._http.connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self.patience = min(self.patience + len(data) / _SLOWEST_BYTES_PER_SECOND, PATIENCE_SECONDS)
        self._http.data_received(data)

    def pause_writing(self) -> None:
        self._http.pause_writing()

    def resume_writing(self) -> None:
        self._http.resume_writing()

    def _tick(self) -> None:
        unsent, self._unsent = self._unsent, self._transport.get_write_buffer_size()
        if self._unsent != unsent or not self._waits_for_client():
            self.patience = PATIENCE_SECONDS
        if self._is_stopping():
            self.patience = min(self.patience, _PATIENCE_WHEN_STOPPING)
        if self.patience <= 0:
            self._abort()
        else:
            self.patience -= _TICK_SECONDS
            self._timer = asyncio.get_running_loop().call_later(_TICK_SECONDS, self._tick)

    def _waits_for_client(self) -> bool:
        """To send a request or the rest of one, or to read a reply."""
        return not self.answering or self._unsent > 0

    def _abort(self) -> None:
        self._others.discard(self)
        self._transport.abort()


def timed(app: ASGIApp) -> ASGIApp:
    """The application, telling each `Connection` which time is its own and not the client's."""

    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        connection: Connection = scope["state"]["connection"]
        expects_body = True

        async def receive_body() -> Message:
            nonlocal expects_body
            if not expects_body:
                return await receive()
            connection.answering -= 1
            try:
                message = await receive()
            finally:
                connection.answering += 1
            expects_body = message.get("more_body", False)
            return message

        connection.answering += 1
        try:
            await app(scope, receive_body, send)
        finally:
            connection.answering -= 1
            connection.patience = PATIENCE_SECONDS

    return answer


def _most_connections() -> int:
    if sys.platform == "win32":
        return sys.maxsize
    import resource

    files, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    return files - _SPARE_FILES if files > _SPARE_FILES else sys.maxsize
