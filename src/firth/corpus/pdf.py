"""The text of a PDF file."""

import logging
import re
import unicodedata
from collections.abc import Iterable
from importlib.util import find_spec
from io import BytesIO

from firth.corpus.context import ReadContext
from firth.corpus.document import MAX_DOCUMENT_BYTES, TOO_LONG
from firth.errors import missing_extra

_BROKEN_WORD = re.compile(r"(?<=[^\W\d_])[-\xad] ?\n(?=[^\W\d_A-Z])")
_LIGATURE = re.compile("[\ufb00-\ufb06]")

# It reports each flaw that it works around, which would otherwise reach the terminal.
logging.getLogger("pypdf").addHandler(logging.NullHandler())


def can_read_pdf() -> bool:
    return find_spec("pypdf") is not None


def pdf_text(context: ReadContext, chunks: Iterable[bytes]) -> bytes:
    """As UTF-8, with the words whole that a line's end broke."""
    if not can_read_pdf():
        raise missing_extra("library", f"{context.name} is a PDF file, which")
    from pypdf import PdfReader
    from pypdf.errors import FileNotDecryptedError

    content = BytesIO()
    for chunk in chunks:
        content.write(chunk)
        if content.tell() > MAX_DOCUMENT_BYTES:
            raise context.error(None, f"{TOO_LONG}. Break it into smaller files.")
    with context.file_errors():
        try:
            text = "\n\n".join(page.extract_text() for page in PdfReader(content).pages)
        except FileNotDecryptedError:
            raise context.error(None, "it has a password. Save a copy without one.") from None
    if not text.strip():
        fix = "If its pages are scans, run text recognition (OCR) on it first"
        raise context.error(None, f"it is a PDF file that holds no text. {fix}.")
    text = _LIGATURE.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)
    return _BROKEN_WORD.sub("", text.replace("\0", "")).strip().encode(errors="replace")
