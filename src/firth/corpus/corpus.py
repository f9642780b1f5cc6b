"""A corpus: inputs that can be read again and again, a batch at a time."""

import copy
import io
import os
import shutil
import sys
import tempfile
import weakref
from collections import Counter
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Protocol, TypeAlias, cast, overload

import polars as pl

from firth.corpus.columns.fields import named_fields
from firth.corpus.columns.records import reader_of
from firth.corpus.context import ReadContext
from firth.corpus.decisions.log import DecisionLog, drawn_among
from firth.corpus.decisions.revisions import Revisions, Unrevised
from firth.corpus.decisions.tickets import Ticket
from firth.corpus.document import SCHEMA, Batches, Document
from firth.corpus.folder import read_folder
from firth.corpus.formats import format_of_suffix, read_file, suffix_of
from firth.corpus.memory import CachedIterator, PandasFrame, frame_blocks, is_frame, item_blocks
from firth.corpus.options import Reading, ReadOptions
from firth.errors import FirthError, warn
from firth.options import Keywords, PathLike, keywords
from firth.runtime.allowance import Need
from firth.runtime.printable import counted
from firth.runtime.process import require_polars
from firth.runtime.progress import progress


class _FileInput:
    """A file, a folder, a pipe or standard input."""

    whole_bytes = 0

    def __init__(self, path: PathLike, options: ReadOptions) -> None:
        self.path = None if path == "-" else Path(path).expanduser()
        self.name, self.options = os.fspath(path) if self.path else "standard input", options
        if self.path and not (self.name and os.path.exists(self.path)):  # noqa: PTH110
            raise FirthError(f"{self.name[:300]}: there is no such file or folder. Check the path.")

    def batches(self, context: ReadContext) -> Batches:
        with context.file_errors():
            on_disk = self.path and (self.path.is_file() or self.path.is_dir())
            context.path = path = self.path if self.path and on_disk else self._copy
            size = path.stat().st_size if path.is_file() else None
        with progress(f"Reading {Path(self.name).name}", size, "bytes") as context.advance:
            yield from read_folder(context) if path.is_dir() else read_file(context)
        self.whole_bytes = context.whole_bytes

    @cached_property
    def _copy(self) -> Path:
        """A temporary file with the stream's bytes, so that they can be read twice."""
        if self.path is None and sys.stdin is None:
            raise FirthError("standard input is closed. Pipe documents in, or name a file.")
        opened = self.path.open("rb") if self.path else nullcontext(sys.stdin.buffer)
        handle, name = tempfile.mkstemp(prefix="firth-")
        weakref.finalize(self, Path(name).unlink, missing_ok=True)
        try:
            with opened as stream, os.fdopen(handle, "wb") as copy:
                shutil.copyfileobj(stream, copy)
        except OSError as error:
            raise FirthError(
                f"{self.name} can't be copied to {Path(name).parent}: {error.strerror}. "
                "Free some space, set TMPDIR to another folder, or name a file."
            ) from error
        return Path(name)


class _MemoryInput:
    """A data frame or an iterable."""

    def __init__(self, items: Any, options: ReadOptions) -> None:
        self.path, self.options, self.items = None, options, items
        if is_frame(items):
            self.name, self._blocks = "the data frame", partial(frame_blocks, frame=items)
        elif isinstance(items, Iterable) and not isinstance(items, Mapping | bytes | set):
            again = CachedIterator(items) if isinstance(items, Iterator) else items
            self.name, self._blocks = "the input", partial(item_blocks, items=again)
        else:
            raise FirthError(
                f"Documents can't be read from a value of type {type(items).__name__}. Give a "
                "path, a data frame, or a list or generator of strings, dicts or Documents."
            )

    def batches(self, context: ReadContext) -> Batches:
        context.detected.format, context.unit = "python", "item"
        return reader_of(self._blocks)(context)


def _is_revised(input: _FileInput | _MemoryInput) -> bool:
    return bool(input.options.decisions or input.options.tag_map)


