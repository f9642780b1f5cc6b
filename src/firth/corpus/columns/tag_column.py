"""The one place where a field's cells, in whatever form, become lists of tags."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import islice
from numbers import Real
from typing import Any

import polars as pl

from firth.corpus.columns import tag_strings
from firth.corpus.columns.cells import (
    Faults,
    as_text,
    converted,
    is_blank,
    is_list,
    mostly,
    texts_of,
    whole_characters,
)
from firth.corpus.columns.keys import Key, folded, name_of, parsed
from firth.corpus.columns.marks import LEAST, are_marks, mark_of, marks_in_a_row
from firth.corpus.columns.tag_objects import tags_in
from firth.corpus.context import BadRow, ReadContext
from firth.corpus.document import join_tags
from firth.corpus.options import MISSING, NO_TAG

# How many cells settle the form, and how many the separator. Chosen by hand.
_FORM_SAMPLE, _SEPARATOR_SAMPLE = 1000, 5000
_MOST_LEVELS = 5  # up to this many numbers from 0 to 1 may be the steps of a scale
_MINUS_ONE = (-1, "-1.0")
_WHOLE_NUMBER = re.compile(r"\+?(-?\d+)(?:\.0*)?")

Split = Callable[[Any, int], Iterable[str]]
"""Takes a cell and its place in the file."""


@dataclass
class _Form:
    """What has been settled so far. The context keeps it, for a reading that starts further on."""

    separator: str | None
    split: str | None = None
    """The name of the method that splits a cell."""
    positions: int = 0
    has_plus: bool | None = None
    minus_one_is_missing: bool | None = None


class TagColumn:
    """A field's first cells that are not empty settle its form, which holds for the whole input."""

    def __init__(
        self, context: ReadContext, key: Key, look_ahead: Callable[[], Iterable[Any]]
    ) -> None:
        """`look_ahead` reads all of the field's cells, from the input's start."""
        self._context, self._key, self._name = context, key, name_of(key)
        self._look_ahead = look_ahead
        self._form: _Form = context.tag_forms.setdefault(key, _Form(context.options.tag_separator))
        given = context.options.missing
        self._missing = {value for value in given or MISSING if value.lower() != "none"}
        # A tagger that has learned one was told that it is a tag.
        self._missing -= {
            value for value in self._missing if value in context.known_tags and not given
        }

    def joined(self, cells: list[Any], places: list[int], bad: Faults) -> pl.Series:
        """Each cell's tags, packed for `make_batch`."""

        def join(row: int, cell: Any) -> str:
            if takes_lists and type(cell) is list:
                try:
                    tags = join_tags(cell)
                    return tags if tags.isascii() else whole_characters(tags)
                except TypeError:
                    pass  # Some of its items are not strings.
            return join_tags(split(cell, places[row])) if split else ""

        if self._key not in self._context.fields.get("marks", ()):
            cells = [c if type(c) is list else self._unless_missing(c) for c in cells]
        split = getattr(self, self._form.split) if self._form.split else self._settled(cells)
        self._form.split = split.__name__ if split else None
        takes_lists = split == self._names
        if folded(self._key) == "categories":
            cells = [tag_strings.split_categories(c) if type(c) is list else c for c in cells]
        return converted(cells, join, bad)

    def _unless_missing(self, cell: Any) -> Any:
        if not isinstance(cell, str | Real):
            return cell
        text = "-1" if cell in _MINUS_ONE else str(cell).strip()
        form = self._form
        if text not in self._missing:
            if text == "-1" and form.minus_one_is_missing is None:
                form.minus_one_is_missing = self._minus_one_is_missing()
            if not (text == "-1" and form.minus_one_is_missing):
                return cell
        if text == "-" and form.has_plus is None:
            form.has_plus = self._has_plus()
        if text == "-" and form.has_plus:
            return cell
        if not is_blank(cell) and not self._context.options.missing:
            self._context.warn(
                f"{text!r} in {self._name!r} is taken to mean that a row has no tags yet. If it "
                "is a tag, pass --missing none.",
                kind=f"missing {self._name}",
            )
        return None

    def _has_plus(self) -> bool:
        """Then a dash is a minus."""
        texts = (text for cell in self._look_ahead() for text in texts_of(cell))
        return not self._context.options.missing and "+" in islice(texts, _SEPARATOR_SAMPLE)

    def _minus_one_is_missing(self) -> bool:
        """Screening tools write it for "not yet read", beside 0 and 1. It is a sentiment too."""
        context, values = self._context, set(islice(self._context.known_tags, 4))
        is_scale = re.search("sentiment|polarity|stance", folded(self._key))
        if (
            context.options.missing
            or is_scale
            or "-1" in values
            or self._key in context.class_names
        ):
            return False
        for text in (text for cell in self._look_ahead() for text in texts_of(cell)):
            values.add(text.removesuffix(".0"))
            if not values <= {"-1", "0", "1", *self._missing}:
                return False
        return "0" in values or "1" not in values

    def _settled(self, cells: list[Any]) -> Split | None:
        context, detected = self._context, self._context.detected
        if self._key in context.fields.get("marks", ()):
            detected.tag_form = "a column of marks for each tag"
            return self._marked
        if self._key in context.class_names:
            detected.tag_form = "numbers, named by the file"
            return self._classes
        sample = list(islice((cell for cell in cells if not _is_empty(cell)), _FORM_SAMPLE))
        if not sample:
            return None
        if not self._form.separator and (positions := _positions(sample)):
            self._form.positions, detected.tag_form = positions, "a mark for each position"
            context.warn(
                f"{self._name!r} holds rows of {positions:,} marks, so each position is a tag, "
                "counted from 0. To name them, give a list in that order with --labels."
            )
            return self._by_position
        if mostly(isinstance(c, str) and _WHOLE_NUMBER.fullmatch(c.strip()) for c in sample):
            return self._numbers
        if are_marks(sample) and len(set(map(mark_of, sample))) > _MOST_LEVELS:
            detected.tag_form = "shares, rounded to 0 and 1"
            context.warn(f"{self._name!r} holds shares, which are rounded to the tags 0 and 1.")
            return self._rounded
        if any(map(_holds_objects, sample)):
            detected.tag_form = "objects"
        return self._names

    def _marked(self, cell: Any, place: int) -> list[str]:
        if (mark := mark_of(cell)) is None:
            self._context.warn(
                f"{self._name!r} is read as marks, such as 0 and 1, so {str(cell)[:40]!r} "
                f"({self._context.unit} {place}) gives no tag. To choose the tags' columns, "
                "repeat --tag-field.",
                kind="no mark",
            )
        return [self._name] * ((mark or 0) >= LEAST)

    def _rounded(self, cell: Any, place: int) -> list[str]:
        if (mark := mark_of(cell)) is None:
            raise BadRow("its tag is not a share from 0 to 1, as the file's others are")
        return [] if is_blank(cell) else [str(int(mark >= LEAST))]

    def _by_position(self, cell: Any, place: int) -> list[str]:
        marks = [] if is_blank(cell) else marks_in_a_row(cell)
        if marks is None or len(marks) not in (0, self._form.positions):
            raise BadRow(
                f"its tags are not {self._form.positions:,} marks, as the file's others are"
            )
        return [str(position) for position, mark in enumerate(marks) if mark >= LEAST]

    def _classes(self, cell: Any, place: int) -> list[str]:
        """Hugging Face's ClassLabel, in which -1 stands for no label."""
        names, tags = self._context.class_names[self._key], tags_in(cell)
        return [names.get(tag, tag) for tag in tags if tag != "-1"]

    def _numbers(self, cell: Any, place: int) -> list[str]:
        """pandas writes 3 as 3.0 in a column that has an empty cell."""
        return [m[1] if (m := _WHOLE_NUMBER.fullmatch(t)) else t for t in self._names(cell, place)]

    def _names(self, cell: Any, place: int) -> list[str]:
        if not isinstance(cell, str):
            return tags_in(cell)
        text, context = as_text("tags", cell).strip(), self._context
        if text.lower() == NO_TAG:
            return [NO_TAG]
        if text in context.known_tags and not context.options.tag_separator:
            return [text]
        if text.startswith(("[", "{")):
            if text in tag_strings.EMPTY:
                return []
            if not isinstance(objects := parsed(text), str):
                return tags_in(objects)
        if self._form.separator is None:
            if not tag_strings.may_hold_several(text):
                return [tag_strings.without_star(text)]
            self._form.separator = tag_strings.choose_separator(context, self._key, self._strings())
        context.detected.tag_separator = tag_strings.describe(self._form.separator)
        if not context.options.tag_separator:
            tag_strings.warn_of_rival(context, place, text, self._form.separator)
        tags = tag_strings.split_tags(text, self._form.separator)
        return list(map(tag_strings.without_star, tags)) if "*" in text else tags

    def _strings(self) -> list[str]:
        """Read ahead, so that the rows of one batch don't decide for the file."""
        several: list[str] = []
        singles: set[str] = set()
        for cell in self._look_ahead():
            if not isinstance(parsed(cell), str) or cell.strip().lower() == NO_TAG:
                continue
            if tag_strings.may_hold_several(cell := cell.strip()):
                several.append(cell)
                if len(several) == _SEPARATOR_SAMPLE:
                    break
            elif cell and len(singles) < _SEPARATOR_SAMPLE:
                singles.add(cell)
        return [*several, *singles]


def _is_empty(cell: Any) -> bool:
    if isinstance(cell, str):
        return cell.strip() in ("", *tag_strings.EMPTY)
    return len(cell) == 0 if is_list(cell) else is_blank(cell)


def _positions(cells: list[Any]) -> int:
    """How many marks each cell holds, if that is the same for nearly all, and more than one."""
    usual = max(len(marks_in_a_row(cell) or ()) for cell in cells[:3])
    is_usual = usual > 1 and mostly(len(marks_in_a_row(cell) or ()) == usual for cell in cells)
    return usual * is_usual


def _holds_objects(cell: Any) -> bool:
    cell = parsed(cell)
    return isinstance(cell[0] if type(cell) is list else cell, Mapping)
