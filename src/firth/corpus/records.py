"""Records with named fields, from any format, turned into batches of documents."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import date, time
from itertools import chain
from numbers import Number
from typing import Any

import polars as pl

from firth.corpus import tag_strings
from firth.corpus.document import BadRow, join_tags, make_batch
from firth.corpus.fields import USUAL, folded, match_fields, require_fields
from firth.corpus.limits import MAX_DOCUMENT_BYTES, TOO_LONG
from firth.corpus.source import Source

Record = Mapping[Any, Any]
# Each record's line or row, and the records.
Block = tuple[Sequence[int], Sequence[Record]]
BlockReader = Callable[[Source], Iterator[Block]]

_FIELD_SAMPLE = 100
_TAG_SAMPLE = 5000


def read_records(source: Source, blocks: BlockReader) -> Iterator[pl.DataFrame]:
    converter = _Converter(source, blocks)
    held: list[Block] = []
    for block in blocks(source):
        held.append(block)
        if converter.fields or sum(len(records) for _, records in held) >= _FIELD_SAMPLE:
            yield from converter.convert(held)
    yield from converter.convert(held)
    if converter.names:
        require_fields(source, converter.fields, converter.names)


class _Converter:
    def __init__(self, source: Source, blocks: BlockReader) -> None:
        self.source, self.blocks = source, blocks
        self.names: dict[Any, None] = {}
        self.fields: dict[str, Any] = {}
        self.separator = source.options.tag_separator
        self.count = 0

    def convert(self, held: list[Block]) -> Iterator[pl.DataFrame]:
        """Turn the blocks in `held` into one batch, and empty it."""
        places = [place for block in held for place in block[0]]
        records = [record for block in held for record in block[1]]
        held.clear()
        if not records:
            return
        self._learn_fields(records)
        bad: dict[int, str] = {}
        values = {role: self._column(records, role) for role in self.fields}
        self._check_presence(records, values, bad)
        self._note_other_tags(records, places)
        columns = {
            role: self._tags(column, places, bad) if role == "tags" else _texts(role, column, bad)
            for role, column in values.items()
        }
        for row in sorted(bad):
            self.source.bad_row(places[row], bad[row])
        numbers = pl.int_range(self.count + 1, self.count + 1 + len(records), eager=True)
        self.count += len(records)
        text = columns.pop("text", None)
        batch = make_batch(numbers, text, prefix=self.source.id_prefix, **columns)
        yield batch.filter(~pl.int_range(pl.len()).is_in(list(bad))) if bad else batch

    def _learn_fields(self, records: Sequence[Record]) -> None:
        """The first records settle the fields; one that they all lack is taken when it comes."""
        options = self.source.options
        if not self.names:
            self.names = dict.fromkeys(chain.from_iterable(records[:_FIELD_SAMPLE]))
            self.fields = match_fields(self.names, options)
            if "text" not in self.fields and (options.text_field or "title" not in self.fields):
                require_fields(self.source, self.fields, self.names)
        for name in dict.fromkeys(chain.from_iterable(records)):
            if name not in self.names:
                self.names[name] = None
                self.fields = match_fields([name], options) | self.fields
        found = {role: str(self.fields[role]).strip() for role in USUAL if role in self.fields}
        self.source.findings.fields = found

    def _spellings(self, role: str) -> list[Any]:
        wanted = self.fields[role]
        return [wanted, *(n for n in self.names if n != wanted and folded(n) == folded(wanted))]

    def _column(self, records: Sequence[Record], role: str) -> list[Any]:
        name, *others = self._spellings(role)
        if not others:
            return [record.get(name) for record in records]
        return [next((r[n] for n in (name, *others) if n in r), None) for r in records]

    def _check_presence(
        self, records: Sequence[Record], values: dict[str, list[Any]], bad: dict[int, str]
    ) -> None:
        """A record may lack its text if it has a title, unless the text has another name there."""
        role = "text" if "text" in values else "title"
        names = [n for r in ("text", "title") if r in values for n in self._spellings(r)]
        for row in [row for row, value in enumerate(values[role]) if value is None]:
            record = records[row]
            other = match_fields(record, self.source.options).get("text")
            own = any(name in record for name in self._spellings(role))
            if not own and (other is not None or not any(name in record for name in names)):
                bad[row] = f"it has no field {str(self.fields[role])!r}"

    def _note_other_tags(self, records: Sequence[Record], places: list[int]) -> None:
        """Files that were joined may call the tags by two names, of which one is read."""
        if "tags" not in self.fields or self.source.options.tag_field:
            return
        own = self._spellings("tags")
        for name in [n for n in self.names if folded(n) in USUAL["tags"] and n not in own]:
            for place, record in zip(places, records, strict=True):
                if name in record and not any(spelling in record for spelling in own):
                    self.source.announce(
                        f"tags are read from {own[0]!r}, so {self.source.unit} {place}, which has "
                        f"only {name!r}, gets none. Rename the field, or pass --tag-field.",
                        kind="other tags",
                    )
                    return

    def _tags(self, cells: list[Any], places: list[int], bad: dict[int, str]) -> list[str]:
        joined = []
        if folded(self.fields["tags"]) == "categories":
            cells = [tag_strings.split_categories(c) if type(c) is list else c for c in cells]
        for row, cell in enumerate(cells):
            try:
                if type(cell) is list:
                    try:
                        tags = join_tags(cell)
                    except TypeError:
                        tags = join_tags(_as_text("tags", tag) for tag in cell)
                else:
                    tags = join_tags(self._split(cell, places[row]))
                joined.append(tags if tags.isascii() else _as_text("tags", tags))
            except BadRow as problem:
                bad.setdefault(row, str(problem))
                joined.append("")
        return joined

    def _split(self, cell: Any, place: int) -> list[str]:
        if isinstance(cell, set | frozenset):
            return sorted(_as_text("tags", tag) for tag in cell)
        if isinstance(cell, list | tuple | pl.Series) or getattr(cell, "ndim", 0) == 1:
            return [_as_text("tags", tag) for tag in cell]
        text = _as_text("tags", cell).strip()
        if text == tag_strings.EMPTY:
            return []
        if self.separator is None:
            if not tag_strings.may_hold_several(text):
                return [text]
            sample = self._tag_sample()
            self.separator = tag_strings.choose_separator(self.source, self.fields["tags"], sample)
        self.source.findings.tag_separator = tag_strings.describe(self.separator)
        if not self.source.options.tag_separator and (
            sign := tag_strings.rival_sign(text, self.separator)
        ):
            self.source.announce(
                f"the tag separator is taken to be {self.source.findings.tag_separator}, so the "
                f"{sign!r} in {text[:60]!r} ({self.source.unit} {place}) stays in a tag. "
                "If that is wrong, pass --tag-separator.",
                kind="rival separator",
            )
        return tag_strings.split_tags(text, self.separator)

    def _tag_sample(self) -> list[str]:
        """Read ahead, so that the rows of one batch don't decide for the file."""
        cells: list[str] = []
        singles: set[str] = set()
        for _, records in self.blocks(self.source.preview()):
            for cell in self._column(records, "tags"):
                if isinstance(cell, str) and tag_strings.may_hold_several(cell):
                    cells.append(cell.strip())
                    if len(cells) == _TAG_SAMPLE:
                        return [*cells, *singles]
                elif isinstance(cell, str) and len(singles) < _TAG_SAMPLE and cell.strip():
                    singles.add(cell.strip())
        return [*cells, *singles]


