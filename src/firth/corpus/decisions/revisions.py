"""Changes to documents' tags that are made on reading: decisions first, and then a tag map."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import polars as pl

from firth.corpus.columns.fields import listed
from firth.corpus.columns.keys import folded
from firth.corpus.context import ReadContext
from firth.corpus.decisions.log import Decision, DecisionLog, drawn_among, standing_among
from firth.corpus.decisions.matching import Matches, match, rows_of
from firth.corpus.decisions.tag_map import TagMap
from firth.corpus.document import JOINER, SCHEMA, Batches, make_batch
from firth.corpus.options import ReadOptions
from firth.errors import FirthError
from firth.runtime.printable import counted

Unrevised = Iterable[tuple[pl.DataFrame, ReadContext, Path | None]]
"""Batches as their inputs have them, each with its file if it has one."""


class Revisions:
    """For the inputs that share these options. The decisions are read once, for every pass.

    With decisions, a batch gets four more columns: `decided`, the number of the row's decision or
    0; `decided_as`, its origin or nothing; `own_tags`, as in its file; and `disputed`, the tags of
    a decision that was made before the row changed, or null. A disputed row keeps its own tags.
    """

    def __init__(self, options: ReadOptions, batches: Unrevised, columns: Sequence[str]) -> None:
        """`columns` are the tag columns that are read, as far as they are known."""
        self._options = options
        self._map = TagMap(options.tag_map) if options.tag_map else None
        self._log = _about(columns, DecisionLog(options.decisions)) if options.decisions else {}
        self.drawn = drawn_among(self._log)
        if options.without_sample:
            sample = {each.key for _, each in self.drawn}
            self._log = {n: each for n, each in self._log.items() if each.key not in sample}
        self._standing = standing_among(self._log)
        self._matches, self._has_rows = Matches({}, [], set()), False
        if decisions := [each for each in self._standing.values() if each.action == "tag"]:
            rows = (
                (row, changed)
                for batch, context, file in batches
                for changed in [file.stat().st_mtime if file and file.is_file() else math.inf]
                for row in rows_of(batch, context.has_ids)
            )
            self._matches = match(decisions, rows)

    def applied(self, batch: pl.DataFrame, context: ReadContext) -> pl.DataFrame:
        self._has_rows = True
        if not self._options.decisions:
            return self._mapped(batch)
        tags, numbers = batch["tags"].to_list(), [0] * batch.height
        disputed: list[list[str] | None] = [None] * batch.height
        for at, row in enumerate(rows_of(batch, context.has_ids)):
            if (found := self._matches.rows.get(row)) and found.is_disputed:
                disputed[at] = list(found.decision.answer)
            elif found:
                tags[at], numbers[at] = list(found.decision.answer), found.decision.number
        return self._revised(batch, tags, numbers, disputed)

    def unmet(self, context: ReadContext) -> Batches:
        """The decided documents that the inputs lack, such as those that a server was sent."""
        if (rest := self._matches.unmet) and not self._options.where:
            if self._has_rows:
                context.warn(
                    f"it lacks {len(rest):,} of the decided documents, which are read too."
                )
            yield self._batch_of(rest, context)

    def retracted(self, context: ReadContext) -> Batches:
        """The documents with the tags of the decisions that were undone or changed."""
        now = {key: set(each.tags) for key, each in self._standing.items() if each.action == "tag"}
        if gone := [
            each
            for each in self._log.values()
            if each.action == "tag" and set(each.tags) != now.get(each.key)
        ]:
            yield self._batch_of(gone, context)

    def warn(self, context: ReadContext) -> None:
        """Of decisions and renamings that changed nothing."""
        rows, unmet, taken_ids = self._matches
        if others := [each.id for each in unmet if each.id in taken_ids]:
            context.warn(
                f"{len(others):,} of the decisions have the id of one of its documents, such as "
                f"{others[0]!r}, but another text. They change no tags."
            )
        if disputed := [(found.decision, row) for row, found in rows.items() if found.is_disputed]:
            decision, row = min(disputed, key=lambda pair: (pair[0].number, pair[1].tags))
            context.warn(
                f"{counted(len(disputed), 'row')} changed after a decision, such as "
                f"{row.id or (row.title or row.text)[:40]!r}, which was decided as "
                f"{'; '.join(decision.answer)!r}. Such a row keeps its tags, and goes to review."
            )
        # A tagger's suggestions are renamed too.
        known = {tag.casefold() for tag in context.known_tags} if self._map else set()
        if self._map and (unused := [t for t in self._map.unused if t.casefold() not in known]):
            context.warn(
                f"no document has {len(unused):,} of the tags in {self._options.tag_map}, "
                f"such as {unused[0]!r}."
            )

    def _batch_of(self, decisions: Sequence[Decision], context: ReadContext) -> pl.DataFrame:
        """A document keeps its id only if no other has that."""
        uses = Counter([*self._matches.taken_ids, *(each.id for each in decisions)])
        rows = {
            "id": [d.id if d.id and uses[d.id] == 1 else f"decision:{d.number}" for d in decisions],
            "title": [each.title for each in decisions],
            "text": [each.text for each in decisions],
            "tags": [JOINER.join(each.answer) for each in decisions],
            "fields": [JOINER.join(each.fields) for each in decisions],
        }
        batch = make_batch(context, pl.DataFrame(rows).with_row_index("place", 1))
        untagged = batch.with_columns(pl.col("tags").list.head(0))
        numbers = [each.number for each in decisions]
        return self._revised(untagged, batch["tags"].to_list(), numbers, [None] * batch.height)

    def _revised(
        self, batch: pl.DataFrame, tags: list[list[str]], numbers: list[int],
        disputed: list[list[str] | None],
    ) -> pl.DataFrame:  # fmt: skip
        revised = batch.with_columns(
            tags=pl.Series(tags, dtype=SCHEMA["tags"]),
            decided=pl.Series(numbers, dtype=pl.Int64),
            decided_as=pl.Series(
                [self._log[n].origin if n else "" for n in numbers], dtype=pl.String
            ),
            own_tags="tags",
            disputed=pl.Series(disputed, dtype=SCHEMA["tags"]),
        )
        return self._mapped(revised)

    def _mapped(self, batch: pl.DataFrame) -> pl.DataFrame:
        return batch.with_columns(self._map.applied(batch["tags"])) if self._map else batch


def _about(columns: Sequence[str], log: DecisionLog) -> dict[int, Decision]:
    """Without the decisions on other tag columns."""
    decisions, wanted = log.all(), set(map(folded, columns))
    named = {each.tag_column for each in decisions.values()} - {""}
    others = {name for name in named if folded(name) not in wanted}
    if not wanted and len(set(map(folded, named))) > 1:
        raise FirthError(
            f"{log.path} has decisions on the columns {listed(sorted(named))}. Name one with "
            "--tag-field."
        )
    return {n: each for n, each in decisions.items() if not (wanted and each.tag_column in others)}
