"""Keep users' text from acting on the terminal or the page that shows it."""

import re

# Control characters, the marks that reorder a line or break it, and halves of characters.
_ACTIVE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Text on one line, with each control character written as its escape."""
    return _ACTIVE.sub(lambda match: ascii(match[0])[1:-1], text)
