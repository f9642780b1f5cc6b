"""Documents that are already in Python: data frames, lists and generators."""

import math
import os
import re
import tempfile
import weakref
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import chain, count, islice
from typing import Any, Protocol

import orjson
import polars as pl

from firth.corpus.columns.choice import SAMPLE, require_fields
from firth.corpus.columns.fields import match_fields, text_key
from firth.corpus.columns.keys import Key, Record, keys_of, root_of
from firth.corpus.columns.records import RecordBlocks, in_blocks, needed_keys, settle_fields
from firth.corpus.context import BadRow, ReadContext
from firth.corpus.document import Document, record_of
from firth.errors import FirthError

_OPAQUE = re.compile(r"\b(?:Binary|Object|Datetime|Duration)\b")


class PandasFrame(Protocol):
    """A pandas DataFrame, described so that pandas need not be installed."""

    def itertuples(self) -> Iterable[Any]: ...


def is_frame(value: object) -> bool:
    return isinstance(value, pl.DataFrame | pl.LazyFrame) or hasattr(value, "itertuples")


def frame_blocks(context: ReadContext, frame: Any) -> RecordBlocks:
    """Take the columns that are needed out of a Polars or pandas frame."""
    is_polars = isinstance(frame, pl.DataFrame | pl.LazyFrame)
    names = frame.collect_schema().names() if is_polars else list(frame.columns)
    context.layout.names, keys = names, keys_of(names)
    named = set(map(root_of, chain(*match_fields(keys, context.options).values())))
    if is_polars:
        # Some older writers of Parquet don't mark their text as UTF-8.
        unmarked = pl.selectors.binary() & pl.selectors.by_index(*map(keys.index, named))
        frame = frame.lazy().with_columns(unmarked.cast(pl.String))

    def records(rows: Any, wanted: list[Key]) -> Iterator[Record]:
        # By position, since Polars takes some names for patterns.
        columns = [at for at, key in enumerate(keys) if key in wanted]
        if is_polars:
            parts = rows.select(pl.nth(columns)).collect_batches(chunk_size=2000)
            tuples = (row for part in parts for row in part.iter_rows())
        else:
            tuples = rows.iloc[:, columns].itertuples(index=False, name=None)
        return (dict(zip(wanted, row, strict=True)) for row in tuples)

    if span := context.span:
        rows = records(frame.slice(span.start, span.stop - span.start), needed_keys(context))
        return in_blocks(context, enumerate(rows, span.first_line), dict)
    # Pictures, sound and times are no text or tags, and can be slow or fail to convert.
    types = frame.collect_schema().dtypes() if is_polars else [None] * len(keys)
    plain = [
        k for k, t in zip(keys, types, strict=True) if k in named or not _OPAQUE.search(str(t))
    ]
    sample = list(records(frame.head(SAMPLE), plain)) if plain else []
    wanted = settle_fields(context, keys, sample)
    if not sample or not context.fields:
        require_fields(context, keys, sample)
    return in_blocks(context, enumerate(records(frame, wanted), 1), dict)


def item_blocks(context: ReadContext, items: Iterable[Any]) -> RecordBlocks:
    return in_blocks(context, enumerate(items, 1), partial(_as_record, context))


def _as_record(context: ReadContext, item: Any) -> Record:
    if isinstance(item, Mapping):
        return dict(item)
    if isinstance(item, Document):
        return record_of(item)
    if isinstance(item, str) or (isinstance(item, list) and _all_words(item)):
        return {text_key(context.options): item}
    if isinstance(item, os.PathLike):
        raise context.error(None, "it holds paths. To read files, write firth.read(*paths).")
    raise BadRow(f"it must be a string, a dict or a Document, not {type(item).__name__}")


def _all_words(item: Iterable[Any]) -> bool:
    """A list of tokens, as gensim takes, and not a pair of a text and its tag."""
    return all(isinstance(word, str) and " " not in word for word in item)


class CachedIterator:
    """Lets a one-shot iterator be read again, from a temporary file."""

    def __init__(self, items: Iterator[Any]) -> None:
        self._items, self._count = items, 0
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._unwritable: dict[int, Any] = {}
        self._failure: BaseException | None = None

    def __iter__(self) -> Iterator[Any]:
        offset = 0
        for index in count():
            if index == self._count and not self._take():
                return
            self._file.seek(offset)
            line = self._file.readline()
            offset += len(line)
            yield self._unwritable[index] if index in self._unwritable else orjson.loads(line)

    def _take(self) -> bool:
        """Store the next items, and say whether there were any."""
        if self._failure:
            raise FirthError("The generator failed earlier. Make a new one.") from self._failure
        start = self._count
        self._file.seek(0, os.SEEK_END)
        try:
            for item in islice(self._items, 100):
                self._file.write(self._written(item) + b"\n")
                self._count += 1
        except BaseException as failure:
            self._failure = failure
            raise
        return self._count > start

    def _written(self, item: Any) -> bytes:
        item = record_of(item) if isinstance(item, Document) else item
        # JSON has no NaN or infinity, and an empty cell in their place would pass as a weight.
        cells = item.values() if isinstance(item, dict) else ()
        finite = all(math.isfinite(cell) for cell in cells if isinstance(cell, float))
        if finite and isinstance(item, str | dict | list):
            with suppress(TypeError):
                return orjson.dumps(item, option=orjson.OPT_PASSTHROUGH_DATETIME)
        self._unwritable[self._count] = dict(item) if isinstance(item, dict) else item
        return b""
