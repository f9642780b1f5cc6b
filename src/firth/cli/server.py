"""What `firth serve` and `firth review` do alike before they listen."""

import os
from dataclasses import replace
from importlib.util import find_spec
from typing import TYPE_CHECKING, TypeVar

from firth.errors import missing_extra, warn
from firth.web.options import ServerOptions

if TYPE_CHECKING:
    from firth.web.server import Listener

Options = TypeVar("Options", bound=ServerOptions)


def listen(options: Options, command: str, at_stake: str) -> tuple["Listener", Options]:
    """Open the port. The options gain the token from the environment, and the server's names."""
    if not all(map(find_spec, ("fastapi", "httptools", "uvicorn"))):
        raise missing_extra("serve", f"firth {command}")
    if options.token is None:
        options = replace(options, token=os.environ.get("FIRTH_TOKEN"))

    from firth.web.server import Listener

    listener = Listener(options.host, options.port)
    if listener.is_local or options.allow_host:
        options = replace(options, allow_host=[*options.allow_host, *listener.own_names])
    if not (listener.is_local or options.token):
        warn(f"Anyone who can reach {options.host} can {at_stake}. Set --token or FIRTH_TOKEN.")
    return listener, options
