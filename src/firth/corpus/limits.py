"""The most that a reader accepts, so that a damaged file is refused before it fills memory."""

MAX_DOCUMENT_BYTES = 256 * 2**20
MAX_TAG_LENGTH = 1000
MAX_NESTING = 256

TOO_LONG = f"a document is over the limit of {MAX_DOCUMENT_BYTES // 2**20} MB"
TOO_DEEP = f"it is nested deeper than the limit of {MAX_NESTING} levels"
