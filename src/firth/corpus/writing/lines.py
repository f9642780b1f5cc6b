"""Copy a CSV, TSV or JSON Lines file line by line, so that all that it held stays as it was."""

import codecs
import io
import json
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any, BinaryIO

import polars as pl

from firth.corpus.columns.fields import text_key
from firth.corpus.columns.keys import keys_of
from firth.corpus.context import ReadContext
from firth.corpus.encoding import utf8_chunks
from firth.corpus.lines import ends_lines_with_cr, onward
from firth.corpus.writing.cells import csv_cells, in_place_of, present, typed_cells

_MEMBER = re.compile(r'\s*[{,]\s*("(?:[^"\\]|\\.)*+")\s*:\s*')
_VALUES = json.JSONDecoder(strict=False, parse_int=str)


def copy_table(
    context: ReadContext, batches: Iterable[pl.DataFrame], added: pl.Schema, file: BinaryIO
) -> None:
    layout, keys = context.layout, keys_of(context.layout.names)
    own = {name: keys.index(key) for name, key in present(added, layout.names).items()}
    new = [name for name in added if name not in own]

    def cells(columns: pl.DataFrame) -> pl.DataFrame:
        return csv_cells(columns, layout.delimiter, layout.quote)

    def tails(rows: pl.DataFrame) -> list[bytes]:
        if not new:
            return [b""] * rows.height
        joined = pl.concat_str(pl.all().fill_null(""), separator=layout.delimiter)
        tails = cells(rows[new]).select((layout.delimiter + joined).cast(pl.Binary))
        return tails.to_series().to_list()

    with _copying(context, file, for_excel=True) as copy:
        table = _Table(context, copy, len(new))
        table.start(tails(pl.DataFrame({name: [name] for name in added}))[0])
        for batch in batches:
            changes = cells(batch[list(own)]).rows() if own else [()] * batch.height
            rows = zip(batch["place"].to_list(), changes, tails(batch), strict=True)
            for place, changed, tail in rows:
                body, end = table.row(place)
                if any(changed) or "" in changed:
                    body = table.changed(place, body, zip(own.values(), changed, strict=True))
                copy.write(body + tail + end)
        table.copy_others(sys.maxsize)


class _Table:
    """The rows of a CSV file that is being copied, each with as many cells as its header."""

    def __init__(self, context: ReadContext, copy: "_Copy", added: int) -> None:
        layout, self._context, self._copy = context.layout, context, copy
        self._uneven, self._even = layout.uneven_rows, (1, len(layout.names))
        self._width, self._sign = len(layout.names), layout.delimiter.encode()
        self._least = max(at for at, name in enumerate(layout.names, 1) if name)
        self._blank, self._headers = self._sign * added, dict[bytes, bytes]()
        sign, quote = re.escape(self._sign), re.escape(layout.quote.encode())
        quoted = b" *%s(?:[^%s]|%s%s)*+%s(?=%s|\\Z)|" % (*[quote] * 5, sign)
        plain = b"[^%s]*" % sign if len(self._sign) == 1 else b"(?:(?!%s).)*" % sign
        cell = quoted * (layout.quote != "none") + plain
        self._cells = re.compile(b"%s(%s)" % (sign, cell), re.DOTALL).findall

    def start(self, names: bytes) -> None:
        context, copy = self._context, self._copy
        if not context.is_at_start:  # The header is then read only to know its repeats.
            copy = _Copy(_lines(onward(context, 0, 1)), io.BytesIO())
        for number, cells in context.layout.header_rows.items():
            body, end = copy.lines(number)
            copy.write(self._evened(body, cells) + names + end)
            self._headers[_plainly(body)] = names

    def row(self, place: int) -> tuple[bytes, bytes]:
        """Copy the rows before this one, and return its body and its end."""
        if place > self._copy.done + 1:
            self.copy_others(place)
        lines, cells = self._uneven.pop(place, self._even)
        body, end = self._copy.lines(place, lines)
        return (body if cells == self._width else self._evened(body, cells)), end

    def copy_others(self, place: int) -> None:
        """Those before `place` that are no documents. Empty and broken ones stay as they are."""
        while (number := self._copy.done + 1) < place:
            lines, cells = self._uneven.pop(number, self._even)
            body, end = self._copy.lines(number, lines)
            if not (body or end):
                return
            beyond = body.rsplit(self._sign, max(cells - self._width, 0))[1:]
            is_sound = cells >= self._least and not any(map(_plainly, beyond))
            if is_sound and _plainly(body).replace(self._sign, b""):
                body = self._evened(body, cells) + self._headers.get(_plainly(body), self._blank)
            self._copy.write(body + end)

    def changed(self, place: int, body: bytes, cells: Iterable[tuple[int, str | None]]) -> bytes:
        own: list[bytes] = self._cells(self._sign + body)
        if len(own) != self._width:  # as in TSV, where a quote may be just a character
            own = body.split(self._sign)
        if len(own) != self._width:
            raise self._context.error(place, "its quotes hide where its cells end. Mend them.")
        for at, cell in cells:
            if cell is not None:
                own[at] = cell.encode()
        return self._sign.join(own)

    def _evened(self, body: bytes, cells: int) -> bytes:
        for _ in range(cells - self._width):  # they are blank
            body = body.rpartition(self._sign)[0]
        return body + self._sign * (self._width - cells)


