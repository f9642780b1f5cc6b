"""The most that a reader accepts, so that a damaged file is refused before it fills memory."""

MAX_DOCUMENT_BYTES = 256 * 2**20
MAX_TAG_LENGTH = 1000
# The CSV parser takes four bytes for each character of a cell.
MAX_CELL_LENGTH = 2**27
MAX_ROW_LINES = 10**6
# A workbook is read whole.
MAX_WORKBOOK_BYTES = 2**30
MAX_SHEET_CELLS = 30_000_000

TOO_LONG = f"a document is over the limit of {MAX_DOCUMENT_BYTES // 2**20} MB"
TAG_TOO_LONG = f"a tag is over the limit of {MAX_TAG_LENGTH:,} characters"
TOO_DEEP = "its nesting is over the limit of about 1,000 levels"
