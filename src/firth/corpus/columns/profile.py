"""The profile of a table: what each column holds, going by a sample of its records."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

from firth.corpus.columns.cells import is_blank, texts_of
from firth.corpus.columns.keys import Key, Nested, Record, parsed

_DEEPEST = 2
_LETTERS_READ = 2_000  # of each cell
_LETTERS_KEPT = 100_000
# Chinese, Japanese and Thai have no spaces, and about two characters to a word.
_TOKEN = re.compile(r"[\u0e00-\u0e7f\u3040-\u9fff]{1,2}|\S+")
_LIST_SIGN = re.compile(r"[;|]")


@dataclass(eq=False)
class Column:
    """The shares that tell one kind of column from another were set by hand."""

    cells: list[Any]
    """Those that are not empty."""

    @cached_property
    def values(self) -> Counter[str]:
        return Counter(text[:_LETTERS_READ] for cell in self.cells for text in texts_of(cell))

    @cached_property
    def tokens(self) -> list[str]:
        """Of its distinct values, apart from lists and objects."""
        texts = {c[:_LETTERS_READ] for c in self.cells if isinstance(c, str) and c[0] not in "{["}
        return _TOKEN.findall("\n".join(texts))

    @cached_property
    def running_share(self) -> float:
        """The share of its tokens that are plain words, as names, numbers and links are not."""
        words = [token.rstrip(".,!?") for token in self.tokens]
        return sum(word.isalpha() and not word[0].isupper() for word in words) / max(len(words), 1)

    @cached_property
    def is_list(self) -> bool:
        """Of short items, with semicolons or bars between them."""
        distinct, signs = len(self.values), len(_LIST_SIGN.findall("".join(self.values)))
        items, words = distinct + signs, len(self.tokens)
        return 2 * signs > distinct and distinct + signs / 2 < words < 5 * items

    @cached_property
    def is_prose(self) -> bool:
        """Phrases or sentences that mostly differ, and are no lists."""
        distinct = len(self.values)
        is_varied, is_long = 5 * distinct > self.values.total(), len(self.tokens) >= 2.5 * distinct
        # Many long sentences are texts even so, each of which several people have labelled.
        is_varied |= distinct > 50 and len(self.tokens) > 10 * distinct
        has_words = 2 * sum(token[0].isalpha() for token in self.tokens) > len(self.tokens)
        return is_varied and is_long and has_words and not self.is_list

    @cached_property
    def prose(self) -> float:
        """How much running text it holds, in different pairs of words. Ticked boxes make long
        cells of the same few phrases. References and addresses are long too, but count little."""
        return self.is_prose * len(set(pairwise(self.tokens))) * (self.running_share + 0.1) ** 2

    @property
    def repeats(self) -> bool:
        """As tags do, and ids and sentences don't."""
        parts = [part.strip() for part in re.split("[,;|]", "|".join(self.values.elements()))]
        return len(set(parts)) <= 0.6 * len(parts)


Profile = dict[Key, Column]


def abridged(sample: Sequence[Record]) -> list[Record]:
    """With only the start of any very long text, which a profile would copy several times."""

    def is_long(cell: Any) -> bool:
        return isinstance(cell, str) and len(cell) > _LETTERS_KEPT and parsed(cell) is cell

    return [
        {key: cell[:_LETTERS_KEPT] if is_long(cell) else cell for key, cell in record.items()}
        if any(map(is_long, record.values()))
        else record
        for record in sample
    ]


def profile_of(keys: Iterable[Key], sample: Sequence[Record]) -> Profile:
    """With the fields inside any that holds only objects."""
    columns = {key: Column([]) for key in keys}
    for record in sample:
        for key, cell in record.items():
            if key in columns and not is_blank(cell):
                columns[key].cells.append(cell)
    for key in (waiting := list(columns)):
        root, steps = (key.root, key.steps) if isinstance(key, Nested) else (key, ())
        cells = columns[key].cells
        if len(steps) < _DEEPEST and all(isinstance(parsed(cell), Mapping) for cell in cells):
            for inner in map(parsed, cells):
                for step, cell in inner.items():
                    if (nested := Nested(root, (*steps, str(step)))) not in columns:
                        columns[nested] = Column([])
                        waiting.append(nested)
                    columns[nested].cells += [] if is_blank(cell) else [cell]
    return columns


def prose_words(cells: Iterable[Any]) -> int:
    """How many words these cells hold, if they are running text; else 0."""
    column = Column([cell for cell in cells if not is_blank(cell)])
    return len(column.tokens) * column.is_prose
