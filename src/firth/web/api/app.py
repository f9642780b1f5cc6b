"""The application behind `firth serve`, and its OpenAPI document."""

from importlib.metadata import version
from typing import Any

from fastapi import FastAPI

from firth.corpus.decisions import DecisionLog
from firth.errors import FirthError
from firth.web.api.annif import annif_routes
from firth.web.api.routes import own_routes
from firth.web.app import application
from firth.web.models.catalogue import Catalogue
from firth.web.options import ServeOptions
from firth.web.problems import documented


def create_app(catalogue: Catalogue, options: ServeOptions) -> FastAPI:
    """Models are reloaded only inside `catalogue.watched()`. `firth.cli.serve` shows the use."""
    if options.feedback and any(served.column for served in catalogue):
        raise FirthError(
            "A file of decisions is about one tag column, and a tagger here has several. Leave out "
            "--feedback, or serve a tagger that is trained on one column."
        )
    feedback = DecisionLog(options.feedback, create=True) if options.feedback else None
    language = options.language
    app = application(
        [annif_routes(catalogue, language, feedback), own_routes(catalogue, language)],
        {"/": "explorer/index.html", "/docs": "docs/index.html"},
        options,
        title="firth",
        version=version("firth"),
        description="Tag suggestions through Annif's API, and what the models know of a word.",
    )
    _amend(app.openapi(), options)
    return app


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
