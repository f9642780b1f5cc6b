"""The explorer, the API's reference page and their files."""

from pathlib import Path

from fastapi import APIRouter, Response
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


def page_routes() -> APIRouter:
    router = APIRouter(include_in_schema=False)
    files = {file.name: file for file in _FOLDER.iterdir() if file.suffix in _TYPES}

    @router.api_route("/static/{name}", methods=["GET", "HEAD"])
    def static(name: str) -> Response:
        if name not in files:
            raise HTTPException(404)
        return Response(files[name].read_bytes(), 200, _HEADERS, _TYPES[files[name].suffix])

    @router.api_route("/", methods=["GET", "HEAD"])
    def explorer() -> Response:
        return static("index.html")

    @router.api_route("/docs", methods=["GET", "HEAD"])
    def reference() -> Response:
        return static("docs.html")

    return router