class Corpus:
    """Documents that are read on demand, as often as needed. `firth.read` makes one.

    Iterate over it for `Document`s, or call `batches` for tables, which is faster.

    Example:
        >>> corpus = read(["Green tea", "Rye loaf"])
        >>> [(document.id, document.text) for document in corpus]
        [('1', 'Green tea'), ('2', 'Rye loaf')]
    """

    def __init__(
        self,
        inputs: list[_FileInput | _MemoryInput],
        wanted_fields: Sequence[str] = (),
        known_tags: Collection[str] = (),
        reading: Reading | None = None,
    ) -> None:
        self._inputs, self._wanted_fields, self._known_tags = inputs, wanted_fields, known_tags
        self._reading = reading or {}
        self._column = ""
        self._warned: set[str] = set()
        self._keeps_cells = False
        self._contexts: list[ReadContext] = []

    @property
    def name(self) -> str:
        """What messages call it."""
        names = [each.name for each in self._inputs]
        return ", ".join(names) if len(names) < 4 else f"{names[0]} and {len(names) - 1} others"

    @property
    def paths(self) -> list[Path]:
        """The files and folders that it reads."""
        return [each.path for each in self._inputs if each.path]

    def batches(
        self, *, keep_blank: bool = False, keep_records: bool = False, keep_places: bool = False
    ) -> Batches:
        """Read the documents from the start, about 4 MB at a time.

        Args:
            keep_blank: Make a blank line of a text file an empty document, so that results line
                up with the file's lines.
            keep_records: Add the column `record`: a dict of all of the row's fields, as they
                came. It is empty in a format that has no fields.
            keep_places: Add the column `place`: the document's line or row, counted from 1.

        Yields:
            Polars frames with the columns id, title, text, tags, group and weight.

        Raises:
            FirthError: A file or a row can't be read. The message names the line.

        Example:
            >>> corpus = read([{"text": "Rye loaf", "price": 3}])
            >>> next(corpus.batches(keep_records=True)).row(0)
            ('1', '', 'Rye loaf', [], '1', 1.0, {'text': 'Rye loaf', 'price': 3})
        """
        kept = {"keep_blank": keep_blank, "keep_records": keep_records, "keep_places": keep_places}
        for _, batches in passes(self, **kept):
            yield from batches

    def _batches_of(
        self, position: int, context: ReadContext
    ) -> Generator[pl.DataFrame, None, None]:
        revisions = self._revisions.get(self._inputs[position].options)
        for batch in filter(len, self._inputs[position].batches(context)):
            batch = of_column(batch, context)
            yield revisions.applied(batch, context) if revisions else batch
        warn_of_left_out(context)
        for own in self._revisions.values() if position == len(self._inputs) - 1 else ():
            # Otherwise results must line up with the input.
            if not (context.keep_blank or context.keep_places):
                yield from own.unmet(context)
            own.warn(context)

    def _context(self, position: int, **kept: Any) -> ReadContext:
        each = self._inputs[position]
        label = each.name if isinstance(each, _FileInput) else position + 1
        kept.setdefault("keep_cells", self._keeps_cells)
        return ReadContext(
            each.name,
            each.options,
            id_prefix=f"{label}:" if len(self._inputs) > 1 else "",
            feature_fields=self._wanted_fields or each.options.feature_field or (),
            known_tags=self._known_tags,
            reading=self._reading,
            column=self._column,
            warned=self._warned,
            **kept,
        )

    @cached_property
    def _revisions(self) -> dict[ReadOptions, Revisions]:
        def unrevised(options: ReadOptions) -> Unrevised:
            for position, each in enumerate(self._inputs):
                if each.options == options:
                    context = self._context(position).preview()
                    yield from ((batch, context, each.path) for batch in each.batches(context))

        def columns(options: ReadOptions) -> Sequence[str]:
            return [self._column] if self._column else named_fields(options).get("tags", [])

        distinct = dict.fromkeys(each.options for each in self._inputs if _is_revised(each))
        return {own: Revisions(own, unrevised(own), columns(own)) for own in distinct}

    def __iter__(self) -> Iterator[Document]:
        for batch in self.batches():
            for id, title, text, tags, group, weight in batch.select(*SCHEMA).iter_rows():
                yield Document(id, title, text, tags, group=group * (group != id), weight=weight)

    def __repr__(self) -> str:
        return f"<Corpus of {self.name}>"


Documents: TypeAlias = (
    PathLike
    | Corpus
    | pl.DataFrame
    | pl.LazyFrame
    | PandasFrame
    | Iterable[str | list[str] | Mapping[Any, Any] | Document]
    | Sequence[os.PathLike[str]]
)
"""Anything that `firth.read` takes."""


