"""Results as tables in a notebook, and as data frames.

A *record* is a dataclass or a named tuple. A public call that returns a list of records is marked
`@tabled`, and any other result that a call returns is a `Result`.
"""

import dataclasses
import html
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, partial, wraps
from itertools import islice
from typing import TYPE_CHECKING, Any, ParamSpec, SupportsIndex, TypeVar, get_args, overload

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl

Row = TypeVar("Row")
Arguments = ParamSpec("Arguments")

# By hand, to fit a screen. A data frame has everything.
_ROWS_SHOWN, _CHARACTERS_SHOWN, _VALUES_SHOWN = 50, 400, 2
# Or Jupyter would set the text between two dollar signs as a formula.
_PAGE = '<div class="tex2jax_ignore mathjax_ignore">{}</div>'


class Result:
    """What a call returns. A notebook shows its figures and its tables."""

    __slots__ = ()

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):  # type: ignore[arg-type]
            object.__setattr__(self, field.name, _tabled(getattr(self, field.name), field.type))

    def to_pandas(self) -> "pd.DataFrame":
        """Return its rows as a pandas frame, with a column for each of their attributes."""
        import pandas as pd

        return pd.DataFrame(self._rows()._columns(lambda value: _plain(value, dict)))

    def to_polars(self) -> "pl.DataFrame":
        """Return the same as a Polars frame, in which a dict is a list of keys and values."""
        import polars as pl

        def listed(items: Iterable[tuple[Any, Any]]) -> list[dict[str, Any]]:
            return [{"key": key, "value": value} for key, value in items]

        columns = self._rows()._columns(lambda value: _plain(value, listed))
        # From rows, Polars looks at every cell for a column's type, however deep it is.
        rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
        return pl.DataFrame(rows, schema=list(columns), infer_schema_length=None, strict=False)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """What `pl.DataFrame(result)` reads, unless the result is a list."""
        return self.to_polars().__arrow_c_stream__(requested_schema)

    def _rows(self) -> "Table[Any]":
        """The rows of its data frame. By default it is one row itself."""
        return Table([self])

    def _repr_html_(self) -> str:
        parts = _attributes(self) if is_record(type(self)) else {}
        rows, tables = self._rows(), dict(_tables_in(parts))
        figures = {
            name: value
            for name, value in parts.items()
            if _shown(value) and not any(_tables_in({name: value}))
        }
        page = [_html([], [list(figures), list(figures.values())])] if figures else []
        if not (rows and rows[0] is self):
            page.insert(0, rows._html())
        for name, table in tables.items():
            if not (isinstance(table, Sequence) and list(table) == rows):
                inner = (table if isinstance(table, Result) else Table(table))._repr_html_()
                page.append(f"<details><summary>{html.escape(name)}</summary>{inner}</details>")
        return _PAGE.format("".join(page))


class Table(list[Row], Result):
    """A list of results that shows as a table in a notebook, and turns into a data frame.

    Like any list, it can be made from an `iterable`.

    Example:
        >>> import firth
        >>> table = Table(firth.Tokenizer().spans("Green tea"))
        >>> table[1:].to_polars().to_dicts()
        [{'word': 'tea', 'start': 6, 'end': 9}]
    """

    _kind: Any = None
    """The type of its rows, which gives an empty table its columns."""

    @staticmethod
    def of(kind: type[Row], rows: Iterable[Row]) -> "Table[Row]":
        """Return a table of `rows`, which has the columns of their `kind` even if it is empty."""
        table = Table(rows)
        table._kind = kind
        return table

    @overload
    def __getitem__(self, at: SupportsIndex) -> Row: ...
    @overload
    def __getitem__(self, at: slice) -> "Table[Row]": ...
    def __getitem__(self, at: Any) -> Any:
        found = super().__getitem__(at)
        return Table.of(self._kind, found) if isinstance(at, slice) else found

    def _rows(self) -> "Table[Any]":
        return self

    def _columns(self, convert: Callable[[Any], Any]) -> dict[str, list[Any]]:
        """A table of tables has all their rows, each with the place of its `query`."""
        rows: list[dict[str, Any]] = []
        for place, row in enumerate(self):
            if isinstance(row, list):
                rows += ({"query": place, **_attributes(inner)} for inner in row)
            else:
                rows.append(_attributes(row))
        names = rows[0] if rows else _names(self._kind) if is_record(self._kind) else ()
        return {name: [convert(row[name]) for row in rows] for name in names}

    def _html(self) -> str:
        columns = self[:_ROWS_SHOWN]._columns(lambda value: value)
        if self:
            columns = {name: own for name, own in columns.items() if any(map(_shown, own))}
        more = f"<p>The first {_ROWS_SHOWN} of {len(self):,}.</p>" * (len(self) > _ROWS_SHOWN)
        return _html(list(columns), list(columns.values())) + more


