"""Compare what a command printed with what the manual shows.

The words and signs must be the same, apart from spaces and the length of a table's rules. `...`
stands for anything, so write it in place of a time. A figure must be within a tolerance.
"""

import re
from dataclasses import dataclass

ANYTHING = "..."
FIGURE = r"-?\d+(?:,\d{3})*(?:\.\d+)?"
TOKEN = re.compile(rf"\.\.\.|-{{2,}}|{FIGURE}|\w+|\S")


@dataclass(frozen=True)
class Tolerance:
    """A printed figure may be off by a `share` of the shown one, or by a small `amount`."""

    share: float
    amount: float

    def allows(self, printed, shown):
        if not (re.fullmatch(FIGURE, printed) and re.fullmatch(FIGURE, shown)):
            return printed == shown
        printed, shown = (float(figure.replace(",", "")) for figure in (printed, shown))
        return abs(printed - shown) <= max(self.share * abs(shown), self.amount)


# For rounding, which may differ between processors and tip a few documents over a threshold.
USUAL = Tolerance(share=0.01, amount=0.005)
# For a block after `<!-- varies: REASON -->`. SciPy writes random examples into a few docstrings,
# which is as good as another seed for the vectors that are trained on the demo's corpus.
VARYING = Tolerance(share=0.05, amount=0.1)


def tokens(text):
    return ["--" if token.startswith("--") else token for token in TOKEN.findall(text)]


def is_as_shown(printed, shown, tolerance=USUAL):
    printed = tokens(printed)
    ends = {0}  # the places in `printed` up to which the shown tokens so far can reach
    for token in tokens(shown):
        if token == ANYTHING:
            ends = set(range(min(ends), len(printed) + 1))
        else:
            ends = {
                end + 1 for end in ends - {len(printed)} if tolerance.allows(printed[end], token)
            }
        if not ends:
            return False
    return len(printed) in ends
