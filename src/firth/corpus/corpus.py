"""A corpus: inputs that can be read again and again, a batch at a time."""

import io
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Protocol, TypeAlias, cast, overload

import polars as pl

from firth.corpus.document import Document
from firth.corpus.folder import read_folder
from firth.corpus.formats import BY_SUFFIX, format_named, read_file, suffix_of
from firth.corpus.memory import PandasFrame, Replay, frame_blocks, is_frame, item_blocks
from firth.corpus.options import ReadOptions
from firth.corpus.records import read_records
from firth.corpus.source import Findings, Source, Spool
from firth.errors import FirthError, warn
from firth.options import Keywords, PathLike, keywords
from firth.progress import progress


class _Files:
    """A file, a folder, a pipe or standard input."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = None if path == "-" else Path(path).expanduser()
        self.name = os.fspath(path) if self.path else "standard input"
        self._spool: Spool | None = None
        if self.path and not (self.name and os.path.exists(self.path)):  # noqa: PTH110
            raise FirthError(f"{self.name[:300]}: there is no such file or folder. Check the path.")

    def batches(self, source: Source) -> Iterator[pl.DataFrame]:
        with source.explained():
            source.path = self._readable()
            size = source.path.stat().st_size if source.path.is_file() else None
        with progress(f"Reading {Path(self.name).name}", size, "bytes") as source.advance:
            yield from read_folder(source) if source.path.is_dir() else read_file(source)

    def _readable(self) -> Path:
        if self.path and (self.path.is_file() or self.path.is_dir()):
            return self.path
        if self._spool is None:
            spool = Spool()
            spool.copy(self.path)
            self._spool = spool
        return self._spool.path


class _Items:
    """A data frame or an iterable."""

    path = None

    def __init__(self, items: Any) -> None:
        if is_frame(items):
            self.name, self._blocks = "the data frame", partial(frame_blocks, frame=items)
        elif isinstance(items, Iterable) and not isinstance(items, Mapping | bytes | set):
            again = Replay(items) if isinstance(items, Iterator) else items
            self.name, self._blocks = "the input", partial(item_blocks, items=again)
        else:
            raise FirthError(
                f"Documents can't be read from a value of type {type(items).__name__}. Give a "
                "path, a data frame, or a list or generator of strings, dicts or Documents."
            )

    def batches(self, source: Source) -> Iterator[pl.DataFrame]:
        source.findings.format, source.unit = "python", "item"
        return read_records(source, self._blocks)


class Corpus:
    """Documents that are read on demand, as often as needed. `firth.read` makes one."""

    def __init__(self, parts: list[tuple[_Files | _Items, ReadOptions]]) -> None:
        self._parts = parts
        self._announced: set[str] = set()
        self._findings: list[tuple[str, Findings]] = []

    @property
    def name(self) -> str:
        """What messages call it."""
        names = [part.name for part, _ in self._parts]
        return ", ".join(names) if len(names) < 4 else f"{names[0]} and {len(names) - 1} others"

    @property
    def paths(self) -> list[Path]:
        """The files and folders that it reads."""
        return [part.path for part, _ in self._parts if part.path]

    def batches(self, *, keep_blank: bool = False) -> Iterator[pl.DataFrame]:
        """Yield tables of about 4 MB with the columns id, title, text, tags, group and weight.

        With `keep_blank`, a blank line of a text file is an empty document, so that results
        line up with the file's lines.
        """
        self._findings = findings = []
        for position, (part, options) in enumerate(self._parts, 1):
            label = part.name if isinstance(part, _Files) else position
            source = Source(
                part.name,
                options,
                id_prefix=f"{label}:" if len(self._parts) > 1 else "",
                keep_blank=keep_blank,
                announced=self._announced,
            )
            findings.append((part.name, source.findings))
            yield from (batch for batch in part.batches(source) if batch.height)
            source.finish()

    def __iter__(self) -> Iterator[Document]:
        for batch in self.batches():
            for row in batch.select(Document.__slots__).iter_rows():
                yield Document(*row)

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


def findings_of(corpus: Corpus) -> list[tuple[str, Findings]]:
    """What the latest pass understood of each input, after its name."""
    return corpus._findings


class _Read(Protocol[Keywords]):
    """The type of `read`. Python can type shared keywords only after a fixed number of sources."""

    @overload
    def __call__(
        self, source: Documents, /, *_: Keywords.args, **__: Keywords.kwargs
    ) -> Corpus: ...
    @overload
    def __call__(self, a: Documents, b: Documents, /, *more: Documents, **_: Any) -> Corpus: ...


def _with_keywords(kind: Callable[Keywords, ReadOptions]) -> Callable[[Any], _Read[Keywords]]:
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
    if options.format:
        options = replace(options, format=format_named(options.format))
    if not sources:
        raise FirthError("There is nothing to read. Give a path, a data frame or an iterable.")
    if any(isinstance(source, Corpus) for source in sources) and options != ReadOptions():
        raise FirthError("A Corpus keeps the options that it was made with. Read its source again.")
    if len(sources) == 1 and isinstance(sources[0], Corpus):
        return sources[0]
    return Corpus([part for source in sources for part in _parts(source, options)])


def _parts(source: Any, options: ReadOptions) -> list[tuple[_Files | _Items, ReadOptions]]:
    if isinstance(source, Corpus):
        return source._parts
    if isinstance(source, str | os.PathLike):
        return [(_Files(source), options)]
    if isinstance(source, list | tuple) and source and isinstance(source[0], os.PathLike):
        return [part for path in source for part in _parts(path, options)]
    if isinstance(source, list | tuple) and source and all(map(_names_a_file, source)):
        warn("A list of strings is read as texts. To read files, write firth.read(*paths).")
    if isinstance(source, io.IOBase) and suffix_of(str(getattr(source, "name", ""))) in BY_SUFFIX:
        warn("An open file is read as one text a line. To read it in its format, give its path.")
    return [(_Items(source), options)]


def _names_a_file(item: object) -> bool:
    return isinstance(item, str) and "." in item and os.path.isfile(item)  # noqa: PTH113
