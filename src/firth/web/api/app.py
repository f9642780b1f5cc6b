"""The whole application: its routes, behind the checks of who may call."""

from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from fastapi.routing import APIRoute
from starlette.types import ASGIApp

from firth.corpus.decisions import DecisionLog
from firth.web.access import guarded
from firth.web.api.annif import annif_routes
from firth.web.api.routes import own_routes
from firth.web.api.schemas import Health
from firth.web.direct_route import DirectRouteMiddleware
from firth.web.models.catalogue import Catalogue
from firth.web.options import ServeOptions
from firth.web.pages import page_routes
from firth.web.problems import HANDLERS, documented


def create_app(catalogue: Catalogue, options: ServeOptions) -> ASGIApp:
    """Return the ASGI application that serves the catalogue's models to those `options` allow.

    Models are reloaded only inside `catalogue.watched()`. `firth.cli.serve` shows the whole use.
    """
    api = FastAPI(
        title="firth",
        version=version("firth"),
        description="Tag suggestions through Annif's API, and what the models know of a word.",
        docs_url=None,  # FastAPI's own pages load their scripts from other sites
        redoc_url=None,
        exception_handlers=HANDLERS,
        generate_unique_id_function=lambda route: route.name,
    )
    feedback = DecisionLog(options.feedback, create=True) if options.feedback else None
    annif = annif_routes(catalogue, options.language, feedback)
    api.include_router(annif)
    api.include_router(own_routes(catalogue, options.language))
    api.include_router(page_routes({"/": "explorer/index.html", "/docs": "docs/index.html"}))

    @api.head("/health", include_in_schema=False)
    @api.get("/health", tags=["firth"])
    async def health() -> Health:
        """Answers once every model is loaded. It never needs the token."""
        return Health(status="ok", token_required=options.token is not None)

    _amend(api.openapi(), options)
    (suggest,) = (r for r in annif.routes if isinstance(r, APIRoute) and r.name == "suggest")
    return guarded(DirectRouteMiddleware(api, suggest), options)


def _amend(schema: dict[str, Any], options: ServeOptions) -> None:
    """Bad requests get 400 here, not FastAPI's 422; and FastAPI doesn't know of the token."""
    components = schema["components"]
    del components["schemas"]["HTTPValidationError"], components["schemas"]["ValidationError"]
    if options.token:
        components["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    for path, operations in schema["paths"].items():
        for operation in operations.values():
            operation["responses"].pop("422", None)
            if options.token and path != "/health":
                operation["security"] = [{"token": []}]
                operation["responses"]["401"] = documented({401: "The token is wrong."})[401]
