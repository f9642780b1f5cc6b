"""Cut a corpus into parts that other processes can read for themselves, text only."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from firth.corpus.compression import is_packed
from firth.corpus.context import ReadContext
from firth.corpus.corpus import Corpus, inputs_of, latest_pass, options_of
from firth.corpus.document import Batches
from firth.corpus.formats import file_formats, read_file
from firth.corpus.options import ReadOptions
from firth.errors import FirthError

# Chosen by hand, and change no result. A part should have many tokens to each distinct word.
_FEWEST_BYTES, _MOST_BYTES, _PARTS_PER_READER = 2**23, 2**27, 4


class UnusualPart(Exception):
    """It can't be read like its file's start. Only a reading from the start can say why."""


@dataclass(frozen=True)
class Part:
    """Some whole lines of a file, or all of a file."""

    name: str
    path: Path
    size: int
    span: tuple[int, int] | None
    options: ReadOptions
    expected: tuple[object, ...]
    warned: frozenset[str]

    def batches(self) -> Batches:
        warned = set(self.warned)
        context = ReadContext(self.name, self.options, self.path, span=self.span, warned=warned)
        try:
            if self.path.stat().st_size != self.size:
                raise UnusualPart
            yield from read_file(context)
        except (FirthError, OSError) as error:
            raise UnusualPart from error
        context.warn_of_bad_rows()
        if warned != self.warned or _understood(context) != self.expected:
            raise UnusualPart


def parts_of(corpus: Corpus, readers: int) -> Iterator[Part | Corpus]:
    """In order. What is small, or can't be cut, comes as a corpus for this process to read."""
    inputs = inputs_of(corpus)
    sizes = [_size(each) for each in inputs]
    part_bytes = min(max(sum(sizes) // (_PARTS_PER_READER * readers), _FEWEST_BYTES), _MOST_BYTES)
    # One reader to a whole file is quicker than this process only if all readers then have work.
    whole_files = sum(size > _FEWEST_BYTES for size in sizes) >= readers
    if max(sizes) <= _FEWEST_BYTES:
        yield corpus
        return
    for each, size in zip(inputs, sizes, strict=True):
        if size <= _FEWEST_BYTES or next(each.batches(), None) is None:
            yield each
            continue
        [start] = latest_pass(each)
        path, warned = start.path.absolute(), frozenset(start.warned or ())
        part = Part(start.name, path, size, None, start.options, _understood(start), warned)
        if _has_a_document_a_line(start):
            options = replace(start.options, format=start.detected.format, encoding="utf-8")  # type: ignore[arg-type]
            spans = pairwise(_cuts(path, size, part_bytes))
            yield from (replace(part, span=span, options=options) for span in spans)
        else:
            yield part if whole_files else each


def _size(corpus: Corpus) -> int:
    """0 unless it is one file, whose documents depend on no other."""
    paths, options = corpus.paths, options_of(corpus)
    alone = not (options.decisions or options.tag_map or options.tag_file)
    return paths[0].stat().st_size if alone and paths and paths[0].is_file() else 0


def _understood(context: ReadContext) -> tuple[object, ...]:
    """All that was detected and that bears on the text."""
    fields = (context.fields.get(role) for role in ("title", "text", "verdict"))
    return context.detected.format, context.detected.encoding, context.line_end, *fields


def _has_a_document_a_line(start: ReadContext) -> bool:
    with start.path.open("rb") as file:
        plain = start.detected.encoding == "utf-8" and not is_packed(file.read(16))
    by_line = file_formats()[start.detected.format].by_line and start.line_end != "CR"
    # Rows with a verdict are gathered by document, from anywhere in the file.
    return plain and by_line and "verdict" not in start.fields


def _cuts(path: Path, size: int, part_bytes: int) -> list[int]:
    cuts, parts = [0], -(-size // part_bytes)
    with path.open("rb") as file:
        while cuts[-1] < size:
            file.seek(cuts[-1] + size // parts)
            while (rest := file.readline(2**20)) and not rest.endswith(b"\n"):
                pass
            cuts.append(min(file.tell(), size))
    return cuts
