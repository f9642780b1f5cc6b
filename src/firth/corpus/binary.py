"""Tell a file that is not text by its first bytes, and say what it is."""

import re

PDF = rb"%PDF-\d"
MARC = rb"\d{5}[ -~]{7}\d{5}[ -~]{7}(?:[ -~]{3}\d{9})+\x1e"  # a leader and a directory
OLD_OFFICE = rb"\xd0\xcf\x11\xe0"
OLD_OFFICE_KIND = "an old or locked Office file. Save it as xlsx or text"

_HEAD_BYTES, _SAMPLE_BYTES = 2**12, 2**16
# The first two need hold no NUL, and chardet has no name for the others.
_BY_START = {
    PDF: "a PDF file. Save its text first",
    MARC: "a file of MARC records. It can only be read as documents, in the format marc",
    OLD_OFFICE: OLD_OFFICE_KIND,
    rb'(?s).{4}\0{4}\{"': "a stored model, not text. Check the arguments' order",
}
_BY_TYPE = {
    "application/octet-stream": "a binary file, not text. Save what it holds as text",
    "application/x-sqlite3": "a database. Export a table as CSV, or give --decisions",
    "application/x-tar": "a tar archive. Unpack it, and name the folder",
}


def binary_kind(start: bytes, encoding: str | None = None) -> str | None:
    """What the file is, and in a second sentence what to do about it; None if it may be text.

    As in Git, a NUL near the start is the sign. chardet then tells UTF-16, or text with a stray
    NUL, from the rest.
    """
    for pattern, kind in _BY_START.items():
        if re.match(pattern, start):
            return kind
    if b"\0" not in start[:_HEAD_BYTES] or (encoding or "").startswith(("utf-16", "utf-32")):
        return None
    if (name := binary_type(start)) is None:
        return None
    return _BY_TYPE.get(name, f"a binary file ({name}), not text. Save what it holds as text")


def binary_type(start: bytes) -> str | None:
    """A media type such as image/png; None for text."""
    import chardet

    found = chardet.detect(start[:_SAMPLE_BYTES])
    return None if found["encoding"] else found["mime_type"]