def _texts(role: str, values: list[Any], bad: dict[int, str]) -> pl.Series:
    if set(map(type, values)) <= {str, type(None)}:
        try:
            column = pl.Series(values, dtype=pl.String)
        except (TypeError, UnicodeError):
            pass
        else:
            if column.estimated_size() <= MAX_DOCUMENT_BYTES:
                return column.str.strip_chars() if role in ("id", "group") else column
    texts = []
    for row, value in enumerate(values):
        try:
            texts.append(_as_text(role, value))
        except BadRow as problem:
            bad.setdefault(row, str(problem))
            texts.append("")
    column = pl.Series(texts, dtype=pl.String)
    return column.str.strip_chars() if role in ("id", "group") else column


def _as_text(role: str, value: Any) -> str:
    if isinstance(value, str):
        # Half of a surrogate pair, as in a tweet that was cut short, stands for no character.
        text = value if value.isascii() else _whole_characters(value)
        if len(text) > MAX_DOCUMENT_BYTES:
            raise BadRow(TOO_LONG)
        return str(text)
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return ""
    if isinstance(value, float):
        if abs(value) > 2**53:
            raise BadRow(f"its {role} is a number too large to keep exactly, unless it is quoted")
        return "" if math.isnan(value) else str(int(value) if value.is_integer() else value)
    if isinstance(value, Number | date | time) or type(value).__name__ in ("UUID", "bool"):
        return str(value)
    if role == "text" and isinstance(value, list | tuple) and set(map(type, value)) <= {str}:
        return _as_text(role, " ".join(value))
    wanted = "strings or a list of them" if role == "tags" else "a string"
    raise BadRow(f"its {role} must be {wanted}, not {type(value).__name__}")


def _whole_characters(text: str) -> str:
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
