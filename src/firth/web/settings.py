"""Who may call the server and how much they may send."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from firth.errors import FirthError, check_int

MAX_BODY = 20_000_000
"""Annif's default."""

_HOST = r"(?:[a-z0-9_.-]+|\[[0-9a-f:.]+\])"
_ORIGIN = re.compile(rf"\*|[a-z][a-z0-9+.-]*://{_HOST}(?::\d{{1,5}})?")
_DEFAULT_PORT = re.compile(r"^(http://.*):80$|^(https://.*):443$")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """With no `hosts`, any Host name is answered."""

    hosts: Sequence[str] = ()
    origins: Sequence[str] = ()
    token: str | None = None
    max_body: int = MAX_BODY
    language: str = "en"

    def __post_init__(self) -> None:
        object.__setattr__(self, "hosts", tuple(map(_host, self.hosts)))
        object.__setattr__(self, "origins", tuple(map(_origin, self.origins)))
        check_int("--max-body", self.max_body, 1)
        if self.token is not None and not re.fullmatch("[!-~]+", self.token):
            raise FirthError(
                "The token (--token or FIRTH_TOKEN) must be one or more ASCII letters, digits or "
                "signs, with no spaces, so that it fits in an HTTP header."
            )
        if not re.fullmatch("[A-Za-z]{2,8}(?:-[A-Za-z0-9]{1,8})*", self.language):
            raise FirthError(f"--language is {self.language!r}; it must be a code such as en.")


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
