"""Turn a command's `Options` parameters into flags."""

import functools
import inspect
import os
from collections.abc import Callable
from dataclasses import Field, fields
from typing import Annotated, Any

import typer

from firth.options import Option, Options, ThreadsOption, choices_of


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
        for name, flags in groups.items():
            given = {flag.name: values.pop(flag.name) for flag in flags}
            values[name] = kinds[name](**{k: v for k, v in given.items() if v is not None})
        command(**values)

    wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {each.name: each.annotation for each in parameters}
    return wrapper


def _is_group(annotation: Any) -> bool:
    return inspect.isclass(annotation) and issubclass(annotation, Options)


def _flags_of(kind: type[Options]) -> list[inspect.Parameter]:
    return [_flag(each) for each in fields(kind) if each.metadata[Option].flag is not None]


def _flag(field: Field[Any]) -> inspect.Parameter:
    stated, choices = field.metadata[Option], choices_of(field.type)
    # A choice arrives as any string, so that Python and the command refuse it in the same words.
    kind = (str | None if choices else field.type) if stated.flag is ... else stated.flag
    name = ("-" if len(field.name) == 1 else "--") + field.name.replace("_", "-")
    flag = typer.Option(
        f"{name}/--no-{name[2:]}" if kind == bool | None else name,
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
