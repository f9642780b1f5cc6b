"""The types and errors that both groups of routes declare."""

from typing import Annotated

from pydantic import BeforeValidator, Field


def _whole(value: object) -> object:
    """JSON can hold half of a surrogate pair. One question mark keeps the later places right."""
    return value.encode(errors="replace").decode() if isinstance(value, str) else value


WHOLE = BeforeValidator(_whole)
Text = Annotated[str, WHOLE]
Score = Annotated[float, Field(description="The probability that the tag fits.")]

BAD_REQUEST = {400: "A parameter or the body is not as described."}
NO_SUCH_MODEL = {404: "No model has this name."}
TOO_LARGE = {413: "The body is over the server's limit."}
