"""The most that any reader accepts, so that a damaged file is refused before it fills memory."""

MAX_DOCUMENT_BYTES = 256 * 2**20
MAX_TAG_LENGTH = 1000

TOO_LONG = f"a document is over the limit of {MAX_DOCUMENT_BYTES // 2**20} MB"
TAG_TOO_LONG = f"a tag is over the limit of {MAX_TAG_LENGTH:,} characters"
TOO_DEEP = "its nesting is over the limit of about 1,000 levels"
