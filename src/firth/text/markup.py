"""Remove HTML and LaTeX from text that may be neither.

Each pattern gives up at the next opening mark and never backtracks, so all take linear time.
"""

import re
from bisect import bisect_right
from dataclasses import dataclass
from functools import cache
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


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    """Compiling both takes a twentieth of a cold start, and most texts need neither."""
    return re.compile(pattern)


def without_html(text: str) -> str:
    """Drop known elements, comments, scripts and styles, and spell out known entities."""
    return _compiled(_HTML).sub(_replacement, text) if "<" in text or "&" in text else text


def without_latex(text: str) -> str:
    """Replace each formula and command by a space."""
    return _compiled(_LATEX).sub(" ", text)


def blank_latex(text: str) -> str:
    """As `without_latex`, but every other character keeps its place."""
    return _compiled(_LATEX).sub(lambda match: " " * len(match[0]), text)


def _replacement(match: re.Match[str]) -> str:
    if match.lastgroup == "entity":
        known = match["entity"].startswith("#") or match[0][1:] in html5
        return unescape(match[0]) if known else match[0]
    return "" if match.lastgroup == "inline" else " "


@dataclass(frozen=True)
class Places:
    """The way back from `without_html(text)` to `text`, with an entry for each replacement."""

    starts: list[int]
    ends: list[int]
    original_starts: list[int]
    original_ends: list[int]

    @classmethod
    def of(cls, text: str) -> "Places":
        places = cls([0], [0], [0], [0])
        for match in _compiled(_HTML).finditer(text):
            replacement = _replacement(match)
            if replacement != match[0]:
                start = places.ends[-1] + match.start() - places.original_ends[-1]
                places.starts.append(start)
                places.ends.append(start + len(replacement))
                places.original_starts.append(match.start())
                places.original_ends.append(match.end())
        return places

    def original(self, start: int, end: int) -> tuple[int, int]:
        return self._character(start)[0], self._character(end - 1)[1]

    def _character(self, place: int) -> tuple[int, int]:
        last = bisect_right(self.starts, place) - 1
        if place < self.ends[last]:
            return self.original_starts[last], self.original_ends[last]
        start = self.original_ends[last] + place - self.ends[last]
        return start, start + 1
