"""Printing, with users' text kept from acting on the terminal."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence

from firth.errors import AmbiguousChoice
from firth.runtime.printable import json_lines, printable

_LONGEST_LIST = 8


class Number(str):
    """One that is already written out. A table aligns it as it does other numbers."""


def say(text: str = "") -> None:
    print(*map(printable, text.split("\n")), sep="\n")


def say_line(text: str) -> None:
    """Unlike `say`, this keeps a line break in a tag or an id from starting a new line."""
    say(printable(text))


def note(text: str) -> None:
    if sys.stderr:  # With none, print would take standard output.
        print(*map(printable, text.split("\n")), sep="\n", file=sys.stderr)


def ask(error: AmbiguousChoice) -> list[str]:
    """The flags that a person at a terminal chooses. Elsewhere, this only shows the error."""
    if not (sys.stdin and sys.stderr and sys.stdin.isatty() and sys.stderr.isatty()):
        note(f"Error: {error}")
        return []
    note(
        "\n".join([error.question, *(f"  {n}. {line}" for n, line in enumerate(error.choices, 1))])
    )
    answers = {str(n): flags for n, flags in enumerate(error.choices.values(), 1)}
    while True:
        print("Type a number, or only Enter to stop: ", end="", file=sys.stderr, flush=True)
        if (typed := sys.stdin.readline().strip()) in answers or not typed:
            return answers.get(typed, [])


def print_json(value: object) -> None:
    print(json.dumps(value, allow_nan=False))


def print_json_line(value: object) -> None:
    print(json_lines([value]), end="")


def print_table(
    headers: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None
) -> None:
    """Columns of numbers align right; floats get three decimals. No cell is ever cut."""
    from rich.cells import cell_len

    values = list(rows)
    lines = [[_cell(value) for value in row] for row in (headers, *values)]
    columns = range(len(headers))
    widths = [max(cell_len(line[column]) for line in lines) for column in columns]
    numeric = [any(_is_number(row[column]) for row in values) for column in columns]
    lines.insert(1, ["-" * width for width in widths])
    if title is not None:
        print(printable(title))
    for line in lines if any(headers) else lines[2:]:
        gaps = (" " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True))
        cells = zip(line, gaps, numeric, strict=True)
        print("  ".join(gap + cell if right else cell + gap for cell, gap, right in cells).rstrip())


def print_section(
    headers: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None
) -> None:
    """A table after a blank line; nothing if it has no rows."""
    if values := list(rows):
        say()
        print_table(headers, values, title)


def print_settings(settings: Mapping[str, object]) -> None:
    """One setting a line, with nested ones under dotted names. Those not set are left out."""
    print_table(["", ""], _flattened(settings, ""))


def _flattened(settings: Mapping[str, object], prefix: str) -> Iterable[tuple[str, str]]:
    for name, value in settings.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{name}.")
        elif isinstance(value, list) and len(value) > _LONGEST_LIST:
            yield (
                prefix + name,
                f"{_setting(value[0])} ... {_setting(value[-1])} ({len(value):,} in all)",
            )
        elif value not in (None, []):
            yield prefix + name, _setting(value)


def _setting(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(_setting, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:.4g}" if isinstance(value, float) else _cell(value)


def _is_number(value: object) -> bool:
    return isinstance(value, int | float | Number) and not isinstance(value, bool)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.3f}"
    if _is_number(value) and not isinstance(value, Number):
        return f"{value:,}"
    return "" if value is None else printable(str(value))
