"""Remove HTML and LaTeX from text that may be neither.

Each pattern gives up at the next opening mark and never backtracks, so all take linear time.
They are left for `re` to compile on first use, since that is slow and most texts need neither.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from html import unescape
from html.entities import html5

_INLINE = (
    "a|abbr|acronym|b|bdi|bdo|big|cite|code|del|dfn|em|font|i|ins|kbd|mark|nobr|q|s|samp|small|"
    "span|strike|strong|time|tt|u|var|wbr"
)
_BREAKING = (
    "address|area|article|aside|audio|base|blockquote|body|br|button|canvas|caption|center|col|"
    "colgroup|dd|details|dialog|div|dl|dt|embed|fieldset|figcaption|figure|footer|form|frame|"
    "frameset|h[1-6]|head|header|hgroup|hr|html|iframe|img|input|label|legend|li|link|main|map|"
    "menu|meta|meter|nav|noscript|o:p|object|ol|optgroup|option|output|p|param|path|picture|pre|"
    "progress|rp|rt|ruby|script|section|select|source|style|sub|summary|sup|svg|table|tbody|td|"
    "template|textarea|tfoot|th|thead|title|tr|track|ul|video"
)
# Any other attribute must have a value, so that `a<b and c>d` is not taken for a tag.
_VALUELESS = (
    "allowfullscreen|alt|async|autofocus|autoplay|checked|controls|crossorigin|defer|disabled|"
    "download|hidden|itemscope|loop|multiple|muted|nomodule|noshade|novalidate|nowrap|open|"
    r"playsinline|readonly|required|reversed|selected|data-[\w-]++"
)
_VALUE = r"""(?:"[^"<]*+"|'[^'<]*+'|[^\s"'<>]++)"""
_TAG_END = rf"(?:\s++(?:[a-z_:@][\w:.-]*+\s*+=\s*+{_VALUE}|(?:{_VALUELESS})\b))*+\s*+/?>"
_HTML = (
    rf"(?ai)<(?:/?(?P<inline>{_INLINE}){_TAG_END}"
    rf"|script{_TAG_END}(?:[^<]++|<(?!/?script))*+</script\s*+>"
    rf"|style{_TAG_END}(?:[^<]++|<(?!/?style))*+</style\s*+>"
    rf"|/?(?:{_BREAKING}){_TAG_END}"
    r"|!--(?:[^<-]++|<(?!!--)|-(?!->))*+-->"
    r"|(?:!doctype|\?xml)\s[^<>]*+>)"
    r"|&(?P<entity>[a-z][a-z0-9]{1,31}|#[0-9]{1,7}|#x[0-9a-f]{1,6});"
)
_BLOCK = r"(?ai)</?(?:blockquote|d[dt]|div|h[1-6r]|li|p|pre|t[dhr]|title)\b"
PARAGRAPH = "\u2029"
MAY_HOLD_HTML = r"<[A-Za-z/!?][^<]*>|-->|&[#A-Za-z0-9]+;"
"""A quick test in Polars' syntax, true of every text that `without_html` would change."""

_DISPLAYS = r"(?:align|alignat|array|cases|displaymath|eqnarray|equation|gather|multline)\*?"
_LATEX = (
    r"\\[\\$]"
    r"|\$\$(?:[^$]++|\$(?!\$))*+\$\$"
    # "$5 or $10" and "5$ or 10$" are prices.
    r"|\$(?!(?<=\d\$)[\s.,])(?!\d[^$]*+\$\d)(?:[^$\n]++|\n(?!\r?\n))++\$"
    r"|\\\((?:[^\\]++|\\[^()])*+\\\)"
    r"|\\\[(?:[^\\]++|\\[^][])*+\\\]"
    rf"|\\begin\{{{_DISPLAYS}\}}(?:[^\\]++|\\(?!(?:begin|end)\{{{_DISPLAYS}\}}))*+\\end\{{[^{{}}]*+\}}"
    r"|\\(?:begin|end)\{[A-Za-z*]++\}"
    r"|\\[A-Za-z]++"
)
MAY_HOLD_LATEX = r"[$\\]"


def without_html(text: str) -> str:
    """Drop known elements, comments, scripts and styles, and spell out known entities."""
    return re.sub(_HTML, _replacement, text) if "<" in text or "&" in text else text


def html_places(text: str) -> Iterator[tuple[int, int]]:
    """Where all that `without_html` may replace starts and ends."""
    return (match.span() for match in re.finditer(_HTML, text))


def with_paragraph_marks(text: str) -> str:
    """As `without_html`, but PARAGRAPH stands for the space where a block, such as <p>, ends."""

    def replacement(match: re.Match[str]) -> str:
        return PARAGRAPH if re.match(_BLOCK, match[0]) else _replacement(match)

    return re.sub(_HTML, replacement, text)


def without_latex(text: str) -> str:
    """Replace each formula and command by a space."""
    return re.sub(_LATEX, " ", text)


def blank_latex(text: str) -> str:
    """As `without_latex`, but every other character keeps its place."""
    return re.sub(_LATEX, lambda match: " " * len(match[0]), text)


def _replacement(match: re.Match[str]) -> str:
    if match.lastgroup == "entity":
        known = match["entity"].startswith("#") or match[0][1:] in html5
        return unescape(match[0]) if known else match[0]
    return "" if match.lastgroup == "inline" else " "


@dataclass(frozen=True)
class Places:
    """The way back from offsets in `without_html(text)` to those in `text`."""

    # Each replacement's start and end, then those of what it stands for in `text`.
    replaced: list[tuple[int, int, int, int]]

    @classmethod
    def of(cls, text: str) -> "Places":
        replaced = [(0, 0, 0, 0)]
        for match in re.finditer(_HTML, text):
            if (replacement := _replacement(match)) != match[0]:
                _, end, _, original_end = replaced[-1]
                start = end + match.start() - original_end
                replaced.append((start, start + len(replacement), *match.span()))
        return cls(replaced)

    def original(self, start: int, end: int) -> tuple[int, int]:
        return self._character(start)[0], self._character(end - 1)[1]

    def _character(self, place: int) -> tuple[int, int]:
        last = bisect_right(self.replaced, place, key=lambda spans: spans[0]) - 1
        _, end, original_start, original_end = self.replaced[last]
        start = original_end + place - end
        return (original_start, original_end) if place < end else (start, start + 1)