def passes(
    corpus: Corpus, **kept: bool
) -> Iterator[tuple[ReadContext, Generator[pl.DataFrame, None, None]]]:
    """One reading, input by input. `kept` has the `keep_` fields of the contexts."""
    require_polars()
    corpus._contexts = contexts = []
    for position in range(len(corpus._inputs)):
        contexts.append(context := corpus._context(position, **kept))
        yield context, corpus._batches_of(position, context)


def of_column(batch: pl.DataFrame, context: ReadContext) -> pl.DataFrame:
    """A format with no columns has no tags for any one of them."""
    lacks_it = context.column and "tags" not in context.fields
    return batch.with_columns(pl.col("tags").list.head(0)) if lacks_it else batch


def warn_of_left_out(context: ReadContext) -> None:
    """At the end of an input."""
    context.warn_of_bad_rows()
    if context.filled and not context.keep_blank:  # else it is for suggesting, and learns no tags
        rows, kind = counted(context.filled, "row"), f"filled {context.column}"
        context.warn(f"set aside the tags of {rows}, as firth filled them in.", kind)


def is_revised(corpus: Corpus) -> bool:
    """Whether decisions or a tag map change its tags, which concerns all its inputs at once."""
    return any(map(_is_revised, corpus._inputs))


def latest_pass(corpus: Corpus) -> list[ReadContext]:
    """What was detected and skipped in each input, when the corpus was last read."""
    return corpus._contexts


def need_of_reading(corpus: Corpus) -> Need:
    """After a pass. The readers' sizes were fitted to their peaks, but that of xls is a guess."""
    size = max(each.whole_bytes if isinstance(each, _FileInput) else 0 for each in corpus._inputs)
    return Need(size, "The input, which is read whole,", "save it as CSV or JSON Lines")


def keep_cells(corpus: Corpus) -> None:
    """From now on a table's batches also have `cells`, the records as far as they are read, and
    `cell_tags`, their joined tags whoever wrote them."""
    corpus._keeps_cells = True


def first_records(corpus: Corpus) -> tuple[ReadContext, Batches]:
    """A silent pass over its first input, whose batches have the column `record`."""
    context = corpus._context(0, keep_records=True).preview()
    return context, corpus._inputs[0].batches(context)


def all_rows(corpus: Corpus) -> tuple[ReadContext, Batches]:
    """A silent pass over its first input, with the rows that `where` leaves out too."""
    context = corpus._context(0).preview()
    context.options = replace(context.options, where=None)
    return context, corpus._inputs[0].batches(context)


def retracted(corpus: Corpus) -> Batches:
    """The documents with the tags of its decisions that were undone or changed."""
    for own in corpus._revisions.values():
        yield from own.retracted(corpus._context(0).preview())


def tickets_of(corpus: Corpus) -> list[Ticket]:
    """Those of the latest random draw among its decisions."""
    return [ticket for own in corpus._revisions.values() for ticket, _ in own.drawn]


def skipped_rows(corpus: Corpus) -> Counter[str]:
    """How many rows were left out for each reason, when the corpus was last read."""
    return sum((context.skipped for context in corpus._contexts), Counter[str]())


def no_documents(corpus: Corpus) -> FirthError:
    """The error for a pass that gave none, with what it skipped."""
    reasons = "".join(f" Skipped {n:,}: {reason}." for reason, n in skipped_rows(corpus).items())
    return FirthError(f"{corpus.name} holds no documents.{reasons}")


def options_of(corpus: Corpus) -> ReadOptions:
    """Those of its first input."""
    return corpus._inputs[0].options


def only_input(corpus: Corpus) -> object:
    """The file, or the frame or iterable, if it is all that the corpus reads; otherwise None."""
    first, *others = corpus._inputs
    if others:
        return None
    return first.items if isinstance(first, _MemoryInput) else first


def with_fields(
    corpus: Corpus,
    names: Sequence[str],
    known_tags: Collection[str] = (),
    reading: Reading | None = None,
) -> Corpus:
    """The same documents for a tagger: with its fields as features, as far as they have them.

    Any decisions are read afresh, and then stay as they are for every pass.
    """
    own = Corpus(corpus._inputs, names, known_tags, reading)
    own._warned, own._column = corpus._warned, corpus._column
    return own


