"""Tables as data frame libraries save them: Parquet, and JSON by columns."""

import io
import json
import os

import pandas as pd
import polars as pl
import pytest

from corpus.writers import POSTS, parquet, records

pytestmark = pytest.mark.filterwarnings("error::firth.FirthWarning")

FRAME = pl.DataFrame(records(POSTS))
TAGS = pl.col("tags")
FRAMES = {
    "capitals": FRAME.rename(str.upper),
    "padded names": FRAME.rename(lambda name: f" {name} "),
    "other names": FRAME.rename({"text": "abstract", "tags": "labels"}),
    "reordered": FRAME.select(reversed(FRAME.columns)),
    "unused columns": FRAME.with_columns(blob=pl.lit(b"\xff"), inner=pl.struct("id"), none=None),
    "categorical": FRAME.cast({"title": pl.Categorical, "tags": pl.List(pl.Categorical)}),
    "unmarked text": FRAME.cast({pl.String: pl.Binary}),
    "null for no tags": FRAME.with_columns(pl.when(TAGS.list.len() > 0).then(TAGS)),
    "null among tags": FRAME.with_columns(TAGS.list.concat(pl.lit([None], pl.List(pl.String)))),
    **{sign: FRAME.with_columns(TAGS.list.join(sign)) for sign in (",", "; ", "|")},
}


def saved(frame, **options):
    data = io.BytesIO()
    frame.write_parquet(data, **options)
    return data.getvalue()


@pytest.mark.parametrize("form", FRAMES)
def test_parquet_columns(load, form):
    assert load("a.parquet", saved(FRAMES[form])) == POSTS


@pytest.mark.parametrize("compression", ["uncompressed", "snappy", "gzip", "lz4", "brotli", "zstd"])
def test_parquet_compression_and_row_groups(load, compression):
    assert load("a.parquet", saved(FRAME, compression=compression, row_group_size=2)) == POSTS


@pytest.mark.parametrize("name", ["part-0", "a[1]*.parquet", "x=1/a.pq", os.fsdecode(b"\xe9")])
def test_parquet_under_any_name(load, name):
    assert load(name, parquet(POSTS)) == POSTS


def test_a_column_name_is_no_pattern(load):
    assert load("a.parquet", saved(FRAME.rename({"text": "^t.*$"})), text_field="^t.*$") == POSTS


def test_json_by_columns(load):
    assert load("pandas.json", pd.DataFrame(records(POSTS)).to_json()) == POSTS
    assert load("lists.json", json.dumps(FRAME.to_dict(as_series=False), indent=1)) == POSTS


def test_records_of_tokens_are_not_taken_for_columns(load):
    record = json.dumps({"text": ["a", "b"], "tags": ["x", "y"]}, indent=1)
    assert [document[2:] for document in load("a.json", record * 2)] == [("a b", ("x", "y"))] * 2
