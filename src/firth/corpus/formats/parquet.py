"""Parquet files, of which only the columns that are needed are read."""

import json
from contextlib import suppress
from typing import Any

import polars as pl

from firth.corpus.columns.records import RecordBlocks, reader_of
from firth.corpus.context import ReadContext
from firth.corpus.formats import FileFormat
from firth.corpus.memory import frame_blocks


def _blocks(context: ReadContext) -> RecordBlocks:
    context.unit = "row"
    with context.file_errors(), context.path.open("rb") as file:
        with suppress(KeyError, ValueError, TypeError, AttributeError):
            features = json.loads(metadata_of(context)["huggingface"])["info"]["features"]
            context.class_names = {k: n for k, own in features.items() if (n := _class_names(own))}
        yield from frame_blocks(context, pl.scan_parquet(file))


def metadata_of(context: ReadContext) -> dict[str, str]:
    with context.path.open("rb") as file:  # Polars takes the file that it is given
        return pl.read_parquet_metadata(file)


def height_of(context: ReadContext) -> int:
    with context.path.open("rb") as file:
        return int(pl.scan_parquet(file).select(pl.len()).collect().item())


def _class_names(feature: Any) -> dict[str, str]:
    """Of one of Hugging Face's features, if it is a ClassLabel or a list of them."""
    if isinstance(feature, list) or "feature" in feature:
        return _class_names(feature[0] if isinstance(feature, list) else feature["feature"])
    names = feature["names"] if feature.get("_type") == "ClassLabel" else []
    return {str(number): str(name) for number, name in enumerate(names)}


FORMATS = {
    "parquet": FileFormat(reader_of(_blocks), (".parquet",), magic=rb"(?s)PAR1.*\x15", cut="rows")
}
