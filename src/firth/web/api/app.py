"""The application behind `firth serve` and `firth review`, and its OpenAPI document."""

from functools import cache
from importlib.metadata import version
from typing import Any

from fastapi import APIRouter, FastAPI

from firth.corpus.decisions import DecisionLog
from firth.errors import FirthError
from firth.web.api.annif import annif_routes
from firth.web.api.routes import own_routes
from firth.web.app import application
from firth.web.models.catalogue import Catalogue
from firth.web.options import ServeOptions
from firth.web.problems import documented


def create_app(
    catalogue: Catalogue, options: ServeOptions, review: APIRouter | None = None
) -> FastAPI:
    """Models are reloaded only inside `catalogue.watched()`. `firth.cli.serve` shows the use.

    With the routes of a `review`, its page comes first and the explorer is at /explore.
    """
    if options.feedback and any(served.column for served in catalogue):
        raise FirthError(
            "A file of decisions is about one tag column, and a tagger here has several. Leave out "
            "--feedback, or serve a tagger that is trained on one column."
        )
    feedback = DecisionLog(options.feedback, create=True) if options.feedback else None
    language = options.language
    routers = [annif_routes(catalogue, language, feedback), own_routes(catalogue, language)]
    pages = {"/": "explorer/index.html", "/docs": "docs/index.html"}
    if review:
        routers, pages = (
            [review, *routers],
            pages | {"/": "review/index.html", "/explore": pages["/"]},
        )
    app = application(
        routers,
        pages,
        options,
        title="firth",
        version=version("firth"),
        description="Tag suggestions through Annif's API, and what the models know of a word.",
    )
    plain = app.openapi
    app.openapi = cache(lambda: _amended(plain(), options))  # type: ignore[method-assign]
    return app


def _amended(schema: dict[str, Any], options: ServeOptions) -> dict[str, Any]:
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
    return schema
