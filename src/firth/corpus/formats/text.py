"""Plain text: one line is one document, and its id is its line number."""

from firth.corpus.context import ReadContext
from firth.corpus.document import Batches, make_batch
from firth.corpus.formats import FileFormat
from firth.corpus.lines import line_tables


def _read(context: ReadContext) -> Batches:
    return (make_batch(context, lines) for lines in line_tables(context))


FORMAT = FileFormat(_read, options=())
