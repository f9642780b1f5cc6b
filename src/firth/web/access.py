"""The checks that every request passes before its body is read."""

import re
from hmac import compare_digest

from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from firth.web.options import ServerOptions
from firth.web.problems import problem

# These hold nothing of any model, and the page must load before it can ask for the token.
_OPEN = re.compile(r"/(?:health|docs|explore|openapi\.json|static/[\w./-]+)?")
_PORT = re.compile(rb":\d*$")

Headers = dict[bytes, bytes]


def guarded(app: ASGIApp, options: ServerOptions) -> ASGIApp:
    checked = AccessMiddleware(app, options)
    if not options.allow_origin:
        return checked
    # Outermost, since a preflight carries no token and a page must be able to read a refusal.
    return CORSMiddleware(
        checked,
        allow_origins=options.allow_origin,
        allow_methods=["GET", "POST"],
        allow_headers=["Authorization"],
        allow_private_network=True,
    )


class AccessMiddleware:
    """Checks the Host name, the calling site, the token and the body's size."""

    def __init__(self, app: ASGIApp, options: ServerOptions) -> None:
        self._app = app
        self._hosts = {name.encode() for name in options.allow_host}
        self._origins = {site.encode() for site in options.allow_origin}
        self._token = options.token.encode() if options.token else None
        self._max_body = options.max_body
        self._too_large = f"The request's body is over the limit of {self._max_body:,} bytes."

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers: Headers = dict(scope["headers"])
        if refusal := self._refusal(scope["path"], headers):
            return await refusal(scope, receive, send)
        if b"transfer-encoding" in headers or b"content-length" not in headers:
            receive = self._limited(receive)
        return await self._app(scope, receive, send)

    def _refusal(self, path: str, headers: Headers) -> Response | None:
        # A web page can point its own name at 127.0.0.1; it can't change the name that it sends.
        host = headers.get(b"host", b"").lower()
        if self._hosts and _PORT.sub(b"", host) not in self._hosts:
            return problem(400, "This Host name is not served. Add it with --allow-host.")
        if b"origin" in headers and not self._allows_site(headers, host):
            return problem(403, "Calls from other sites are off. Name one with --allow-origin.")
        if self._token and not _OPEN.fullmatch(path):
            scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
            if not (scheme.lower() == b"bearer" and compare_digest(token.strip(), self._token)):
                detail = "Send the server's token in the header Authorization: Bearer TOKEN."
                return problem(401, detail, {"WWW-Authenticate": "Bearer"})
        if int(headers.get(b"content-length", 0)) > self._max_body:
            return problem(413, self._too_large)
        return None

    def _allows_site(self, headers: Headers, host: bytes) -> bool:
        """CORS alone would hide the answer from another site, but still do the work."""
        origin = headers[b"origin"].lower()
        # Behind a proxy that rewrites Host, only the browser knows that the page is our own.
        own = (
            origin.partition(b"://")[2] == host or headers.get(b"sec-fetch-site") == b"same-origin"
        )
        return own or not self._origins.isdisjoint((origin, b"*"))

    def _limited(self, receive: Receive) -> Receive:
        """A body that comes in chunks is refused as soon as it passes the limit."""
        room = self._max_body

        async def limited() -> Message:
            nonlocal room
            message = await receive()
            room -= len(message.get("body", b""))
            if room < 0:
                raise HTTPException(413, self._too_large)
            return message

        return limited
