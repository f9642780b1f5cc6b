"""Close connections whose client has stalled. uvicorn does so only between two requests."""

import sys
from typing import Any, cast

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

PATIENCE_SECONDS = 10.0
"""How long a client may keep the server waiting."""
_SLOWEST_BYTES_PER_SECOND = 500  # or a byte now and then would hold a connection for ever
_SPARE_FILES = 32  # for the pages, for models that are reloaded, and for the event loop


class Connection(HttpToolsProtocol):
    """Its deadline moves as the client makes progress. One timer looks at it when it is due."""

    _due: float

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._unsent = 0
        self._renew()
        self._timer = self.loop.call_later(PATIENCE_SECONDS, self._check)
        if len(self.connections) > _most_connections():
            self._make_room()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        earned = len(data) / _SLOWEST_BYTES_PER_SECOND
        self._due = min(self._due + earned, self.loop.time() + PATIENCE_SECONDS)
        super().data_received(data)

    def on_message_begin(self) -> None:
        self._renew()
        super().on_message_begin()

    def on_response_complete(self) -> None:
        self._renew()
        super().on_response_complete()

    def resume_writing(self) -> None:
        self._renew()
        super().resume_writing()

    def shutdown(self) -> None:
        """Only requests that have arrived whole are answered once the server is told to stop."""
        if self.cycle and self.cycle.more_body and not self.cycle.response_complete:
            self.transport.abort()
        else:
            super().shutdown()

    def _renew(self) -> None:
        self._due = self.loop.time() + PATIENCE_SECONDS

    def _check(self) -> None:
        unsent, self._unsent = self._unsent, self.transport.get_write_buffer_size()
        if self._unsent not in (0, unsent) or not self._waits_for_client():
            self._renew()
        if (left := self._due - self.loop.time()) > 0:
            self._timer = self.loop.call_later(left, self._check)
        else:
            self.transport.abort()

    def _waits_for_client(self) -> bool:
        """To send a request or the rest of one, or to read a reply."""
        if not self.cycle or self.cycle.response_complete or self.flow.write_paused:
            return True
        return self.cycle.more_body and not self.flow.read_paused

    def _make_room(self) -> None:
        """With no file left to open, the server could accept no one until a deadline passed."""
        others = cast(set[Connection], self.connections - {self})
        waiting = [c for c in others if c._waits_for_client() and not c.transport.is_closing()]
        if waiting:
            min(waiting, key=lambda each: each._due).transport.abort()


def _most_connections() -> int:
    if sys.platform == "win32":
        return sys.maxsize
    import resource

    files, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    return files - _SPARE_FILES if files > _SPARE_FILES else sys.maxsize