def _plainly(line: bytes) -> bytes:
    return line.removeprefix(codecs.BOM_UTF8).translate(None, b' "').lower()


def copy_json_lines(
    context: ReadContext, batches: Iterable[pl.DataFrame], added: pl.Schema, file: BinaryIO
) -> None:
    key = ("{" + json.dumps(text_key(context.options)) + ":").encode()
    with _copying(context, file, for_excel=False) as copy:
        for batch in batches:
            # The context knows the fields of all the lines so far.
            own = present(added, context.layout.names)
            new = [name for name in added if name not in own]
            tails = batch[new].to_struct().struct.json_encode() if new else ["{}"] * batch.height
            columns = [typed_cells(batch[name], added[name]) for name in own]
            for place, tail, *cells in zip(batch["place"].to_list(), tails, *columns, strict=True):
                body, end = copy.lines(place)
                body = body.rstrip()
                # A line may also be just a string, which then gets its field's name.
                body = body[:-1] if body.endswith(b"}") else key + body
                if own:
                    body = _with_members(body, dict(zip(own.values(), cells, strict=True)))
                copy.write(body)  # by itself, as it may be very long
                copy.write(b"," * bool(new) + tail[1:].encode() + end)


def _with_members(opened: bytes, cells: dict[str, Any]) -> bytes:
    """`opened` is an object without its closing brace. Its other members keep their spelling."""

    def spelled(value: Any) -> str:
        return json.dumps(value, ensure_ascii=False, separators=(",", ":"))

    line, parts, done = opened.decode(), [], 0
    lacking = {name: cell for name, cell in cells.items() if cell is not None}
    at = line.index("{")
    while member := _MEMBER.match(line, at):
        old, at = _VALUES.raw_decode(line, member.end())
        if (cell := cells.get(name := _VALUES.decode(member[1]))) is not None:
            parts += [line[done : member.end()], spelled(in_place_of(old, cell))]
            done = at
            lacking.pop(name, None)
    more = (f",{spelled(name)}:{spelled(in_place_of('', cell))}" for name, cell in lacking.items())
    return "".join([*parts, line[done:], *more]).encode()


class _Copy:
    def __init__(self, lines: Iterator[bytes], file: BinaryIO, done: int = 0) -> None:
        self._lines, self._file, self.done = lines, file, done
        self.write = file.write

    def lines(self, first: int, count: int = 1) -> tuple[bytes, bytes]:
        """Copy the lines before these, and return their body and its end."""
        if first > self.done + 1:
            self._file.writelines(islice(self._lines, first - self.done - 1))
        lines = next(self._lines, b"") if count == 1 else b"".join(islice(self._lines, count))
        body, self.done = lines.rstrip(b"\r\n"), first + count - 1
        return body, lines[len(body) :]


@contextmanager
def _copying(context: ReadContext, file: BinaryIO, *, for_excel: bool) -> Iterator[_Copy]:
    """The copy is UTF-8. With a span, it is of the lines of that span's rows."""
    if for_excel and context.is_at_start and _needs_mark(context):
        file.write(codecs.BOM_UTF8)
    if span := context.span:
        stop = span.end_line and span.end_line - span.first_line + span.overrun
        lines = _lines(onward(context, span.start, span.first_line))
        lines, done = islice(lines, span.taken, stop), span.first_line + span.taken - 1
    else:
        lines, done = _lines(context.preview()), 0
    yield _Copy(lines, file, done)
    file.writelines(lines)


def _needs_mark(context: ReadContext) -> bool:
    """Excel needs one to see that the copy is UTF-8, if the file had one or was not UTF-8."""
    source = context.preview()
    if next(source.chunks(), b"").startswith(codecs.BOM_UTF8):
        return True
    if context.span and context.encoding in (None, "utf-8"):  # All its parts have been read.
        return False
    is_ascii = all(map(bytes.isascii, utf8_chunks(source)))
    return not is_ascii and source.detected.encoding != "utf-8"


def _lines(context: ReadContext) -> Iterator[bytes]:
    """Each with its own end, and numbered as `line_blocks` numbers them."""
    unfinished, by_cr = list[bytes](), False if context.span else None
    for chunk in utf8_chunks(context):
        if by_cr is None and (b"\n" in chunk or b"\r" in chunk[:-1]):
            by_cr = ends_lines_with_cr(chunk.replace(b"\r\n", b"\n"))
        unfinished.append(chunk)
        if b"\n" in chunk or (by_cr and b"\r" in chunk):  # A long line is joined only once.
            *lines, last = _split(b"".join(unfinished), by_cr)
            unfinished = [last]
            yield from lines
    yield from _split(b"".join(unfinished), by_cr)


def _split(text: bytes, by_cr: bool | None) -> list[bytes]:
    return text.splitlines(keepends=True) if by_cr else io.BytesIO(text).readlines()
