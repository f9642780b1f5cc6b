"""Bytes in any encoding, as UTF-8 with no byte order mark."""

import codecs
import re
from collections.abc import Iterator
from itertools import chain

from firth.corpus.source import Source

_SAMPLE_BYTES = 2**16
_WIDE = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_NON_ASCII = re.compile(rb"[\x80-\xff]")

# What can't be decoded travels on as invalid UTF-8, so that the line which holds it is named.
codecs.register_error("firth.keep", lambda error: ("\udcff", error.end))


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
    return head.count(0) > max(1, len(head) // 16)


def _choose(source: Source, chunk: bytes, wide: bool) -> str:
    if wide:
        sample = chunk[:_SAMPLE_BYTES]
        # The cut must not fall inside a surrogate pair, in either byte order.
        if len(chunk) > len(sample) and any(0xD8 <= byte <= 0xDB for byte in sample[-2:]):
            sample = chunk[: _SAMPLE_BYTES + 2]
    else:
        start = next(_NON_ASCII.finditer(chunk)).start()
        sample = chunk[max(0, start - 1000) : start + _SAMPLE_BYTES]
        if _is_mostly_utf8(sample):
            return "utf-8"
    from charset_normalizer import from_bytes

    # The library takes a few accents in a short text for noise, so it judges only doubtful files.
    likely = (
        sample.startswith(_MARKS) if wide else 2 * len(_NON_ASCII.findall(sample)) <= len(sample)
    )
    allowed = _WIDE if wide else ["cp1252"]
    match = from_bytes(sample, cp_isolation=allowed, threshold=10 if likely else 0.5).best()
    # A NUL beside a line end is UTF-16 with no mark, in a script that has few NULs.
    if match is None or (not wide and (b"\n\0" in sample or b"\0\n" in sample)):
        raise source.error(
            None,
            "it is not text in UTF-8, UTF-16 or Windows-1252. "
            "If it is text, name its encoding with --encoding.",
        )
    if not wide:
        source.announce("it is not UTF-8, so it is read as Windows-1252. --encoding names another.")
    return codecs.lookup(match.encoding).name


def _is_mostly_utf8(sample: bytes) -> bool:
    """A damaged byte should cost its own row, and not turn every accent in the file."""
    text, used = codecs.utf_8_decode(sample, "ignore", False)
    sound, damaged = len(text) - len(text.encode("ascii", "ignore")), used - len(text.encode())
    return sample.startswith(codecs.BOM_UTF8) or sound >= max(1, damaged)


def _recoded(source: Source, chunks: Iterator[bytes], encoding: str) -> Iterator[bytes]:
    try:
        for text in codecs.iterdecode(chunks, encoding, "firth.keep"):
            yield text.encode(errors="surrogatepass")
    except UnicodeError as error:
        raise source.error(None, f"it is not {encoding} ({error}). Check --encoding.") from error
