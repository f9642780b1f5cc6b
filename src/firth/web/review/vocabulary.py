"""The tags that a person can choose from: their names, a search, and the tree of broader ones."""

import heapq
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from functools import cache, cached_property
from typing import Any

from firth.corpus.options import NO_TAG
from firth.labels import Labels, name_and_notation

_MOST_FOUND, _MOST_IN_BRANCH = 12, 500
_SPACES = str.maketrans("_-/\n", "    ")


class Vocabulary:
    """`used`, wherever it is asked for, counts the rows that have each tag."""

    def __init__(self, labels: Labels | None, known: Iterable[str], excluded: Collection[str]):
        """`known` are the tags of a tagger that the work started from."""
        self.labels, self._excluded = labels, {NO_TAG, *excluded}
        self._listed = dict.fromkeys([*known, *(labels.ids if labels else ())])
        self._searchable, self.has_tree = cache(self._names_of), False

    def described(self, tag: str) -> dict[str, Any]:
        label, notation = name_and_notation(self.labels, tag) if self.labels else (tag, None)
        return {"tag": tag, "label": label, "notation": notation}

    def id_of(self, tag: str) -> str:
        """A file may have a label's name in place of its id."""
        ids = self.labels.ids_named(tag) if self.labels and tag not in self.labels else []
        return ids[0] if len(ids) == 1 else tag

    def all(self, used: Counter[str]) -> list[str]:
        """The commonest first."""
        tags = dict.fromkeys(tag for tag, rows in used.most_common() if rows) | self._listed
        return [tag for tag in tags if tag not in self._excluded]

    def spelled(self, typed: str, used: Counter[str]) -> str:
        """The tag that has this name in any letter case, or else a new one."""
        if used[typed] or typed in self._listed:
            return typed
        whole = f"\n{_folded(typed)}\n"
        return next((tag for tag in self.all(used) if whole in self._searchable(tag)), typed)

    def search(self, typed: str, used: Counter[str]) -> dict[str, Any]:
        """Whole names first, then those that start so, then any word's start; else by use."""
        wanted = _folded(typed)
        patterns = f"\n{wanted}\n", f"\n{wanted}", f" {wanted}", wanted
        ranked = [
            (next(rank for rank, each in enumerate(patterns) if each in names), at, tag)
            for at, tag in enumerate(self.all(used))
            if wanted in (names := self._searchable(tag))
        ]
        best = heapq.nsmallest(_MOST_FOUND, ranked)
        return {
            "results": [self.described(tag) for *_, tag in best],
            "is_new": not best or best[0][0] > 0,
            # "tea" is rather a new tag than "steak", in which it is only a part of a word.
            "starts_a_word": bool(best) and best[0][0] < len(patterns) - 1,
        }

    def under(self, tag: str) -> list[dict[str, Any]]:
        """Those directly below a tag, or with "" those at the top."""
        below = [
            self.described(id) | {"has_more": id in self.tree} for id in self.tree.get(tag, ())
        ]
        return heapq.nsmallest(
            _MOST_IN_BRANCH,
            below,
            key=lambda each: (not (tag or each["has_more"]), each["notation"] or "", each["label"]),
        )

    def prepare(self) -> None:
        """So that the first search needn't wait."""
        for tag in self._listed:
            self._searchable(tag)
        self.has_tree = bool(self.tree)

    @cached_property
    def tree(self) -> dict[str, list[str]]:
        """The tags below each. It is empty if none has a broader one."""
        below = defaultdict[str, list[str]](list)
        if labels := self.labels:
            for id in (id for id in labels.ids if id not in self._excluded):
                for above in labels.broader_of(id) or [""]:
                    below[above].append(id)
        return dict(below) if len(below) > 1 else {}

    def _names_of(self, tag: str) -> str:
        """Every name between two line breaks. An id is found too, unless it is a long address."""
        names = self.labels.names_of(tag) if self.labels else []
        notation = self.labels.notation_of(tag) if self.labels else None
        own = [*names, *filter(None, [notation]), tag.rpartition("/")[2] if names else tag]
        return "\n".join(["", *map(_folded, own), ""])


def _folded(name: str) -> str:
    """A leading sign stays, as -1 is not 1."""
    plain = unicodedata.normalize("NFKC", name).casefold().strip()
    return plain[:1] + plain[1:].translate(_SPACES)
