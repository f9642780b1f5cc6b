"""Changes to documents' tags that are made on reading: decisions first, and then a tag map."""

import re

import polars as pl

from firth.corpus.context import ReadContext
from firth.corpus.decisions import Decision, DecisionLog
from firth.corpus.document import JOINER, SCHEMA, Batches, make_batch
from firth.corpus.options import ReadOptions
from firth.corpus.tag_map import TagMap

_SAME_DOCUMENT = 0.7  # the share of the shorter text's words that the other must have; by hand


class Revisions:
    """For one pass over the inputs that share these options."""

    def __init__(self, options: ReadOptions) -> None:
        self._options = options
        standing = DecisionLog(options.decisions).standing() if options.decisions else {}
        self._decisions = [each for each in standing.values() if each.action == "tag"]
        # The places in `_decisions`, under an id, or else under a title and a text.
        self._places: dict[object, list[int]] = {}
        for place, each in enumerate(self._decisions):
            self._places.setdefault(each.id or (each.title, each.text), []).append(place)
        self._met: set[int] = set()
        self._other_texts: set[int] = set()
        self._documents = 0
        self._map = TagMap(options.tag_map) if options.tag_map else None

    def applied(self, batch: pl.DataFrame, context: ReadContext) -> pl.DataFrame:
        """With decisions, the column `decided` marks the documents that have one."""
        self._documents += batch.height
        if self._options.decisions:
            tags, decided = batch["tags"].to_list(), [False] * batch.height
            fields = pl.col("fields") if "fields" in batch else pl.lit("")
            for row, own in enumerate(batch.select("id", "title", "text", fields).rows()):
                if places := self._places_of(context.has_ids, *own):
                    tags[row], decided[row] = list(self._decisions[max(places)].tags), True
                    self._met.update(places)
            batch = batch.with_columns(
                tags=pl.Series(tags, dtype=SCHEMA["tags"]), decided=pl.Series(decided)
            )
        return self._mapped(batch)

    def _places_of(self, has_id: bool, id: str, title: str, text: str, fields: str) -> list[int]:
        places = [
            place
            for place in self._places.get((title, text), ())
            if (own := JOINER.join(self._decisions[place].fields)) == fields or not (own and fields)
        ]
        for place in self._places.get(id, ()) if has_id else ():
            if _is_about(self._decisions[place], f"{title} {text}"):
                places.append(place)
            else:
                self._other_texts.add(place)
        return places

    def unmet(self, context: ReadContext) -> Batches:
        """The decided documents that the inputs lack, such as those that a server was sent."""
        rest = [
            (place, each)
            for place, each in enumerate(self._decisions)
            if place not in self._met and not self._is_replaced(place)
        ]
        if rest and not self._options.where:
            if self._documents:
                context.warn(
                    f"it lacks {len(rest):,} of the decided documents, which are read too."
                )
            rows = {
                "id": [self._id_of(place) for place, _ in rest],
                "title": [each.title for _, each in rest],
                "text": [each.text for _, each in rest],
                "tags": [JOINER.join(each.tags) for _, each in rest],
                "fields": [JOINER.join(each.fields) for _, each in rest],
            }
            batch = make_batch(context, pl.DataFrame(rows).with_row_index("place", 1))
            yield self._mapped(batch.with_columns(decided=True))

    def _id_of(self, place: int) -> str:
        """One that no other document has."""
        id = self._decisions[place].id
        is_own = id and place not in self._other_texts and self._places[id][-1] == place
        return str(id) if is_own else f"decision:{place + 1}"

    def _is_replaced(self, place: int) -> bool:
        each = self._decisions[place]
        later = (self._decisions[at] for at in self._places.get(each.id, ()) if at > place)
        return any(_is_about(other, f"{each.title} {each.text}") for other in later)

    def warn_of_unused(self, context: ReadContext) -> None:
        if others := self._other_texts - self._met:
            context.warn(
                f"{len(others):,} of the decisions have the id of one of its documents, such as "
                f"{self._decisions[min(others)].id!r}, but another text. They change no tags."
            )
        if self._map and (unused := list(self._map.unused)):
            context.warn(
                f"no document has {len(unused):,} of the tags in {self._options.tag_map}, "
                f"such as {unused[0]!r}."
            )

    def _mapped(self, batch: pl.DataFrame) -> pl.DataFrame:
        return batch.with_columns(self._map.applied(batch["tags"])) if self._map else batch


def _is_about(decision: Decision, text: str) -> bool:
    """Whether a text with the decision's id is its document, perhaps edited, and not another."""
    texts = f"{decision.title} {decision.text}", text
    own, other = (set(re.findall(r"\w+", each.casefold())) for each in texts)
    return len(own & other) >= _SAME_DOCUMENT * min(len(own), len(other))
