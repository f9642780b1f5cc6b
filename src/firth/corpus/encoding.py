"""Bytes in any encoding, as UTF-8 with no byte order mark."""

import codecs
import re
from collections.abc import Iterator
from itertools import chain

from firth.corpus.source import Source

_SAMPLE_BYTES = 2**16
_WIDE = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_FIRST_NON_ASCII = re.compile(rb"[\x80-\xff]")

# What can't be decoded travels on as invalid UTF-8, so that the line which holds it is named.
codecs.register_error("firth.keep", lambda error: ("\udcff", error.end))  # type: ignore[attr-defined]


def utf8_chunks(source: Source) -> Iterator[bytes]:
    """The first bytes that are not plain ASCII settle the encoding, wherever they stand."""
    chunks = source.chunks()
    encoding = source.options.encoding
    source.findings.encoding = encoding or "utf-8"
    at_start = True
    for chunk in chunks:
        wide = at_start and (chunk.startswith(_MARKS) or _many_nuls(chunk))
        if encoding or wide or not chunk.isascii():
            break
        at_start = False
        yield chunk
    else:
        return
    chunk += next(chunks, b"")
    encoding = source.findings.encoding = encoding or _choose(source, chunk, wide)
    rest: Iterator[bytes] = chain([chunk], chunks)
    if encoding != "utf-8":
        rest = _recoded(source, rest, encoding)
    if at_start:
        yield next(rest, b"").removeprefix(codecs.BOM_UTF8)
    yield from rest


def _many_nuls(chunk: bytes) -> bool:
    head = chunk[:4096]
    return head.count(0) * 16 > len(head)


def _choose(source: Source, chunk: bytes, wide: bool) -> str:
    if not wide and (found := _FIRST_NON_ASCII.search(chunk)):
        line = chunk[found.start() : found.start() + 256].partition(b"\n")[0]
        if line.startswith(codecs.BOM_UTF8) or "\ufffd" not in _start_of(line + b"\n"):
            return "utf-8"
        chunk = chunk[max(0, found.start() - _SAMPLE_BYTES // 2) :]
    from charset_normalizer import from_bytes

    sample = chunk[:_SAMPLE_BYTES]
    if wide and len(sample) == _SAMPLE_BYTES:
        # The cut must not fall inside a surrogate pair, in either byte order.
        while 0xD8 <= sample[-1] <= 0xDB or 0xD8 <= sample[-2] <= 0xDB:
            sample = sample[:-4] or b"\0\0"
    allowed = _WIDE if wide else ["cp1252"]
    threshold = 10 if sample.startswith(_MARKS) else 0.5
    match = from_bytes(sample, cp_isolation=allowed, threshold=threshold).best()
    if match is None:
        raise source.error(
            None,
            "it is not text in UTF-8, UTF-16 or Windows-1252. "
            "If it is text, name its encoding with --encoding.",
        )
    if not wide:
        source.announce("it is not UTF-8, so it is read as Windows-1252. --encoding names another.")
    return codecs.lookup(match.encoding).name


def _start_of(line: bytes) -> str:
    """Decode up to a last character that may be cut; a real U+FFFD is not an error."""
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    return decoder.decode(line.replace("\ufffd".encode(), b"")[:256])


def _recoded(source: Source, chunks: Iterator[bytes], encoding: str) -> Iterator[bytes]:
    try:
        for text in codecs.iterdecode(chunks, encoding, "firth.keep"):
            yield text.encode(errors="surrogatepass")
    except UnicodeError as error:
        raise source.error(None, f"it is not {encoding} ({error}). Check --encoding.") from error
