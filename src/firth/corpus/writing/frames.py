"""Add columns to a data frame, or to a Parquet file, whose own columns keep their types."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl
from polars.io.plugins import register_io_source

from firth.corpus.context import ReadContext

_ROWS_AT_ONCE = 20_000


def extended(frame: Any, batches: Iterable[pl.DataFrame], added: pl.Schema) -> Any:
    """A new frame of the same kind. A row that was not read as a document gets nulls."""
    frame = frame.collect() if isinstance(frame, pl.LazyFrame) else frame
    columns = _aligned(_placed(batches, added), added, 0, len(frame))
    if isinstance(frame, pl.DataFrame):
        return frame.hstack(columns)
    return frame.assign(**columns.to_dict(as_series=False))


def copy_parquet(
    context: ReadContext, batches: Iterable[pl.DataFrame], added: pl.Schema, path: Path
) -> None:
    # The added columns wait in a file, since Polars would read ahead of them without a bound.
    waiting = path.with_suffix(".columns")
    try:
        with context.path.open("rb") as file:
            metadata = pl.read_parquet_metadata(file)
        # Those that list the columns' types would no longer be true.
        metadata = {
            key: own for key, own in metadata.items() if key not in ("ARROW:schema", "pandas")
        }
        with context.path.open("rb") as file:
            source = pl.scan_parquet(file)
            height = source.select(pl.len()).collect().item()
            write_parquet(_filled(_placed(batches, added), added, height), added, waiting)
            both = pl.concat([source, pl.scan_parquet(waiting, glob=False)], how="horizontal")
            both.sink_parquet(path, metadata=metadata or None)
    finally:
        waiting.unlink(missing_ok=True)


def write_parquet(parts: Iterator[pl.DataFrame], schema: pl.Schema, path: Path) -> None:
    failures: list[BaseException] = []

    def source(*_: object) -> Iterator[pl.DataFrame]:
        try:
            yield from parts
        except BaseException as failure:  # Polars would wrap it in an error of its own
            failures.append(failure)

    register_io_source(source, schema=schema).sink_parquet(path, row_group_size=_ROWS_AT_ONCE)
    if failures:
        raise failures[0]


def _placed(batches: Iterable[pl.DataFrame], added: pl.Schema) -> Iterator[pl.DataFrame]:
    return (batch.select(pl.col("place").cast(pl.Int64), *added) for batch in batches)


def _filled(parts: Iterator[pl.DataFrame], added: pl.Schema, height: int) -> Iterator[pl.DataFrame]:
    done = 0
    for part in parts:
        yield _aligned([part], added, done, done := part["place"][-1])
    yield _aligned([], added, done, height)


def _aligned(parts: Iterable[pl.DataFrame], added: pl.Schema, done: int, last: int) -> pl.DataFrame:
    """A row for each place after `done`, up to `last`."""
    found = pl.concat(chain([pl.DataFrame(schema={"place": pl.Int64, **added})], parts))
    places = pl.int_range(done + 1, last + 1, eager=True).to_frame("place")
    return places.join(found, on="place", how="left", maintain_order="left").drop("place")
