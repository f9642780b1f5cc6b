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
        many_nuls = chunk.count(0, 0, 4096) > max(1, min(len(chunk), 4096) // 16)
        is_wide = index == 0 and (chunk.startswith(_MARKS) or many_nuls)
        if encoding or is_wide or not chunk.isascii():
            chunk += next(chunks, b"")
            encoding = context.detected.encoding = encoding or _guessed(context, chunk, is_wide)
            rest = _recoded(context, chain([chunk], chunks), encoding)
            yield next(rest, b"").removeprefix(b"" if index else codecs.BOM_UTF8)
            yield from rest
        else:
            yield chunk


def _guessed(context: ReadContext, chunk: bytes, is_wide: bool) -> str:
    start = 0 if is_wide else next(_NON_ASCII.finditer(chunk)).start()
    sample = chunk[max(0, start - 1000) : start + _SAMPLE_BYTES]
    if not is_wide and _is_mostly_utf8(sample):
        return "utf-8"
    from charset_normalizer import from_bytes

    if is_wide and any(0xD8 <= byte <= 0xDB for byte in sample[_SAMPLE_BYTES - 2 :]):
        sample = chunk[: _SAMPLE_BYTES + 2]  # or it would end inside a surrogate pair
    # The library takes a few accents in a short text for noise, so it judges only doubtful files.
    mostly_ascii = 2 * len(_NON_ASCII.findall(sample)) <= len(sample)
    noise = 10 if (sample.startswith(_MARKS) if is_wide else mostly_ascii) else 0.5
    match = from_bytes(
        sample, cp_isolation=_WIDE if is_wide else ["cp1252"], threshold=noise
    ).best()
    # A NUL beside a line end is UTF-16 with no mark, in a script that has few NULs.
    if match is None or (not is_wide and re.search(b"\n\0|\0\n", sample)):
        raise context.error(None, f"{_UNKNOWN}, {context.encoding_fix}.")
    if not is_wide:
        fix = context.encoding_fix
        context.warn(f"it is not UTF-8, so it is read as Windows-1252. If that is wrong, {fix}.")
    return codecs.lookup(match.encoding).name


def _is_mostly_utf8(sample: bytes) -> bool:
    """A damaged byte should cost its own row, and not turn every accent in the file."""
    text, used = codecs.utf_8_decode(sample, "ignore", False)
    sound, damaged = len(text) - len(text.encode("ascii", "ignore")), used - len(text.encode())
    return sample.startswith(codecs.BOM_UTF8) or sound >= max(1, damaged)


def _recoded(context: ReadContext, chunks: Iterator[bytes], encoding: str) -> Iterator[bytes]:
    recoded = (t.encode(errors="surrogatepass") for t in codecs.iterdecode(chunks, encoding, _KEEP))
    try:
        yield from chunks if encoding == "utf-8" else recoded
    except UnicodeError as error:
        raise context.error(
            None, f"it is not {encoding} ({error}); {context.encoding_fix}."
        ) from error
