"""The pages, and their scripts and styles."""

from pathlib import Path

from fastapi import APIRouter, Request, Response
from starlette.exceptions import HTTPException

_FOLDER = Path(__file__).parent / "static"
# Named here because the system's own table may call a script plain text, which browsers refuse.
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def page_routes(pages: dict[str, str]) -> APIRouter:
    """`pages` has the file for each path."""
    router = APIRouter(include_in_schema=False)
    files = {f.relative_to(_FOLDER).as_posix(): f for f in _FOLDER.rglob("*") if f.suffix in _TYPES}

    @router.api_route("/static/{name:path}", methods=["GET", "HEAD"])
    def static(name: str) -> Response:
        if name not in files:
            raise HTTPException(404)
        return Response(files[name].read_bytes(), 200, _HEADERS, _TYPES[files[name].suffix])

    def page(request: Request) -> Response:
        return static(pages[request.scope["route"].path])

    for path in pages:
        router.add_api_route(path, page, methods=["GET", "HEAD"])
    return router
