"""The options of every command that counts words."""

from pathlib import Path
from typing import Annotated, Any

import typer


def _flag(name: str, help: str, default: str | bool = True, metavar: str | None = None) -> Any:
    return typer.Option(
        name, help=help, show_default=default, metavar=metavar, rich_help_panel="Counting"
    )


WINDOW = _flag("--window", "How many words on each side count as near.")
WEIGHTING = _flag(
    "--weighting", "A word d places away adds 1/d, or 1 with flat.", metavar="harmonic|flat"
)
MIN_COUNT = _flag("--min-count", "Leave out words that occur fewer times.")
SUBSAMPLE = _flag(
    "--subsample", "Thin out words that make up more than this share of the text, such as 1e-4."
)
Vocab = Annotated[
    Path | None, _flag("--vocab", "Count just these words: a list, a vocab.txt or saved counts.")
]
Phrases = Annotated[
    bool, _flag("--phrases", "First join pairs that belong together, such as black_hole.")
]
Memory = Annotated[
    str | None,
    _flag(
        "--memory", "Such as 4GB. What doesn't fit goes to disk.", "half of what is free", "SIZE"
    ),
]
Tmp = Annotated[Path | None, _flag("--tmp", "The folder for what doesn't fit in memory.")]
Cluster = Annotated[
    str | None,
    _flag(
        "--cluster", "A Dask scheduler, or local. Its workers must share --tmp.", metavar="ADDRESS"
    ),
]
