"""Users' tags and words, written so that pages and Plotly show them and act on none of them."""

import re

from firth.runtime.printable import printable

AXIS_LETTERS = 31
DASH = "\N{EN DASH}"
_HOVER_LETTERS = 80
# HTML's signs, MathJax's dollar and the percent sign of Plotly's templates.
_ACTIVE = re.compile("[&<>\"'$%]")


def escaped(text: str) -> str:
    """Numeric entities are the one escape that HTML and Plotly's labels both read."""
    return _ACTIVE.sub(lambda sign: f"&#{ord(sign[0])};", printable(text))


def label(text: str, letters: int = _HOVER_LETTERS) -> str:
    """Escaped, and cut in the middle if long, since tags of one family share their start."""
    if len(text) > letters:
        tail = letters // 3
        text = f"{text[: letters - tail - 1]}…{text[-tail:]}"
    return escaped(text)


def percent(share: float | None) -> str:
    if share is None:
        return DASH
    return "under 0.1%" if 0 < share < 0.0005 else f"{share:.1%}"
