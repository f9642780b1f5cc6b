"""Send the busiest route straight to its function."""

from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Receive, Scope, Send

from firth.web.problems import answer_error


class DirectRouteMiddleware:
    """FastAPI's routing and injection cost more than a suggestion does.

    `route` is a POST route of `app` that takes only its path's parameters and the request.
    """

    def __init__(self, app: ASGIApp, route: APIRoute) -> None:
        self._app, self._matches, self._endpoint = app, route.path_regex.fullmatch, route.endpoint

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        match = scope.get("method") == "POST" and self._matches(scope["path"])
        if not match:
            await self._app(scope, receive, send)
            return
        request = Request(scope, receive)
        try:
            response = await self._endpoint(request=request, **match.groupdict())
        except (HTTPException, RequestValidationError, ClientDisconnect) as error:
            response = await answer_error(request, error)
        await response(scope, receive, send)
