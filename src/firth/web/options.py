"""The options of `firth serve` and `firth review`. `firth --help` loads this: import little."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Self

from firth.errors import FirthError, check_int, missing_extra
from firth.options import Options, ThreadsOption, option, with_default
from firth.tagging.options import LabelOptions, PrecisionOption

_HOST = r"(?:[a-z0-9_.-]+|\[[0-9a-f:.]+\])"
_ORIGIN = re.compile(rf"\*|[a-z][a-z0-9+.-]*://{_HOST}(?::\d{{1,5}})?")
_DEFAULT_PORT = re.compile(r"^(http://.*):80$|^(https://.*):443$")


def _language(_: str, code: str) -> str:
    if not re.fullmatch("[A-Za-z]{2,8}(?:-[A-Za-z0-9]{1,8})*", code):
        raise FirthError(f"--language is {code!r}; it must be a code such as en.")
    return code


def _token(_: str, token: str) -> str:
    if not re.fullmatch("[!-~]+", token):
        raise FirthError(
            "The token (--token or FIRTH_TOKEN) must be one or more ASCII letters, digits or "
            "signs, with no spaces, so that it fits in an HTTP header."
        )
    return token


def _host(name: str) -> str:
    if not re.fullmatch(_HOST, name.lower()):
        raise FirthError(
            f"--allow-host is {name!r}; it must be a name such as tags.example.org, "
            "with no scheme or port."
        )
    return name.lower()


def _origin(site: str) -> str:
    """The site as a browser writes it in the Origin header."""
    origin = site.lower().removesuffix("/")
    if not _ORIGIN.fullmatch(origin):
        raise FirthError(
            f"--allow-origin is {site!r}; it must be a site such as https://example.org, "
            "with no path, or * for every site."
        )
    return _DEFAULT_PORT.sub(r"\1\2", origin)


_access = partial(option, panel="Who may call")


@dataclass(frozen=True, kw_only=True)
class ServerOptions(Options):
    host: str = option("127.0.0.1", "The address to listen on.")
    port: int = option(
        8000, "The port; 0 takes any free one.", lambda _, n: check_int("--port", n, 0, 65_535)
    )
    log_requests: bool = option(False, "Print a line for each request.")
    token: str | None = _access(
        None,
        "Require this bearer token. FIRTH_TOKEN sets it too, out of sight of other users.",
        _token,
    )
    allow_origin: Sequence[str] = _access(
        (),
        "A site whose pages may call, such as https://example.org. Repeat for more.",
        lambda _, sites: tuple(map(_origin, sites)),
        flag=list[str] | None,
        metavar="SITE",
    )
    allow_host: Sequence[str] = _access(
        (),
        "Another Host name to answer, such as a proxy's. Repeat for more.",
        lambda _, names: tuple(map(_host, names)),
        flag=list[str] | None,
        metavar="NAME",
    )
    max_body: int = _access(
        20_000_000,  # as in Annif
        "The largest request.",
        lambda _, size: check_int("--max-body", size, 1),
        metavar="BYTES",
    )

    def for_command(self, command: str) -> Self:
        """With the environment's token. It fails if the server's libraries are not installed."""
        if not all(map(find_spec, ("fastapi", "httptools", "uvicorn"))):
            raise missing_extra("serve", f"firth {command}")
        return self if self.token else replace(self, token=os.environ.get("FIRTH_TOKEN"))


@dataclass(frozen=True, kw_only=True)
class ServeOptions(ServerOptions):
    language: str | None = option(
        None,
        "The language that Annif clients see, and that tags are named in.",
        _language,
        shown="that of a tagger's labels, or en",
    )
    feedback: Path | None = option(
        None, "Store what Annif's learn is sent here, for a later --decisions.", metavar="FILE"
    )
    quote_documents: bool = option(
        False, "Let explanations quote training documents to any caller, if a tagger keeps them."
    )


@dataclass(frozen=True, kw_only=True)
class ReviewOptions(ServerOptions, ThreadsOption, PrecisionOption, LabelOptions):
    encoder: str | None = option(
        None, "A pretrained sentence encoder to learn with, as in `tags train`.", metavar="MODEL"
    )
    work: Path | None = option(
        None,
        "The folder that keeps your work, and copies of the files that you drop on the page.",
        metavar="FOLDER",
        shown="firth-work, or beside --decisions",
    )
    max_body: int = with_default(ServerOptions, "max_body", 200_000_000)
    no_browser: bool = option(False, "Don't open the page in a browser.")
