"""Changes to documents' tags that are made on reading: decisions first, and then a tag map."""

import polars as pl

from firth.corpus.context import ReadContext
from firth.corpus.decisions import DecisionLog, Key
from firth.corpus.document import JOINER, SCHEMA, Batches, make_batch
from firth.corpus.options import ReadOptions
from firth.corpus.tag_map import TagMap


class Revisions:
    """For one pass over the inputs that share these options."""

    def __init__(self, options: ReadOptions) -> None:
        self._options = options
        standing = DecisionLog(options.decisions).standing() if options.decisions else {}
        self._decisions = {key: each for key, each in standing.items() if each.action == "tag"}
        self._met: set[Key] = set()
        self._map = TagMap(options.tag_map) if options.tag_map else None

    def applied(self, batch: pl.DataFrame, context: ReadContext) -> pl.DataFrame:
        """With decisions, the column `decided` marks the documents that have one."""
        if self._options.decisions:
            tags, decided = batch["tags"].to_list(), [False] * batch.height
            for row, (id, title, text) in enumerate(batch.select("id", "title", "text").rows()):
                for key in ((title, text), id if context.has_ids else None):
                    if key in self._decisions:
                        tags[row], decided[row] = list(self._decisions[key].tags), True
                        self._met.add(key)
            batch = batch.with_columns(
                tags=pl.Series(tags, dtype=SCHEMA["tags"]), decided=pl.Series(decided)
            )
        return self._mapped(batch)

    def unmet(self, context: ReadContext) -> Batches:
        """The decided documents that the inputs lack, such as those that a server was sent."""
        rest = [each for key, each in self._decisions.items() if key not in self._met]
        if rest and not self._options.where:
            rows = {
                "id": [each.id or f"decision:{at}" for at, each in enumerate(rest, 1)],
                "title": [each.title for each in rest],
                "text": [each.text for each in rest],
                "tags": [JOINER.join(each.tags) for each in rest],
                "fields": [JOINER.join(each.fields) for each in rest],
            }
            batch = make_batch(context, pl.DataFrame(rows).with_row_index("place", 1))
            yield self._mapped(batch.with_columns(decided=True))

    def warn_of_unused(self, context: ReadContext) -> None:
        if self._map and (unused := list(self._map.unused)):
            context.warn(
                f"no document has {len(unused):,} of the tags in {self._options.tag_map}, "
                f"such as {unused[0]!r}."
            )

    def _mapped(self, batch: pl.DataFrame) -> pl.DataFrame:
        return batch.with_columns(self._map.applied(batch["tags"])) if self._map else batch
