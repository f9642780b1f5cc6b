"""The types of field that several groups of routes share."""

from typing import Annotated

from pydantic import BeforeValidator, Field


def _whole(value: object) -> object:
    """JSON can hold half of a surrogate pair. One question mark keeps the later places right."""
    return value.encode(errors="replace").decode() if isinstance(value, str) else value


WHOLE = BeforeValidator(_whole)
Text = Annotated[str, WHOLE]
Score = Annotated[float, Field(description="The probability that the tag fits.")]
