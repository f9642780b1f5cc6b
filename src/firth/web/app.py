"""What the application has whatever its models: pages, errors and /health."""

from pathlib import Path
from typing import Any, Literal

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from firth.web.options import ServerOptions
from firth.web.problems import HANDLERS

_FOLDER = Path(__file__).parent / "static"
_THEME = Path(__file__).parents[1] / "report" / "assets" / "theme.css"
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


class Health(BaseModel):
    status: Literal["ok"] = Field(description="Always `ok`.")
    token_required: bool = Field(description="Whether other calls need the bearer token.")


def operation_id(route: APIRoute) -> str:
    return route.name


def application(
    routers: list[APIRouter], pages: dict[str, str], options: ServerOptions, **settings: Any
) -> FastAPI:
    """`pages` has the file for each path. `Listener` adds the checks of who may call."""
    app = FastAPI(
        docs_url=None,  # FastAPI's own pages load their scripts from other sites
        redoc_url=None,
        exception_handlers=HANDLERS,
        telemetry={"tracing": False, "metrics": False, "logs": False},  # it costs each request
        generate_unique_id_function=operation_id,
        **settings,
    )
    for router in (*routers, _page_routes(pages)):
        app.routes.extend(router.routes)  # include_router would match each request repeatedly

    @app.head("/health", include_in_schema=False)
    @app.get("/health", tags=["firth"])
    async def health() -> Health:
        """Answers once every model is loaded. It never needs the token."""
        return Health(status="ok", token_required=options.token is not None)

    return app


def _page_routes(pages: dict[str, str]) -> APIRouter:
    router = APIRouter(include_in_schema=False)
    files = {f.relative_to(_FOLDER).as_posix(): f for f in _FOLDER.rglob("*") if f.suffix in _TYPES}
    files[_THEME.name] = _THEME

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