def tabled(call: Callable[Arguments, list[Row]]) -> Callable[Arguments, Table[Row]]:
    """Make a `Table` of the list that a call returns."""
    hint = call.__annotations__.get("return")

    @wraps(call)
    def wrapped(*args: Arguments.args, **keywords: Arguments.kwargs) -> Any:
        return _tabled(call(*args, **keywords), hint)

    return wrapped


def is_record(kind: Any) -> bool:
    return dataclasses.is_dataclass(kind) or hasattr(kind, "_fields")


def _tabled(value: Any, hint: Any) -> Any:
    """With a table for each list that `hint` says has records."""
    inner = get_args(hint)
    if type(value) is tuple and len(inner) == len(value):
        return tuple(map(_tabled, value, inner))
    if type(value) is not list or not inner:
        return value
    if is_record(inner[0]):
        return Table.of(inner[0], value)
    if any(map(is_record, get_args(inner[0]))):
        return Table(_tabled(each, inner[0]) for each in value)
    return value


@cache
def _names(kind: Any) -> list[str]:
    """A record's fields and properties. A field that equality ignores is no part of the result."""
    if dataclasses.is_dataclass(kind):
        names = [field.name for field in dataclasses.fields(kind) if field.compare]
    else:
        names = list(kind._fields)
    names += (name for name in dir(kind) if isinstance(getattr(kind, name), property))
    return [name for name in names if not name.startswith("_")]


def _attributes(row: Any) -> dict[str, Any]:
    if is_record(kind := type(row)):
        return {name: getattr(row, name) for name in _names(kind)}  # type: ignore[arg-type]
    return dict(row) if isinstance(row, Mapping) else {"value": row}


def _plain(value: Any, mapping: Callable[[Iterable[tuple[Any, Any]]], Any]) -> Any:
    """Records become dicts, and tuples lists."""
    if is_record(type(value)):
        return {name: _plain(own, mapping) for name, own in _attributes(value).items()}
    if isinstance(value, Mapping):
        return mapping((key, _plain(own, mapping)) for key, own in value.items())
    return [_plain(own, mapping) for own in value] if isinstance(value, list | tuple) else value


def _tables_in(parts: Mapping[str, Any]) -> Iterable[tuple[str, Any]]:
    """The results and the lists of records among `parts`, named as one would reach them."""
    for name, value in parts.items():
        if isinstance(value, Mapping):
            yield from _tables_in({f"{name}[{key!r}]": own for key, own in value.items()})
        elif not isinstance(value, list | tuple):
            yield from [(name, value)] if isinstance(value, Result) else []
        elif value and is_record(type(value[0])):
            yield name, value
        else:
            yield from _tables_in({f"{name}[{at}]": own for at, own in enumerate(value)})


def _html(headings: list[str], columns: list[list[Any]]) -> str:
    def cell(kind: str, value: Any, right: bool) -> str:
        text = _shown(value)
        text = text if len(text) <= _CHARACTERS_SHOWN else text[:_CHARACTERS_SHOWN] + "…"
        side = "right" if right else "left"
        return f'<{kind} style="text-align: {side}">{html.escape(text)}</{kind}>'

    def line(kind: str, values: Iterable[Any]) -> str:
        return f"<tr>{''.join(map(partial(cell, kind), values, numeric))}</tr>"

    numeric = [all(isinstance(value, int | float | None) for value in own) for own in columns]
    body = "".join(line("td", row) for row in zip(*columns, strict=True))
    return f"<table><thead>{line('th', headings)}</thead><tbody>{body}</tbody></table>"


def _shown(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.2g}" if 0 < abs(value) < 0.001 else f"{value:,.3f}"
    if is_record(type(value)):
        filled = filter(None, map(_shown, _attributes(value).values()))
        return " ".join(islice(filled, _VALUES_SHOWN))
    if isinstance(value, Mapping):
        value = [f"{key}: {_shown(own)}" for key, own in value.items()]
    if isinstance(value, list | tuple):
        sign = "; " if value and isinstance(value[0], list) else ", "
        return sign.join(filter(None, map(_shown, value[:_CHARACTERS_SHOWN])))
    return "" if value is None else str(value)
