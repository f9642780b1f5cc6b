"""Text as blocks of whole lines, with one kind of line end and a limit on a line's length."""

import os
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from firth.corpus.context import ReadContext, Span
from firth.corpus.document import MAX_DOCUMENT_BYTES, TOO_LONG
from firth.corpus.encoding import utf8_chunks
from firth.corpus.options import ReadOptions

_HEAD_BYTES, _ONWARD_BYTES = 2**17, 2**16
_TOO_BIG = f"{TOO_LONG}. Break it into smaller files."
_NAME_IT = "Name the file's encoding with --encoding"


def text_lines(path: str | os.PathLike[str]) -> Iterator[str]:
    """Yield every line of a user's text file, blank ones too, without its line end.

    The file may be compressed, and in UTF-8, UTF-16 or Windows-1252.
    """
    # --encoding applies only to documents.
    fix = "save it as UTF-8"
    context = ReadContext(os.fspath(path), ReadOptions(), Path(path), encoding_fix=fix)
    for first, lines in line_blocks(context):
        for number, line in enumerate(lines, first):
            try:
                yield line.decode()
            except UnicodeDecodeError:
                raise context.error(number, "it is not valid text. Save it as UTF-8.") from None


def line_blocks(context: ReadContext) -> Iterator[tuple[int, list[bytes]]]:
    """Yield about a batch's worth of lines, as UTF-8, after the number of the first."""
    number, size = context.span.first_line if context.span else 1, 0
    lines: list[bytes] = []
    unfinished = bytearray()
    for chunk in newline_chunks(context):
        *ended, rest = chunk.split(b"\n")
        unfinished += ended[0] if ended else rest
        if len(unfinished) > MAX_DOCUMENT_BYTES:
            raise context.error(number + len(lines), f"{TOO_LONG}. Break it into shorter lines.")
        size += len(chunk)
        if ended:
            ended[0], unfinished = bytes(unfinished), bytearray(rest)
            lines += ended
            if size >= context.batch_bytes:
                following = number + len(lines)  # now, since the caller may empty the list
                yield number, lines
                number, size, lines = following, 0, []
    if unfinished:
        lines.append(bytes(unfinished))
        unfinished.clear()
    if lines:
        yield number, lines


def onward(context: ReadContext, start: int, first_line: int) -> ReadContext:
    """For reading on from a place in a span's file, a little at a time."""
    span = Span(start, context.path.stat().st_size, first_line, None)
    return context.resumed(context.settled(), span, batch_bytes=_ONWARD_BYTES)


def line_tables(context: ReadContext) -> Iterator[pl.DataFrame]:
    """Yield tables with the columns `place`, which is the line's number, and `text`."""
    for first, lines in line_blocks(context):
        try:
            text = pl.Series(lines, dtype=pl.Binary).cast(pl.String)
        except pl.exceptions.PolarsError:
            checked = [decoded(context, number, line) for number, line in enumerate(lines, first)]
            text = pl.Series(checked, dtype=pl.String)
        lines.clear()
        # Files that were joined end to end have a byte order mark at each seam.
        if text.str.starts_with("\ufeff").any():
            text = text.str.strip_prefix("\ufeff")
        table = text.to_frame("text").with_row_index("place", first).drop_nulls()
        kept = table if context.keep_blank else table.filter(pl.col("text").str.contains(r"\S"))
        context.skip("blank line", table.height - kept.height)
        yield kept


def whole_text(context: ReadContext, limit: int = MAX_DOCUMENT_BYTES, fault: str = _TOO_BIG) -> str:
    """`fault` is what to say of a file that holds more bytes than `limit`."""
    content = bytearray()
    for chunk in newline_chunks(context):
        content += chunk
        if len(content) > limit:
            raise context.error(None, fault)
    try:
        return content.decode()
    except UnicodeDecodeError as error:
        line, encoding = 1 + content.count(b"\n", 0, error.start), context.detected.encoding
        raise context.error(line, f"it is not valid {encoding}. {_NAME_IT}.") from None


def head_lines(context: ReadContext) -> list[str]:
    """The first lines, from which a format is told. The last may be cut short."""
    head = b""
    for chunk in newline_chunks(context.preview()):
        if len(head := head + chunk) >= _HEAD_BYTES:
            break
    return head[:_HEAD_BYTES].decode(errors="replace").split("\n")[:1000]


def newline_chunks(context: ReadContext) -> Iterator[bytes]:
    """UTF-8 in which lines end at LF. A lone CR ends a line only in a file that starts so."""
    held, line_end = b"", context.line_end if context.span else None
    for chunk in utf8_chunks(context):
        if held or b"\r" in chunk:
            chunk = (held + chunk).replace(b"\r\n", b"\n")
            # A CR at the end waits for the next chunk, which may start with its LF.
            chunk, held = (chunk[:-1], b"\r") if chunk.endswith(b"\r") else (chunk, b"")
        if line_end is None and (b"\n" in chunk or b"\r" in chunk):
            context.line_end = line_end = "CR" if ends_lines_with_cr(chunk) else "LF"
        yield chunk.replace(b"\r", b"\n") if line_end == "CR" else chunk
    if held:
        yield b"\n"


def ends_lines_with_cr(start: bytes) -> bool:
    """From a file's first chunk, in which CR LF has become LF."""
    crs, lfs = start.count(b"\r"), start.count(b"\n")
    # Excel for the Mac ends rows with CR, and breaks the lines inside a cell with LF.
    return crs > 2 * lfs or (crs > 1 and 10 * crs > lfs and start.find(b"\r") < start.find(b"\n"))


def decoded(context: ReadContext, number: int, line: bytes) -> str | None:
    """One line as text, or None if it is a bad row."""
    try:
        return line.decode()
    except UnicodeDecodeError:
        reason = f"it is not valid {context.detected.encoding}"
        context.bad_row(number, reason, fix=_NAME_IT)
        return None
