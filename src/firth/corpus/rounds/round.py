"""One run of `apply`: which columns it writes, and which of their cells it must leave alone."""

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache
from itertools import chain, count, starmap

import polars as pl

from firth.corpus.columns.filled.stamps import (
    CHECKED,
    STAMP,
    Added,
    added_among,
    cell_text,
    column_name,
    other_columns,
    stamp_of,
    stamp_text,
    words,
)
from firth.corpus.columns.keys import Key, folded, keys_of, name_of
from firth.corpus.context import ReadContext
from firth.corpus.corpus import Corpus, keep_cells, latest_pass, no_documents
from firth.corpus.document import SCHEMA
from firth.corpus.options import ADDED
from firth.corpus.rounds.edits import Edits, edits_of
from firth.corpus.rounds.filling import Filling
from firth.corpus.writing import library
from firth.corpus.writing.cells import with_joined_lists
from firth.runtime.parallel import Executor

_EDITS = {"edited": pl.Boolean(), "filled": pl.String(), "corrected": SCHEMA["tags"]}


class Round:
    def __init__(
        self, executor: Executor, corpus: Corpus, types: pl.Schema, names: Mapping[str, str],
        column: str, *, fill: bool, one_each: bool,
    ) -> None:  # fmt: skip
        """`types` has the added columns but the stamp, and `names` the name of every tag.

        `column` is the tag column that it answers for, if the added names must say so.
        """
        self._names, self._column = names, column
        keep_cells(corpus)
        if next(corpus.batches(keep_blank=True), None) is None and fill:
            raise no_documents(corpus)
        if fill and (context := latest_pass(corpus)[0]).detected.format in library.COPIERS:
            context.warn("--fill changes nothing. In its own format, it always gets the tags.")
            fill = False
        self.filling = Filling(executor, corpus, column, names, one_each) if fill else None
        context = latest_pass(corpus)[0]
        read = self.filling.keys if self.filling else context.fields.get("tags")
        self._tag_keys = read or [column] * bool(column)
        self._prefix, earlier = self._chosen_columns(corpus, context)
        # Names that an earlier tagger left would no longer be those of the tags.
        labels = {"suggested_labels": SCHEMA["tags"]} if "suggested_labels" in earlier else {}
        self._types = {**types, **labels, STAMP: pl.String()}

    @property
    def columns(self) -> pl.Schema:
        own = self.filling.columns if self.filling else {}
        return pl.Schema(own | {self._prefix + name: each for name, each in self._types.items()})

    def marked(self, batch: pl.DataFrame, context: ReadContext) -> pl.DataFrame:
        """The batch that has just been read, with a column for each field of `Edits`."""
        keys, read = keys_of(context.layout.names), context.fields.get("tags", self._tag_keys)
        if STAMP not in (added := added_among(keys).get(self._prefix, {})):
            # In JSON Lines, or of several files, a column may come after the names were chosen.
            if taken := _taken(self._prefix, keys):
                raise context.error(None, f"it already has a column {taken!r}. Rename it.")
            return batch.with_columns(
                edited=False, filled=pl.lit(""), corrected=None, no_score=None
            )
        is_for_others = cache(lambda column: bool(other_columns(column, read, keys)))
        edits = [
            Edits(edited=True)
            if (stamp := stamp_of(record, added)) and is_for_others(stamp.column)
            else edits_of(record, added, stamp, tags, self._names)
            for record, tags in zip(batch["cells"], batch["cell_tags"], strict=True)
        ]
        # A null would leave the earlier score, where NaN clears it.
        return batch.hstack(pl.DataFrame(edits, _EDITS, orient="row")).with_columns(
            no_score=float("nan")
        )

    def written(self, batch: pl.DataFrame, counts: Counter[str]) -> pl.DataFrame:
        """A `marked` batch that has been decided, with `columns` as the writers take them."""
        if "suggested_labels" in self._types and "suggested_labels" not in batch:
            batch = batch.with_columns(suggested_labels="suggested_tags")
        batch, own = self.filling.filled(batch, counts) if self.filling else (batch, [])
        texts = with_joined_lists(batch.select(name for name in CHECKED if name in batch))
        is_shown = pl.any_horizontal(batch["filled"] == texts[n] for n in ADDED[:2] if n in texts)
        is_filled = is_shown & (pl.col("filled") != "") & (pl.col("decision") == "accept")
        batch = batch.with_columns(
            decision=pl.when(is_filled).then(pl.lit("filled")).otherwise("decision"),
            score=pl.coalesce("score", "no_score"),
        )
        cells = batch.select("decision", pl.lit(column_name(self._tag_keys)), "filled", *texts)
        batch = batch.with_columns(pl.Series(STAMP, list(starmap(stamp_text, cells.iter_rows()))))
        added = batch.select(
            pl.when(~pl.col("edited")).then(name).alias(self._prefix + name) for name in self._types
        )
        return batch.drop(*self._types).with_columns(*added, *own)

    def _chosen_columns(self, corpus: Corpus, context: ReadContext) -> tuple[str, Added]:
        """Those of an earlier run for the same thing, or else names that are free."""
        column = self._column
        keys, usual = keys_of(context.layout.names), f"{column}_" * bool(column)
        for prefix, added in added_among(keys).items():
            if STAMP in added and self._are_own(corpus, added, keys, is_usual=prefix == usual):
                return prefix, added
        stem = column or (name_of(self._tag_keys[0]) if len(self._tag_keys) == 1 else "new")
        prefixes = chain([usual, f"{stem}_"], (f"{stem}_{n}_" for n in count(2)))
        prefix = next(each for each in prefixes if not _taken(each, keys))
        if prefix != usual:
            context.warn(
                f"its column {_taken(usual, keys)!r} is left as it is, so the names of the added "
                f"columns start with {prefix!r}."
            )
        return prefix, {}

    def _are_own(self, corpus: Corpus, added: Added, keys: list[Key], *, is_usual: bool) -> bool:
        """The first stamps name no other column, and most of their suggestions are known tags."""
        for batch in corpus.batches(keep_blank=True):
            if rows := [(s, row) for row in batch["cells"] if (s := stamp_of(row, added))]:
                break
        else:
            return is_usual
        name, own = rows[0][0].column, column_name(self._tag_keys)
        # Columns for `area` and for `priority` may stand in a file that has neither.
        is_renamed = not self._column and (not name or not own or own in map(name_of, keys))
        is_other = folded(name) != folded(own) and not is_renamed
        if is_other or other_columns(name, self._tag_keys, keys):
            return False
        known = {word for tag in self._names for word in words(tag)}
        suggested = (cell_text(r, added, "suggested_tags") for s, r in rows if s.decision != "kept")
        are_known = [known.issuperset(words(tags)) for tags in suggested if tags]
        return 2 * sum(are_known) >= len(are_known)


def _taken(prefix: str, keys: Iterable[Key]) -> str:
    """The first of the columns that has one of the added names."""
    wanted = {folded(prefix + name) for name in ADDED}
    return next((name_of(key) for key in keys if folded(key) in wanted), "")
