"""What looks wrong in a corpus's tags and texts, and most often means that it was misread."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property

import polars as pl

from firth.corpus.checks.copies import Copies
from firth.corpus.columns.advice import command_line
from firth.corpus.options import NO_TAG

# All were set by hand.
_NEARLY_ALL, _MANY_COPIES, _MANY_SCRAPS = 0.95, 0.2, 0.05
_FEWEST_DOCUMENTS, _FEWEST_FOR_SHARES = 5, 50
_MOST_PARTS = 32  # counts of tags that wait to be added up
# Brackets and quotes at a tag's ends, a key and its value, or a word for a missing value.
_SCRAP = re.compile(
    r"""^[\[{"]|["}]$|^'.*'$|^[^\[]*\]$|^\([^)]*$|^[^(]*\)$|["']\s*:|^[,;:|=']+$"""
    r"|^(?:nan|NaN|null|NULL|NA|#N/A|<NA>|\\N)$|^np\.\w+\("
)
_RARE_SEPARATORS = ("#", "/", "::", "+", "&", "~", "^", "@", "$", ":", "_", "\\")


class CorpusTotals:
    """Counts of the batches that it is given."""

    def __init__(self) -> None:
        self.documents = self.tagged = self.empty = 0
        self._counts = [pl.DataFrame(schema={"tags": pl.String, "count": pl.Int64})]

    def add(self, batch: pl.DataFrame) -> None:
        self.documents += batch.height
        self.tagged += int((batch["tags"].list.len() > 0).sum())
        counts = batch["tags"].explode().drop_nulls().value_counts()
        self._add_counts([counts.cast(self._counts[0].schema)])
        has_text = batch["title"].str.contains(r"\S") | batch["text"].str.contains(r"\S")
        self.empty += int((~has_text).sum())

    def add_totals(self, other: "CorpusTotals") -> None:
        self.documents += other.documents
        self.tagged += other.tagged
        self.empty += other.empty
        self._add_counts(other._counts)

    @cached_property
    def tags(self) -> Counter[str]:
        """Once all batches have been added."""
        return Counter(dict(self._summed().iter_rows()))

    def _add_counts(self, counts: list[pl.DataFrame]) -> None:
        self._counts += counts
        if len(self._counts) > _MOST_PARTS:
            self._counts = [self._summed()]

    def _summed(self) -> pl.DataFrame:
        return pl.concat(self._counts).group_by("tags", maintain_order=True).sum()

    def warnings(self, copies: Copies) -> Iterator[str]:
        if 2 * self.empty > self.documents:
            yield (
                f"{self.empty:,} of {self.documents:,} documents have no text. `firth corpus info` "
                "lists the fields, and --text-field chooses."
            )
        count = copies.exact + copies.near
        if self.documents >= _FEWEST_FOR_SHARES and count >= _MANY_COPIES * self.documents:
            yield (
                f"{count:,} of {self.documents:,} documents are copies or near copies of others. "
                "They stay together in every split, but each counts in training."
            )
        yield from self._warnings_of_tags()

    def _warnings_of_tags(self) -> Iterator[str]:
        tags, check = self.tags, "Check --tag-field and --tag-separator."
        common = sorted(tag for tag, count in tags.items() if count >= _NEARLY_ALL * self.tagged)
        common = [tag for tag in common if tag != NO_TAG]
        if common and len(tags) > 1 and self.tagged >= _FEWEST_DOCUMENTS:
            yield (
                f"nearly every tagged document has {_examples(common)}, so a tagger scores well "
                f"without learning anything. {check}"
            )
        scraps = sorted(filter(_SCRAP.search, tags))
        if scraps and sum(tags[tag] for tag in scraps) >= _MANY_SCRAPS * tags.total():
            yield (
                f"tags such as {_examples(scraps)} look like scraps of a file's syntax. {check} "
                "--tag-map can drop a tag."
            )
        once = sum(count == 1 for count in tags.values())
        if self.tagged >= _FEWEST_FOR_SHARES and once >= _NEARLY_ALL * tags.total():
            yield f"nearly every tag is on one document only, as an id would be. {check}"
        for sign in _RARE_SEPARATORS:
            own = [tag for tag in tags if sign in tag]
            lists = [tag for tag in own if all(part.strip() in tags for part in tag.split(sign))]
            if 2 * len(lists) > len(own) and 20 * len(lists) >= len(tags):
                flags = command_line(["--tag-separator", sign])
                yield f"{min(lists)[:60]!r} may be several tags. If it is, pass {flags}"
                break


def _examples(tags: list[str]) -> str:
    return " and ".join(repr(tag[:40]) for tag in tags[:3])