def with_features(corpus: Corpus, names: Sequence[str]) -> Corpus:
    """The same reading, with other fields as features."""
    return with_fields(corpus, names, corpus._known_tags, corpus._reading)


def with_column(corpus: Corpus, name: str) -> Corpus:
    """The same documents with the tags of this one column, as far as they have it."""
    own = with_fields(corpus, corpus._wanted_fields, corpus._known_tags, corpus._reading)
    own._column = name
    return own


def with_options(corpus: Corpus, **changes: Any) -> Corpus:
    """The same inputs, read with some other options. Standard input can be read by only one."""
    own = with_column(corpus, corpus._column)
    own._inputs = list(map(copy.copy, corpus._inputs))
    for each in own._inputs:
        each.options = replace(each.options, **changes)
    return own


def sparing_sample(corpus: Corpus) -> Corpus:
    """For training, after which a sample could no longer check the tagger."""
    own = options_of(corpus)
    if not own.decisions or own.without_sample is not None:
        return corpus
    if not (drawn := {each.key for _, each in drawn_among(DecisionLog(own.decisions).all())}):
        return corpus
    warn(
        f"Left out the random sample of {counted(len(drawn), 'decision')}, so that it can check "
        "this tagger. To learn it instead, add --with-sample."
    )
    return with_options(corpus, without_sample=True)


class _ReadFunction(Protocol[Keywords]):
    """The type of `read`. Python can type shared keywords only after a fixed number of sources."""

    @overload
    def __call__(
        self, source: Documents, /, *_: Keywords.args, **__: Keywords.kwargs
    ) -> Corpus: ...
    @overload
    def __call__(self, a: Documents, b: Documents, /, *more: Documents, **_: Any) -> Corpus: ...


def _with_keywords(
    kind: Callable[Keywords, ReadOptions],
) -> Callable[[Any], _ReadFunction[Keywords]]:
    return cast(Any, keywords(kind))  # type: ignore[no-any-return]


@_with_keywords(ReadOptions)
def read(*sources: Documents, options: ReadOptions) -> Corpus:
    """Open documents for reading. Nothing is read until they are used.

    Args:
        *sources: Each is a file, a folder, "-" for standard input, a pandas or Polars frame, a
            Corpus, or an iterable of strings, dicts or Documents. The options that are not given
            are worked out from each source. A field that is given as "none" is not read.
        {options}

    Returns:
        A Corpus of all the sources, in order.

    Raises:
        FirthError: A path doesn't exist, or an option or a source is not valid. Faults inside a
            file are raised later, when it is read.

    Example:
        >>> import firth
        >>> rows = [{"body": "Rye loaf", "labels": "bread;rye"}]
        >>> [(document.text, document.tags) for document in firth.read(rows)]
        [('Rye loaf', ('bread', 'rye'))]
    """
    require_polars()
    if not sources:
        raise FirthError("There is nothing to read. Give a path, a data frame or an iterable.")
    if any(isinstance(source, Corpus) for source in sources) and options != ReadOptions():
        raise FirthError("A Corpus keeps the options that it was made with. Read its source again.")
    if len(sources) == 1 and isinstance(sources[0], Corpus):
        return sources[0]
    return Corpus([each for source in sources for each in _inputs(source, options)])


def _inputs(source: Any, options: ReadOptions) -> list[_FileInput | _MemoryInput]:
    if isinstance(source, Corpus):
        return source._inputs
    if isinstance(source, str | os.PathLike):
        return [_FileInput(source, options)]
    if isinstance(source, list | tuple) and source and isinstance(source[0], os.PathLike):
        return [each for path in source for each in _inputs(path, options)]
    if isinstance(source, list | tuple) and source and all(map(_names_a_file, source)):
        warn("A list of strings is read as texts. To read files, write firth.read(*paths).")
    file_name = str(getattr(source, "name", "")) if isinstance(source, io.IOBase) else ""
    if format_of_suffix(suffix_of(file_name)):
        warn("An open file is read as one text a line. To read it in its format, give its path.")
    return [_MemoryInput(source, options)]


def _names_a_file(item: object) -> bool:
    return isinstance(item, str) and "." in item and os.path.isfile(item)  # noqa: PTH113
