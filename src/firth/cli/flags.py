"""Between Typer and a command: `Options` become flags, and what was typed is checked."""

import functools
import inspect
import os
import sys
from collections.abc import Callable
from dataclasses import Field, fields
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup, TyperOption

from firth.cli import windows
from firth.errors import FirthError
from firth.options import Option, Options, ThreadsOption, choices_of
from firth.runtime import compiling

# The names in `--help` of what takes several paths. A text or a word is never a pattern.
_PATHS = {"INPUT", "PATH", "COUNTS", "FILE"}


def with_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Show each parameter whose type is an `Options` class to Typer as a flag for each field.

    A parameter of the command's own takes the place of a field of the same name.
    """
    own = inspect.signature(command, eval_str=True).parameters.values()
    kinds = {each.name: each.annotation for each in own}
    plain = {name for name, kind in kinds.items() if not _is_group(kind)}
    groups = {
        name: [flag for flag in _flags_of(kind) if flag.name not in plain]
        for name, kind in kinds.items()
        if name not in plain
    }
    parameters = [
        flag.replace(kind=flag.KEYWORD_ONLY)
        for each in own
        for flag in groups.get(each.name, [each])
    ]

    @functools.wraps(command)
    def wrapper(**values: Any) -> None:
        if "threads" in values and ThreadsOption(threads=values["threads"]).threads:
            # Polars sizes its pool when it is imported, which is after this.
            os.environ["POLARS_MAX_THREADS"] = str(values["threads"])
        if values.get("memory"):
            # Polars' allocator would keep what is freed until it next has work.
            os.environ["_RJEM_MALLOC_CONF"] = "dirty_decay_ms:0,muzzy_decay_ms:0"
            compiling.start_no_processes()
        for name, flags in groups.items():
            given = {flag.name: values.pop(flag.name) for flag in flags}
            values[name] = kinds[name](**{k: v for k, v in given.items() if v is not None})
        command(**values)

    wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {each.name: each.annotation for each in parameters}
    return wrapper


def _is_group(annotation: Any) -> bool:
    return inspect.isclass(annotation) and issubclass(annotation, Options)


@functools.cache
def _flags_of(kind: type[Options]) -> list[inspect.Parameter]:
    return [_flag(each) for each in fields(kind) if each.metadata[Option].flag is not None]


def _flag(field: Field[Any]) -> inspect.Parameter:
    stated, choices = field.metadata[Option], choices_of(field.type)
    # A choice arrives as any string, so that Python and the command refuse it in the same words.
    kind = (str | None if choices else field.type) if stated.flag is ... else stated.flag
    name = ("-" if len(field.name) == 1 else "--") + field.name.replace("_", "-")
    opposite = name.replace("--without-", "--with-") if "without" in name else f"--no-{name[2:]}"
    flag = typer.Option(
        f"{name}/{opposite}" if kind == bool | None else name,
        help=stated.help,
        metavar=stated.metavar or "|".join(choices) or None,
        show_default=stated.shown or bool(field.default),
        rich_help_panel=stated.panel,
    )
    default = None if field.default == () else field.default
    return inspect.Parameter(
        field.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=default,
        annotation=Annotated[kind, flag],
    )


def _with_bare_switches(parameters: list[Any]) -> list[Any]:
    """Typer's help would show a switch with a value, which it doesn't take."""
    for each in parameters:
        if isinstance(each, TyperOption) and each.is_flag:
            each.metavar = ""
    return parameters


class Group(TyperGroup):
    def get_params(self, ctx: Any) -> list[Any]:
        return _with_bare_switches(super().get_params(ctx))


class Command(TyperCommand):
    def get_params(self, ctx: Any) -> list[Any]:
        return _with_bare_switches(super().get_params(ctx))

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if not ctx.resilient_parsing:
            self._refuse_repeats(ctx, list(args))
        rest = super().parse_args(ctx, args)
        if sys.platform == "win32":
            self._expand_patterns(ctx.params)
        return rest

    def _refuse_repeats(self, ctx: Any, args: list[str]) -> None:
        """Typer would keep an option's last value, and drop the others without a word."""
        options = (each for each in self.params if isinstance(each, TyperOption))
        single = [each for each in options if not (each.multiple or each.is_flag)]
        parser = self.make_parser(ctx)
        for each in single:
            parser.add_option(each, each.opts, each.name, action="append")
        given, _, _ = parser.parse_args(args)
        for each in single:
            if (count := len(set(given.get(each.name, ())))) > 1:
                flag = max(each.opts, key=len)
                raise FirthError(f"{flag} takes one value, and was given {count}. Keep one.")

    def _expand_patterns(self, values: dict[str, Any]) -> None:
        for each in self.params:
            given = values.get(each.name)
            if isinstance(given, list | tuple) and (each.metavar or "").rstrip(".") in _PATHS:
                found = [type(one)(path) for one in given for path in windows.expanded(str(one))]
                values[each.name] = type(given)(found)
