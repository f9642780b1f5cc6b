"""Add columns to a data frame, or to a Parquet file, whose own columns keep their types."""

import os
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from polars.io.plugins import register_io_source

from firth.corpus.columns.cells import is_list
from firth.corpus.columns.keys import keys_of
from firth.corpus.context import ReadContext
from firth.corpus.formats.parquet import metadata_of
from firth.corpus.writing.cells import given_type, in_place_of, present, typed_cells

_ROWS_AT_ONCE = 20_000


def extended(frame: Any, batches: Iterable[pl.DataFrame], added: pl.Schema) -> Any:
    """A new frame of the same kind. A row that was not read as a document gets nulls."""
    frame = frame.collect() if isinstance(frame, pl.LazyFrame) else frame
    columns = _aligned(_placed(batches, added), added, 0, len(frame))
    if isinstance(frame, pl.DataFrame):
        return _joined(frame.lazy(), columns.lazy(), added).collect()
    keys, own = keys_of(frame.columns), present(added, frame.columns)
    cells = {name: typed_cells(columns[name], dtype) for name, dtype in added.items()}
    frame = frame.assign(**{name: cells[name] for name in added if name not in own})
    for name, key in own.items():
        at = keys.index(key)
        frame.isetitem(at, _over_pandas(frame.iloc[:, at], cells[name]))
    return frame


def copy_parquet(
    context: ReadContext, batches: Iterable[pl.DataFrame], added: pl.Schema, path: Path
) -> None:
    # The added columns wait in a file, since Polars would read ahead of them without a bound.
    waiting = path.with_suffix(".columns")
    try:
        with context.path.open("rb") as file:
            source = pl.scan_parquet(file)
            height = source.select(pl.len()).collect().item()
            write_parquet(_filled(_placed(batches, added), added, height), _given(added), waiting)
            both = _joined(source, pl.scan_parquet(waiting, glob=False), added)
            _sink(both, path, metadata=_metadata(context))
    finally:
        waiting.unlink(missing_ok=True)


def _metadata(context: ReadContext) -> dict[str, str] | None:
    """Those that list the columns' types would no longer be true."""
    pairs = metadata_of(context).items()
    return {key: own for key, own in pairs if key not in ("ARROW:schema", "pandas")} or None


def write_parquet(parts: Iterator[pl.DataFrame], schema: pl.Schema, path: Path) -> None:
    failures: list[BaseException] = []

    def source(*_: object) -> Iterator[pl.DataFrame]:
        try:
            yield from parts
        except BaseException as failure:  # Polars would wrap it in an error of its own
            failures.append(failure)

    _sink(register_io_source(source, schema=schema), path, row_group_size=_ROWS_AT_ONCE)
    if failures:
        raise failures[0]


def _sink(frame: pl.LazyFrame, path: Path, **options: Any) -> None:
    try:
        # Given the path, Polars could create the file after Ctrl-C, when it has been cleared away.
        with path.open("wb") as file:
            frame.sink_parquet(file, **options)
    except KeyboardInterrupt:
        time.sleep(0)  # That was Polars'. Python's own must come now, and not while clearing up.
        raise
    except (OSError, pl.exceptions.ComputeError) as error:
        # Polars gives the system's error, such as that of a full disk, only in its own message.
        if found := re.search(r"\(os error (\d+)\)", str(error)):
            raise OSError(int(found[1]), os.strerror(int(found[1]))) from error
        raise


def _joined(frame: pl.LazyFrame, columns: pl.LazyFrame, added: pl.Schema) -> pl.LazyFrame:
    """By position, since Polars takes some names for patterns."""
    names, types = zip(*frame.collect_schema().items(), strict=True)
    keys, own = keys_of(names), present(added, names)
    both = pl.concat([frame, columns.rename({n: f"\0{n}" for n in own})], how="horizontal")
    cells = list(map(pl.nth, range(len(names))))
    for at, (name, dtype) in enumerate(added.items()):
        new = pl.nth(len(names) + at)
        if name not in own:
            cells.append(new)
            continue
        place = keys.index(own[name])
        if isinstance(dtype, pl.List) and not isinstance(types[place], pl.List | pl.Null):
            new, dtype = new.list.join("; "), pl.String()
        elif isinstance(types[place], pl.List) and not isinstance(dtype, pl.List):
            new, dtype = new.str.split("; ").list.filter(pl.element() != ""), pl.List(dtype)
        kept = _type_for(types[place], dtype, both.select(new))
        old = cells[place].cast(kept)
        is_left = new.is_null() | (old.eq_missing(new.cast(kept)) if kept == pl.String else False)
        merged = pl.when(is_left).then(old).otherwise(_typed(new, dtype).cast(kept))
        cells[place] = merged.alias(names[place])
    return both.select(cells)


def _type_for(old: Any, new: Any, cells: pl.LazyFrame) -> Any:
    """A column keeps its type, if that can hold the new cells."""
    if isinstance(old, pl.List):
        return pl.List(_type_for(old.inner, new.inner, cells.select(pl.first().explode())))
    if isinstance(old, pl.Enum):
        more = cells.unique(maintain_order=True).collect().to_series()
        return pl.Enum(list(dict.fromkeys([*old.categories, *filter(None, more)])))
    holds_text = old == pl.String or (old == pl.Categorical and new == pl.String)
    holds_numbers = (old.is_float() and new.is_numeric()) or (old.is_integer() and new.is_integer())
    return old if holds_text or holds_numbers else new


def _typed(cells: pl.Expr, dtype: Any) -> pl.Expr:
    """As `typed_cells`, but a cleared cell is null."""
    if isinstance(dtype, pl.List):
        return cells.list.eval(_typed(pl.element(), dtype.inner))
    if dtype.is_float():
        return cells.cast(dtype).fill_nan(None)
    text = cells.replace("", None)
    return text.str.to_lowercase() == "true" if dtype == pl.Boolean else text.cast(dtype)


def _over_pandas(old: Any, new: list[Any]) -> Any:
    if old.notna().any() and not any(map(is_list, old)):
        new = ["; ".join(cell) if isinstance(cell, list) else cell for cell in new]
    column = type(old)(list(map(in_place_of, old, new)), index=old.index)
    if old.dtype.name == "category":
        more = column.dropna()[~column.dropna().isin(old.cat.categories)].unique()
        return column.astype(old.cat.add_categories(more).dtype)
    if not isinstance(old.dtype, np.dtype) and old.notna().any():
        with suppress(TypeError, ValueError):
            return column.astype(old.dtype)
    return column


def _given(added: pl.Schema) -> pl.Schema:
    return pl.Schema({name: given_type(dtype) for name, dtype in added.items()})


def _placed(batches: Iterable[pl.DataFrame], added: pl.Schema) -> Iterator[pl.DataFrame]:
    return (batch[["place", *added]].cast({"place": pl.Int64}) for batch in batches)


def _filled(parts: Iterator[pl.DataFrame], added: pl.Schema, height: int) -> Iterator[pl.DataFrame]:
    done = 0
    for part in parts:
        yield _aligned([part], added, done, done := part["place"][-1])
    yield _aligned([], added, done, height)


def _aligned(parts: Iterable[pl.DataFrame], added: pl.Schema, done: int, last: int) -> pl.DataFrame:
    """A row for each place after `done`, up to `last`."""
    found = pl.concat(chain([pl.DataFrame(schema={"place": pl.Int64, **_given(added)})], parts))
    places = pl.int_range(done + 1, last + 1, eager=True).to_frame("place")
    return places.join(found, on="place", how="left", maintain_order="left").drop("place")
