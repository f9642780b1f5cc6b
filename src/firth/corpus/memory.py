"""Documents that are already in Python: data frames, lists and generators."""

import os
import tempfile
import weakref
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import count, islice
from typing import Any, Protocol

import orjson
import polars as pl

from firth.corpus.document import BATCH_BYTES, Document
from firth.corpus.fields import match_fields, require_fields
from firth.corpus.records import Block, Record
from firth.corpus.source import Source
from firth.errors import FirthError

_MOST_ROWS = 20_000


class PandasFrame(Protocol):
    """A pandas DataFrame, described so that pandas need not be installed."""

    def itertuples(self) -> Iterable[Any]: ...


def is_frame(value: object) -> bool:
    return isinstance(value, pl.DataFrame | pl.LazyFrame) or hasattr(value, "itertuples")


def frame_blocks(source: Source, frame: Any) -> Iterator[Block]:
    """Only the columns that have a role are taken out of a Polars or pandas frame."""
    is_polars = isinstance(frame, pl.DataFrame | pl.LazyFrame)
    names = frame.collect_schema().names() if is_polars else list(frame.columns)
    fields = match_fields(names, source.options)
    require_fields(source, fields, names)
    wanted = list(dict.fromkeys(fields.values()))
    if is_polars:
        # By position, since Polars takes some names for patterns.
        columns = [pl.nth(names.index(name)) for name in wanted]
        parts = frame.lazy().select(columns).collect_batches(chunk_size=2000)
        rows = (row for part in parts for row in part.iter_rows())
    else:
        rows = frame.iloc[:, [names.index(n) for n in wanted]].itertuples(index=False, name=None)
    return in_blocks(enumerate((dict(zip(wanted, row, strict=True)) for row in rows), 1))


def item_blocks(source: Source, items: Iterable[Any]) -> Iterator[Block]:
    def records() -> Iterator[tuple[int, Record]]:
        for number, item in enumerate(items, 1):
            if isinstance(item, Mapping):
                yield number, dict(item)
            elif isinstance(item, Document):
                yield number, {name: getattr(item, name) for name in item.__slots__}
            elif isinstance(item, str) or (isinstance(item, list) and _all_words(item)):
                yield number, {source.options.text_field or "text": item}
            elif isinstance(item, os.PathLike):
                raise source.error(number, "it is a path. To read files, write firth.read(*paths).")
            else:
                found = type(item).__name__
                source.bad_row(number, f"it must be a string, a dict or a Document, not {found}")

    return in_blocks(records())


def _all_words(item: Iterable[Any]) -> bool:
    """A list of tokens, as gensim takes, and not a pair of a text and its tag."""
    return all(isinstance(word, str) and " " not in word for word in item)


def in_blocks(records: Iterable[tuple[int, Record]]) -> Iterator[Block]:
    """Gather numbered records into blocks of about a batch's size."""
    places: list[int] = []
    block: list[Record] = []
    size = 0
    for place, record in records:
        places.append(place)
        block.append(record)
        size += sum([len(value) for value in record.values() if isinstance(value, str)])
        if size >= BATCH_BYTES or len(block) >= _MOST_ROWS:
            yield places, block
            places, block, size = [], [], 0
    if block:
        yield places, block


class Replay:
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
        if isinstance(item, str | dict | list | Document):
            with suppress(TypeError):
                return orjson.dumps(item, option=orjson.OPT_PASSTHROUGH_DATETIME)
        self._unwritable[self._count] = dict(item) if isinstance(item, dict) else item
        return b""
