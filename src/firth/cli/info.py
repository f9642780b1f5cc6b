"""`firth info`"""

from pathlib import Path
from typing import Annotated, Any

import typer

from firth.cli.arguments import Json
from firth.cli.output import print_json, print_settings


def info(
    path: Annotated[Path, typer.Argument(metavar="PATH", help="A tagger, counts or vectors.")],
    as_json: Json = False,
) -> None:
    """Verify a stored file, and show its kind, size and settings."""
    from firth.models import describe
    from firth.runtime.allowance import readable_size

    facts: dict[str, Any] = describe(path)
    if as_json:
        print_json(facts)
    else:
        settings, size = facts.pop("settings"), facts.pop("bytes")
        print_settings({**facts, "size": readable_size(size), **settings})
