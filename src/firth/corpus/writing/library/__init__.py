"""Copy a file of RIS or MARC records, and add the accepted tags, marked as a machine's."""

from firth.corpus.writing.library.marc import copy_marc, copy_marcxml
from firth.corpus.writing.library.ris import copy_ris

SUFFIXES = {
    ".ris": "ris",
    ".mrc": "marc",
    ".marc": "marc",
    ".xml": "marcxml",
    ".marcxml": "marcxml",
}
COPIERS = {"ris": copy_ris, "marc": copy_marc, "marcxml": copy_marcxml}
