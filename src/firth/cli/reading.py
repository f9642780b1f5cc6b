"""The INPUT argument and the flags of every command that reads documents."""

import functools
import inspect
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from firth.corpus import Corpus

Inputs = Annotated[
    list[str],
    typer.Argument(metavar="INPUT...", help="Files, folders, or - for standard input."),
]


def _flag(name: str, help: str, metavar: str | None = None) -> Any:
    return typer.Option(name, help=help, metavar=metavar, rich_help_panel="Reading")


@dataclass(frozen=True)
class ReadingOptions:
    format: Annotated[
        str | None,
        _flag(
            "--format",
            "jsonl, json, csv, tsv, text, fasttext, annif, stackexchange, parquet, xlsx or "
            "document. By default, it follows the file's name and first lines.",
            "NAME",
        ),
    ] = None
    text_field: Annotated[str | None, _flag("--text-field", "The text's field.", "NAME")] = None
    title_field: Annotated[str | None, _flag("--title-field", "The title's field.", "NAME")] = None
    tag_field: Annotated[str | None, _flag("--tag-field", "The tags' field.", "NAME")] = None
    id_field: Annotated[str | None, _flag("--id-field", "The id's field.", "NAME")] = None
    group_field: Annotated[
        str | None,
        _flag("--group-field", "Rows that agree in it stay on one side of a split.", "NAME"),
    ] = None
    tag_separator: Annotated[
        str | None,
        _flag("--tag-separator", "What joins tags: any text, or space, tab or none.", "TEXT"),
    ] = None
    delimiter: Annotated[
        str | None, _flag("--delimiter", "What separates a CSV file's columns.", "SIGN")
    ] = None
    sheet: Annotated[str | None, _flag("--sheet", "The worksheet to read.", "NAME")] = None
    encoding: Annotated[
        str | None,
        _flag("--encoding", "Needed for any but UTF-8, UTF-16 and Windows-1252.", "NAME"),
    ] = None
    skip_bad_rows: Annotated[
        bool, _flag("--skip-bad-rows", "Count and report broken rows, and carry on.")
    ] = False
    min_score: Annotated[
        int | None, _flag("--min-score", "Leave out Stack Exchange posts that score less.", "N")
    ] = None
    answers: Annotated[
        bool, _flag("--answers", "Read Stack Exchange answers too, with their questions' tags.")
    ] = False

    def open(self, inputs: Sequence[Any]) -> "Corpus":
        from firth.corpus import read

        return read(*inputs, **asdict(self))


def with_reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show a command's `reading` parameter to Typer as one flag for each of its fields."""
    flags = inspect.signature(ReadingOptions).parameters
    own = inspect.signature(command, eval_str=True).parameters
    parameters = [
        parameter.replace(kind=parameter.KEYWORD_ONLY)
        for parameter in (*own.values(), *flags.values())
        if parameter.name != "reading"
    ]

    @functools.wraps(command)
    def wrapper(**values: Any) -> None:
        reading = ReadingOptions(**{name: values.pop(name) for name in flags})
        command(**values, reading=reading)

    wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return wrapper
