"""`firth warmup`"""

from typing import Annotated

import typer

import firth
from firth.cli.arguments import Json
from firth.cli.flags import with_flags
from firth.cli.output import print_json
from firth.options import ThreadsOption
from firth.runtime.printable import printable


@with_flags
def warmup(
    options: ThreadsOption,
    dim: Annotated[
        list[int] | None,
        typer.Option(metavar="N", help="Also for training word vectors of this many dimensions."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Compile every kernel now, as when building a container, so that no later run waits."""
    folder = firth.warmup(dim=dim or (), threads=options.threads)
    if as_json:
        print_json({"folder": str(folder)})
    else:
        print(f"Every kernel is compiled, and kept under {printable(str(folder))}.")
