"""The documents that are compared: two corpora, or the groups of one."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firth.arrays.ragged import Ragged
from firth.corpus import Corpus
from firth.corpus.corpus import need_of_reading, no_documents
from firth.corpus.document import Batches
from firth.corpus.grouping.groups import Groups, batches_with_values, groups_of
from firth.errors import FirthError
from firth.runtime.allowance import LONGEST_DOCUMENT, Need
from firth.runtime.workspace import Workspace
from firth.text import Tokenizer
from firth.text.survey import Survey
from firth.vectors.comparison.options import RAREST, CompareOptions, StudyOptions
from firth.vectors.comparison.results import side_names

# Fitted to the peaks of benchmarks/memory.py. The text is held as it came and as it is kept, and as
# tokens with their index.
_COPIES_OF_TEXT, _COPIES_OF_LONGEST, _BYTES_PER_DOCUMENT = 5, 25, 300
_BYTES_PER_WORD, _BYTES_PER_VECTOR, _FOR_PAIRS = 200, 2000, 80_000_000


class Side(NamedTuple):
    name: str
    documents: pl.DataFrame


def two_corpora(first: Corpus, second: Corpus, options: StudyOptions) -> tuple[Side, Side]:
    names = side_names(first.paths, second.paths)
    one, other = _whole([(each, each.batches()) for each in (first, second)], options)
    return Side(names[0], one), Side(names[1], other)


def grouped(
    corpus: Corpus, options: StudyOptions, dates: bool = True
) -> tuple[pl.DataFrame, Groups]:
    assert options.by is not None
    [documents] = _whole([(corpus, batches_with_values(corpus, options.by))], options)
    groups = groups_of(documents["values"], options.by, options.per, options.date_order, dates)
    if len(groups.names) < 2:
        shorter = " Try a shorter period, with --per." * (groups.per not in (None, "month"))
        raise FirthError(f"{described(groups, options.by)} A comparison needs two.{shorter}")
    return documents, groups


def described(groups: Groups, field: str) -> str:
    return f"The field {field!r} has {len(groups.names):,} value(s): {groups.listing}."


def parts_of(corpus: Corpus, options: CompareOptions) -> tuple[Side, Side]:
    """A document with both sides' values, or with no value, is on neither side."""
    documents, groups = grouped(corpus, options, bool(options.per or options.date_order))
    first, *others = _chosen(groups, described(groups, str(options.by)), tuple(options.side))
    names = groups.names[first], groups.names[others[0]] if others else "the rest"
    is_first = _having(groups.members, first)
    is_second = _having(groups.members, others[0]) if others else groups.members.lengths > 0
    marks = is_first & ~is_second if others else is_first, is_second & ~is_first
    for name, other, own in zip(names, names[::-1], marks, strict=True):
        if not own.any():
            which = f" with {name!r}" * bool(others)
            raise FirthError(f"Every document{which} has {other!r} too, so one side is empty.")
    return Side(names[0], documents.filter(marks[0])), Side(names[1], documents.filter(marks[1]))


def needs_of(survey: Survey, options: StudyOptions) -> list[Need]:
    words = survey.words(options.tokenizer or Tokenizer())
    kept = words.seen(min(options.min_count, RAREST))
    return [
        Need(
            _COPIES_OF_TEXT * survey.size + _BYTES_PER_DOCUMENT * survey.documents,
            f"The {survey.documents:,} documents",
            "compare samples of them",
        ),
        Need(_COPIES_OF_LONGEST * survey.longest, *LONGEST_DOCUMENT),
        Need(
            _BYTES_PER_WORD * words.distinct + _BYTES_PER_VECTOR * kept + _FOR_PAIRS,
            "The words and their vectors",
            "compare samples of the documents",
        ),
    ]


def _whole(inputs: Sequence[tuple[Corpus, Batches]], options: StudyOptions) -> list[pl.DataFrame]:
    """Once the text alone is too much, the rest is only measured, for the refusal."""
    wanted = pl.selectors.by_name("id", "title", "text", "values", require_all=False)
    workspace, survey, wholes = Workspace.for_run(options), Survey(), []
    for corpus, batches in inputs:
        parts, before = [], survey.documents
        for batch in batches:
            # A document counts in each of its groups.
            own = batch.explode("values", empty_as_null=True) if "values" in batch else batch
            survey = survey.plus(Survey.of(own))
            text = Need(_COPIES_OF_TEXT * survey.size, "", "")
            if not workspace.reserving(text).allowance.is_short:
                parts.append(batch.select(wanted))
        if survey.documents == before:
            raise no_documents(corpus)
        wholes.append(parts)
    workspace.beside(max(need_of_reading(each) for each, _ in inputs), *needs_of(survey, options))
    return list(map(pl.concat, wholes))


def _chosen(groups: Groups, has: str, values: Sequence[str]) -> list[int]:
    if not values and len(groups.names) > 2:
        largest = groups.names[groups.sizes.argmax()]
        raise FirthError(
            f"{has} Set one against the rest with --side {largest!r}, or give two. "
            "`firth vectors trend` takes them all."
        )
    places = {name.casefold(): at for at, name in enumerate(groups.names)}
    for value in values:
        if value.casefold() not in places:
            raise FirthError(f"No document has the value {value!r}. {has}")
    chosen = [places[value.casefold()] for value in values]
    if len(set(chosen)) < len(chosen):
        raise FirthError(f"Both sides are {values[0]!r}. Give --side two different values.")
    return chosen or sorted([0, 1], key=groups.names.__getitem__)


def _having(members: Ragged, group: int) -> NDArray[np.bool_]:
    return members.where(members.values == group).lengths > 0
