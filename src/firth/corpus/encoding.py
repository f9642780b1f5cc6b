"""A file's text as UTF-8, with no byte order mark. A file that is not text is refused here."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from firth.corpus.binary import PDF, binary_kind
from firth.corpus.context import ReadContext
from firth.corpus.pdf import pdf_text

# These are preferred. Short texts in the others are too easily taken for one another.
_USUAL = {name: name for name in ("utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")}
_USUAL |= {"ascii": "utf-8", "utf-8-sig": "utf-8"}
_LONG_ENOUGH = 2**13  # bytes, for a guess at any other
_SAMPLE_BYTES = 2**16
_NOT_ASCII = re.compile(rb"[\x80-\xff]")

# What can't be decoded travels on as invalid UTF-8, so that the line which holds it is named.
_KEEP = "firth.keep"
codecs.register_error(_KEEP, lambda error: ("\udcff", error.end))


def utf8_chunks(context: ReadContext) -> Iterator[bytes]:
    """The first bytes that are not plain ASCII settle the encoding, wherever they stand."""
    chunks, format = context.chunks(), context.detected.format
    encoding = (context.span and context.encoding) or context.options.encoding
    start = next(chunks, b"")
    chunks = chain([start] if start else [], chunks)
    # A PDF's text will do for a document, but not for a table or a list of words.
    may_be_pdf = format in ("text", "document") and not context.span
    if format == "pdf" or (may_be_pdf and re.match(PDF, start)):
        yield pdf_text(context, chunks)
        return
    if not context.span and (kind := binary_kind(start, encoding)):
        raise context.error(None, f"it is {kind}.")
    context.detected.encoding = encoding or "utf-8"
    for index, chunk in enumerate(chunks):
        # UTF-16 has NULs, even where it has no mark.
        is_first = index == 0 and context.is_at_start
        if encoding or not chunk.isascii() or (is_first and b"\0" in chunk[:4096]):
            chunk += next(chunks, b"")
            encoding = encoding or _encoding_of(context, chunk + _past_span(context))
            context.encoding = context.detected.encoding = encoding
            rest = _recoded(context, chain([chunk], chunks), encoding)
            yield next(rest, b"").removeprefix(codecs.BOM_UTF8 * is_first)
            yield from rest
        else:
            yield chunk


def _past_span(context: ReadContext) -> bytes:
    """So that a cut doesn't shorten the sample."""
    if not (span := context.span):
        return b""
    following = span._replace(start=span.stop, stop=span.stop + _SAMPLE_BYTES)
    return b"".join(replace(context, span=following).chunks())


def _encoding_of(context: ReadContext, chunk: bytes) -> str:
    accent = None if b"\0" in chunk[:4096] else _NOT_ASCII.search(chunk)
    start = max(0, accent.start() - 1000) if accent else 0
    if _is_utf8(sample := chunk[start : start + _SAMPLE_BYTES]):
        return "utf-8"
    import chardet

    # It lists the encodings that it is sure of; or, if there is none, all that fit.
    guesses = chardet.detect_all(sample, compat_names=False)
    found = [each["encoding"] for each in guesses]
    encoding, fix = next((_USUAL[n] for n in found if n in _USUAL), None), context.encoding_fix
    # A guess will do if it is sure, or if hardly any byte depends on it.
    is_safe = guesses[0]["confidence"] > 0.2 or 50 * len(_NOT_ASCII.findall(sample)) < len(sample)
    encoding = encoding or (found[0] if is_safe and len(sample) >= _LONG_ENOUGH else None)
    if encoding is None:
        usual = "UTF-8, UTF-16 or Windows-1252" + (f", but may be {found[0]}" if found[0] else "")
        raise context.error(None, f"it is not text in {usual}. If it is text, {fix}.")
    if not encoding.startswith("utf"):
        name = encoding.replace("cp12", "Windows-12")
        context.warn(f"it is not UTF-8, so it is read as {name}. If that is wrong, {fix}.")
    return encoding


def _is_utf8(sample: bytes) -> bool:
    """A damaged byte should cost its own row. chardet would turn every accent in the file."""
    text, used = codecs.utf_8_decode(sample, "ignore", False)
    sound, damaged = len(text) - len(text.encode("ascii", "ignore")), used - len(text.encode())
    return sample.startswith(codecs.BOM_UTF8) or (sound >= max(1, damaged) and "\0" not in text)


def _recoded(context: ReadContext, chunks: Iterator[bytes], encoding: str) -> Iterator[bytes]:
    recoded = (t.encode(errors="surrogatepass") for t in codecs.iterdecode(chunks, encoding, _KEEP))
    try:
        yield from chunks if encoding == "utf-8" else recoded
    except UnicodeError as error:
        raise context.error(
            None, f"it is not {encoding} ({error}); {context.encoding_fix}."
        ) from error
