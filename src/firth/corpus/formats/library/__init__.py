"""The records of catalogues, literature databases and reference managers."""

from firth.corpus.formats.library import bibtex, marc, ris

FORMATS = bibtex.FORMATS | marc.FORMATS | ris.FORMATS
