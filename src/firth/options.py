"""Options that are stated once, and become a call's keywords, its `help()` and a command's flags.

This module, and each that declares options, imports no large library: `firth --help` loads them.
"""

import functools
import inspect
import os
import textwrap
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Concatenate, Literal, NamedTuple, ParamSpec, TypeVar, get_args, get_origin

from firth.errors import check_bool, check_choice, check_float, check_int, check_path, check_string

Keywords = ParamSpec("Keywords")
Self = TypeVar("Self")
First = TypeVar("First")
Result = TypeVar("Result")
Group = TypeVar("Group", bound="Options")

PathLike = str | os.PathLike[str]
Check = Callable[[str, Any], Any]
"""Takes an option's name and value. Returns the value to use, or raises FirthError."""

MAX_THREADS = 1024
MAX_SEED = 2**63 - 1
# For an option that names no check of its own.
_CHECK_OF_TYPE: dict[Any, Check] = {
    bool: check_bool,
    str: check_string,
    str | None: check_string,
    PathLike | None: check_path,
}


class Option(NamedTuple):
    """What is known of an option besides its name, type and default."""

    help: str
    check: Check | None
    flag: Any
    """The type of its flag, where that is not the field's own; None if it has no flag."""
    metavar: str | None
    shown: str | None
    """What None stands for, in words."""
    panel: str | None
    """The heading above it in `--help`."""


def option(
    default: Any,
    help: str,
    check: Check | None = None,
    *,
    flag: Any = ...,
    metavar: str | None = None,
    shown: str | None = None,
    panel: str | None = None,
) -> Any:
    """A field of an `Options` class. See `Option` for the arguments."""
    return field(
        default=default, metadata={Option: Option(help, check, flag, metavar, shown, panel)}
    )


def with_default(kind: type, name: str, default: Any, shown: str | None = None) -> Any:
    """A field that repeats one of `kind`'s options, with another default."""
    stated = next(each.metadata[Option] for each in fields(kind) if each.name == name)
    return field(default=default, metadata={Option: stated._replace(shown=shown)})


def whole(low: int, high: int | None = None) -> Check:
    return lambda name, value: check_int(name, value, low, high)


def number(low: float, high: float = float("inf"), *, above: bool = False) -> Check:
    return lambda name, value: check_float(name, value, low, high, above=above)


def choices_of(annotation: Any) -> tuple[str, ...]:
    """The strings of a `Literal[...]` or a `Literal[...] | None`; none for any other type."""
    literals = (a for a in (annotation, *get_args(annotation)) if get_origin(a) is Literal)
    return next(map(get_args, literals), ())


@dataclass(frozen=True, kw_only=True)
class Options:
    """Checks each field when it is made. None is let through where it is the default."""

    def __post_init__(self) -> None:
        for each in fields(self):
            value, check = getattr(self, each.name), each.metadata[Option].check
            if value is None and each.default is None:
                continue
            if check:
                object.__setattr__(self, each.name, check(each.name, value))
            elif choices := choices_of(each.type):
                check_choice(each.name, value, choices)
            elif check := _CHECK_OF_TYPE.get(each.type):
                object.__setattr__(self, each.name, check(each.name, value))


@dataclass(frozen=True, kw_only=True)
class SeedOption(Options):
    seed: int = option(0, "The same input and seed give the same result.", whole(0, MAX_SEED))


@dataclass(frozen=True, kw_only=True)
class ThreadsOption(Options):
    threads: int | None = option(
        None,
        "How many threads to use. The result is the same for any number.",
        whole(1, MAX_THREADS),
        shown="all cores",
    )


@dataclass(frozen=True, kw_only=True)
class ResourceOptions(ThreadsOption):
    """What the work may use. None of it changes a result."""

    memory: int | str | None = option(
        None,
        "The most that the whole run may hold, such as 4GB. What doesn't fit goes to disk. If it "
        "is too little, the error names the least that would do.",
        flag=str | None,
        metavar="SIZE",
        shown="half of what is free",
    )
    tmp: PathLike | None = option(
        None, "An existing folder for what doesn't fit in memory.", flag=Path | None
    )


@dataclass(frozen=True, kw_only=True)
class ClusterOptions(ResourceOptions):
    cluster: str | None = option(
        None,
        "A Dask scheduler's address, or local. Its workers must share the tmp folder.",
        metavar="ADDRESS",
    )


@dataclass(frozen=True, kw_only=True)
class WorkerOptions(ThreadsOption):
    """For work whose memory doesn't grow with its input."""

    cluster: str | None = with_default(ClusterOptions, "cluster", None)
    tmp: PathLike | None = option(None, "An existing folder for temporary files.", flag=Path | None)


def keywords(
    kind: Callable[Keywords, Group],
) -> Callable[
    [Callable[[Self, First, Group], Result]], Callable[Concatenate[Self, First, Keywords], Result]
]:
    """Show a function's last parameter, `options`, to callers as a keyword for each field.

    The fields' help takes the place of `{options}` in the docstring.
    """

    def decorate(function: Callable[..., Result]) -> Callable[..., Result]:
        signature = inspect.signature(function)
        own = {name: each for name, each in signature.parameters.items() if name != "options"}

        @functools.wraps(function)
        def wrapper(*arguments: Any, **given: Any) -> Result:
            named = {name: given.pop(name) for name in own if name in given}
            return function(*arguments, **named, options=kind(**given))  # type: ignore[call-arg]

        parameters = [*own.values(), *inspect.signature(kind).parameters.values()]
        wrapper.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        wrapper.__doc__ = (inspect.getdoc(function) or "").replace(
            "    {options}", _described(kind)
        )
        return wrapper

    return decorate


def _described(kind: Any) -> str:
    lines = []
    for each in fields(kind):
        stated = each.metadata[Option]
        default = f" Default: {stated.shown}." if stated.shown else ""
        lines += textwrap.wrap(f"{each.name}: {stated.help}{default}", 88, subsequent_indent="    ")
    return textwrap.indent("\n".join(lines), "    ")
