"""Bytes in any encoding, as UTF-8 with no byte order mark."""

import codecs
import re
from collections.abc import Iterator
from itertools import chain

from firth.corpus.context import ReadContext

_SAMPLE_BYTES = 2**16
_WIDE = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_NON_ASCII = re.compile(rb"[\x80-\xff]")
_UNKNOWN = "it is not text in UTF-8, UTF-16 or Windows-1252. If it is text"

# What can't be decoded travels on as invalid UTF-8, so that the line which holds it is named.
_KEEP = "firth.keep"
codecs.register_error(_KEEP, lambda error: ("\udcff", error.end))


def utf8_chunks(context: ReadContext) -> Iterator[bytes]:
    """The first bytes that are not plain ASCII settle the encoding, wherever they stand."""
    chunks, encoding = context.chunks(), context.options.encoding
    context.detected.encoding = encoding or "utf-8"
    for index, chunk in enumerate(chunks):
        wide = index == 0 and (chunk.startswith(_MARKS) or _many_nuls(chunk[:4096]))
        if encoding or wide or not chunk.isascii():
            chunk += next(chunks, b"")
            encoding = encoding or (_wide_encoding if wide else _narrow_encoding)(context, chunk)
            rest = _recoded(context, chain([chunk], chunks), encoding)
            yield next(rest, b"").removeprefix(b"" if index else codecs.BOM_UTF8)
            yield from rest
        else:
            yield chunk


def _many_nuls(head: bytes) -> bool:
    return head.count(0) > max(1, len(head) // 16)


def _wide_encoding(context: ReadContext, chunk: bytes) -> str:
    # The sample must not end inside a surrogate pair, in either byte order.
    in_pair = any(0xD8 <= byte <= 0xDB for byte in chunk[_SAMPLE_BYTES - 2 : _SAMPLE_BYTES])
    sample = chunk[: _SAMPLE_BYTES + 2 * in_pair]
    return _best_of(context, sample, _WIDE, likely=sample.startswith(_MARKS))


def _narrow_encoding(context: ReadContext, chunk: bytes) -> str:
    start = next(_NON_ASCII.finditer(chunk)).start()
    sample = chunk[max(0, start - 1000) : start + _SAMPLE_BYTES]
    if _is_mostly_utf8(sample):
        return "utf-8"
    # A NUL beside a line end is UTF-16 with no mark, in a script that has few NULs.
    if b"\n\0" in sample or b"\0\n" in sample:
        raise context.error(None, f"{_UNKNOWN}, {context.encoding_fix}.")
    mostly_ascii = 2 * len(_NON_ASCII.findall(sample)) <= len(sample)
    encoding = _best_of(context, sample, ["cp1252"], likely=mostly_ascii)
    context.warn(
        f"it is not UTF-8, so it is read as Windows-1252. If that is wrong, {context.encoding_fix}."
    )
    return encoding


def _best_of(context: ReadContext, sample: bytes, encodings: list[str], *, likely: bool) -> str:
    from charset_normalizer import from_bytes

    # The library takes a few accents in a short text for noise, so it judges only doubtful files.
    match = from_bytes(sample, cp_isolation=encodings, threshold=10 if likely else 0.5).best()
    if match is None:
        raise context.error(None, f"{_UNKNOWN}, {context.encoding_fix}.")
    return codecs.lookup(match.encoding).name


def _is_mostly_utf8(sample: bytes) -> bool:
    """A damaged byte should cost its own row, and not turn every accent in the file."""
    text, used = codecs.utf_8_decode(sample, "ignore", False)
    sound, damaged = len(text) - len(text.encode("ascii", "ignore")), used - len(text.encode())
    return sample.startswith(codecs.BOM_UTF8) or sound >= max(1, damaged)


def _recoded(context: ReadContext, chunks: Iterator[bytes], encoding: str) -> Iterator[bytes]:
    context.detected.encoding = encoding
    recoded = (t.encode(errors="surrogatepass") for t in codecs.iterdecode(chunks, encoding, _KEEP))
    try:
        yield from chunks if encoding == "utf-8" else recoded
    except UnicodeError as error:
        raise context.error(
            None, f"it is not {encoding} ({error}); {context.encoding_fix}."
        ) from error
