"""`apply --fill`: which cells of the user's own column get which tags."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import polars as pl

from firth.corpus.columns.cells import is_blank
from firth.corpus.columns.fields import listed
from firth.corpus.columns.keys import Key, Nested, Record, flag_value, key_named, stem_of
from firth.corpus.context import ReadContext
from firth.corpus.corpus import Corpus, all_rows
from firth.corpus.document import JOINER, SCHEMA
from firth.corpus.rounds.convention import Convention, first_examples
from firth.errors import warn
from firth.runtime.parallel import Executor
from firth.runtime.printable import counted

_SHEETS, _USUAL = ("csv", "tsv", "xlsx"), "tags"


class Filling:
    def __init__(
        self,
        executor: Executor,
        corpus: Corpus,
        column: str,
        names: Mapping[str, str],
        one_each: bool,
    ) -> None:
        """`column` is added if the file has no tag column, or else one that is named tags."""
        context, batches = all_rows(corpus)
        examples = first_examples(executor, context, batches)
        is_free = key_named(_USUAL, context.keys) is None
        self.keys = context.fields.get("tags") or ([column] if column else [_USUAL] * is_free)
        _check_form(context, self.keys)
        self._convention = Convention(context, self.keys, examples, names, one_each)
        self._are_marks = "marks" in context.fields

    @property
    def columns(self) -> dict[str, pl.DataType]:
        # Writers take a name in any letter case, and a batch has its own `place` and `record`.
        names = (n.upper() if n in ("place", "record") else n for n in map(flag_value, self.keys))
        return dict.fromkeys(names, self._convention.dtype)

    def filled(
        self, batch: pl.DataFrame, counts: Counter[str]
    ) -> tuple[pl.DataFrame, list[pl.Series]]:
        """A decided batch with its new `filled` and `why`, and the tag columns.

        `counts` gets the rows that are `filled`, and those that `warn` is about.
        """
        rows, marks, whys = list[Any](), [], batch["why"].to_list()
        names = "cells", "cell_tags", "decision", "tags", "suggested_tags", "corrected", "filled"
        columns = (batch[name].to_list() for name in names)
        # A decision or a tag map has changed these since the file was written.
        before = batch.get_column("own_tags", default=batch["tags"])
        are_revised = batch["tags"].list.sort() != before.list.sort()
        for record, own, decision, decided, suggested, corrected, filled, is_revised in zip(
            *columns, are_revised, strict=True
        ):
            cells: Any = None
            # A row that is kept or edited, and yet has no tags of its own, may have a person's.
            if (filled or (is_revised and decided) or self._is_empty(record, own)) and (
                decision != "edited" or decided or corrected
            ):
                tags = decided or corrected or suggested * (decision == "accept")
                tags = self._convention.spelled(tags)
                cells = self._convention.cells(tags) if tags else None
                counts["unfit"] += bool(tags and not cells)
                if cells and own and not filled:
                    whys[len(rows)] = f"(was {own.replace(JOINER, '; ')})"
                if filled and not cells:
                    cells = self._convention.cells([])
                    counts["emptied"] += 1
                filled = "; ".join(tags) if cells and decision == "accept" else ""
                counts["filled"] += bool(filled)
            rows.append(cells or [None] * len(self.keys))
            marks.append(filled)
        dtype = SCHEMA["tags"] if isinstance(self._convention.dtype, pl.List) else pl.String()
        own = [pl.Series(n, [row[at] for row in rows], dtype) for at, n in enumerate(self.columns)]
        return batch.with_columns(
            filled=pl.Series(marks), why=pl.Series(whys, dtype=pl.String)
        ), own

    def warn(self, counts: Counter[str]) -> None:
        if counts["emptied"]:
            rows = counted(counts["emptied"], "row")
            warn(f"firth took back the tags that it had filled into {rows}, as it now doubts them.")
        if counts["unfit"]:
            rows = counted(counts["unfit"], "row")
            warn(f"{listed(self.keys)} can't hold the tags of {rows}, and is left as it was there.")

    def _is_empty(self, record: Record, tags: str) -> bool:
        """A person may have written the 0 in every column of marks."""
        return not tags and not (
            self._are_marks and not all(is_blank(record.get(key)) for key in self.keys)
        )


def _check_form(context: ReadContext, keys: list[Key]) -> None:
    fields, marks = context.fields, context.fields.get("marks")
    if context.detected.format not in (*_SHEETS, "json", "jsonl", "parquet", "python"):
        cause = "it is no table. Leave it out"
    elif not keys:
        cause = f"its column {_USUAL!r} is not read as the tags. Name one with --tag-field"
    elif context.detected.format in _SHEETS and not context.layout.header_end:
        cause = "firth could not mark the tags as its own without a header. Add one"
    elif (
        "verdict" in fields
        or any(isinstance(key, Nested) for key in keys)
        or (context.detected.tag_form and not marks and keys[0] not in context.class_names)
    ):
        cause = f"{listed(keys)} is no plain column of tags or marks. Leave it out"
    elif keys != marks and len(set(map(stem_of, keys))) > 1:
        cause = f"a tag could go into any of {listed(keys)}. Name one with --tag-field"
    else:
        return
    raise context.error(None, f"--fill can't be used, since {cause}.")
