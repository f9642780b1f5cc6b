"""Errors as application/problem+json, which is how Annif reports them."""

import json
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response

from firth.corpus.decisions import UnusableLog

MEDIA_TYPE = "application/problem+json"
_LONGEST_DETAIL = 600

BAD_REQUEST = {400: "A parameter or the body is not as described."}
NO_SUCH_MODEL = {404: "No model has this name."}
TOO_LARGE = {413: "The body is over the server's limit."}


class ProblemDetails(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    if status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE:  # Annif's one error in plain text
        return PlainTextResponse(detail, status, headers)
    fields = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status}
    body = json.dumps(fields | {"detail": detail[:_LONGEST_DETAIL]})
    return Response(body, status, headers, MEDIA_TYPE)


async def answer_error(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return problem(error.status_code, error.detail, error.headers)
    if isinstance(error, RequestValidationError):
        return problem(400, " ".join(map(_sentence, error.errors()[:3])))
    if isinstance(error, UnusableLog):
        return problem(503, f"The decisions' file can't be used: {error.cause}.")
    if isinstance(error, ClientDisconnect):
        return problem(400, "The request ended early.")
    return problem(500, "The server failed. Its log has the cause.")


HANDLERS: dict[Any, Any] = dict.fromkeys(
    (HTTPException, RequestValidationError, ClientDisconnect, UnusableLog, Exception), answer_error
)


def documented(reasons: Mapping[int, str]) -> dict[int | str, dict[str, Any]]:
    """The OpenAPI entries of these errors."""
    as_problem = {MEDIA_TYPE: {"schema": ProblemDetails.model_json_schema()}}
    as_text = {"text/plain": {"schema": {"type": "string"}}}
    return {
        status: {"description": reason, "content": as_text if status == 413 else as_problem}
        for status, reason in reasons.items()
    }


def _sentence(error: Mapping[str, Any]) -> str:
    if error["type"] == "json_invalid":
        return f"The body is not JSON: {error['ctx']['error']}."
    if isinstance(error.get("input"), bytes):
        return "The body must be sent with Content-Type: application/json."
    name = ".".join(map(str, error["loc"][1:] or error["loc"]))
    if most := error.get("ctx", {}).get("max_length"):
        size = len(error["input"])
        unit = "characters" if isinstance(error["input"], str) else "items"
        return f"“{name}” is too long: it has {size:,} {unit}, and the most is {most:,}."
    return f"{name}: {error['msg']}."
