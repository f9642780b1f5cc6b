"""A whole file as one document, such as a web page."""

import os

from firth.corpus.context import ReadContext
from firth.corpus.document import MAX_DOCUMENT_BYTES, TOO_LONG, Batches
from firth.corpus.formats import FileFormat
from firth.corpus.lines import newline_chunks, not_text
from firth.corpus.records import read_rows


def _read(context: ReadContext) -> Batches:
    name = os.fsencode(context.name).decode(errors="replace")
    return read_rows(context, [(1, whole_text(context))], lambda text: {"id": name, "text": text})


def whole_text(context: ReadContext) -> str:
    content = bytearray()
    for chunk in newline_chunks(context):
        content += chunk
        if len(content) > MAX_DOCUMENT_BYTES:
            raise context.error(None, f"{TOO_LONG}. Break it into smaller files.")
    try:
        return content.decode()
    except UnicodeDecodeError as error:
        raise not_text(context, 1, error) from None


FORMAT = FileFormat(_read, (".md", ".markdown", ".html", ".htm"), options=())
