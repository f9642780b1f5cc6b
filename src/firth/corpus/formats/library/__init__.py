"""The records of catalogues, literature databases and reference managers."""

from firth.corpus.formats.library import bibtex, marc, ris, xls

FORMATS = bibtex.FORMATS | marc.FORMATS | ris.FORMATS | xls.FORMATS
