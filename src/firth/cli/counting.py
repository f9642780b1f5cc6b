"""The flags that limit memory."""

from pathlib import Path
from typing import Annotated, Any

import typer


def _flag(name: str, help: str, default: str | bool = True, metavar: str | None = None) -> Any:
    return typer.Option(
        name, help=help, show_default=default, metavar=metavar, rich_help_panel="Counting"
    )


Memory = Annotated[
    str | None,
    _flag(
        "--memory", "Such as 4GB. What doesn't fit goes to disk.", "half of what is free", "SIZE"
    ),
]
Tmp = Annotated[Path | None, _flag("--tmp", "The folder for what doesn't fit in memory.")]
