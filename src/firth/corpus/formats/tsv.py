"""TSV, read as CSV in which a tab is the likeliest delimiter."""

from functools import partial

from firth.corpus.formats import FileFormat
from firth.corpus.formats.csv import OPTIONS, blocks
from firth.corpus.records import reader_of

_read = reader_of(partial(blocks, preferred="\t"))
FORMAT = FileFormat(_read, (".tsv", ".tab"), trust_suffix=False, options=OPTIONS)
