"""Text as blocks of whole lines, with one kind of line end and a limit on a line's length."""

import os
from collections.abc import Iterator
from pathlib import Path

from firth.corpus.document import BATCH_BYTES
from firth.corpus.encoding import utf8_chunks
from firth.corpus.limits import MAX_DOCUMENT_BYTES, TOO_LONG
from firth.corpus.options import ReadOptions
from firth.corpus.source import Source

_HEAD_BYTES = 2**17


def text_lines(path: str | os.PathLike[str]) -> Iterator[str]:
    """Yield every line of a user's text file, blank ones too, without its line end.

    The file may be compressed, and in UTF-8, UTF-16 or Windows-1252.
    """
    source = Source(os.fspath(path), ReadOptions(), Path(path))
    for first, lines in line_blocks(source):
        for number, line in enumerate(lines, first):
            try:
                yield line.decode()
            except UnicodeDecodeError:
                raise source.error(number, "it is not valid text. Save it as UTF-8.") from None


def line_blocks(source: Source) -> Iterator[tuple[int, list[bytes]]]:
    """Yield about a batch's worth of lines, as UTF-8, after the number of the first."""
    number, size = 1, 0
    lines: list[bytes] = []
    unfinished = bytearray()
    for chunk in newline_chunks(source):
        *ended, rest = chunk.split(b"\n")
        unfinished += ended[0] if ended else rest
        if len(unfinished) > MAX_DOCUMENT_BYTES:
            raise source.error(number + len(lines), f"{TOO_LONG}. Break it into shorter lines.")
        size += len(chunk)
        if ended:
            ended[0], unfinished = bytes(unfinished), bytearray(rest)
            lines += ended
            if size >= BATCH_BYTES:
                yield number, lines
                number, size, lines = number + len(lines), 0, []
    if unfinished:
        lines.append(bytes(unfinished))
        unfinished.clear()
    if lines:
        yield number, lines


def head_lines(source: Source) -> list[str]:
    """The first lines, from which a format is told. The last may be cut short."""
    head = b""
    for chunk in newline_chunks(source.preview()):
        head += chunk
        if len(head) >= _HEAD_BYTES:
            break
    return [line.decode(errors="replace") for line in head[:_HEAD_BYTES].split(b"\n")[:1000]]


def newline_chunks(source: Source) -> Iterator[bytes]:
    """UTF-8 in which lines end at LF. A lone CR ends a line only in a file that starts so."""
    held, lone_returns = b"", None
    for chunk in utf8_chunks(source):
        if held or b"\r" in chunk:
            chunk = (held + chunk).replace(b"\r\n", b"\n")
            chunk, held = (chunk[:-1], b"\r") if chunk.endswith(b"\r") else (chunk, b"")
            if lone_returns is None and (b"\r" in chunk or b"\n" in chunk):
                lone_returns = chunk.count(b"\r") > chunk.count(b"\n") * 2
            if lone_returns:
                chunk = chunk.replace(b"\r", b"\n")
        elif lone_returns is None and b"\n" in chunk:
            lone_returns = False
        yield chunk
    if held:
        yield b"\n"


def decoded(source: Source, number: int, line: bytes) -> str | None:
    """One line as text, or None if it is a bad row."""
    try:
        return line.decode()
    except UnicodeDecodeError:
        reason = f"it is not valid {source.findings.encoding}"
        source.bad_row(number, reason, fix="Name the file's encoding with --encoding")
        return None
