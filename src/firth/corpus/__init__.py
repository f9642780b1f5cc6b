"""Files, tables and iterables, read as batches of documents."""

from firth.corpus.corpus import Corpus, read
from firth.corpus.document import Document
from firth.corpus.lines import text_lines

__all__ = ["Corpus", "Document", "read", "text_lines"]
