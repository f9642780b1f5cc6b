"""`trend`: from a corpus and a field to the groups that are followed."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

from firth.errors import FirthError, check_strings
from firth.options import keywords
from firth.runtime.printable import counted
from firth.vectors.comparison.options import TrendOptions
from firth.vectors.comparison.trends.results import Trend

if TYPE_CHECKING:
    from firth.corpus import Documents

_MOST_GROUPS = 1000


@keywords(TrendOptions)
def trend(
    documents: "Documents",
    words: str | Iterable[str] = (),
    options: TrendOptions | None = None,
) -> Trend:
    """Follow words over the years, or over any groups: how common they are, and what they mean.

    Args:
        documents: Anything that `firth.read` takes.
        words: Words or phrases. With none, those that rose, fell or shifted most are found.
        {options}

    Returns:
        A Trend. Its `changes` hold only what is beyond chance.

    Raises:
        FirthError: An option or the input is not valid, a word is too rare, or the groups are too
            small to compare.

    Example:
        >>> rows = [{"text": f"pour the tea into cup{n}", "year": 2030} for n in range(40)]
        >>> rows += [{"text": f"pour the chai into cup{n}", "year": 2031} for n in range(40)]
        >>> [(change.word, change.kind) for change in trend(rows, by="year").changes[:2]]
        [('chai', 'rose'), ('tea', 'fell')]
    """
    from firth.corpus import read
    from firth.vectors.comparison.sides import described, grouped
    from firth.vectors.comparison.study import Study, resources_for
    from firth.vectors.comparison.trends.following import follow

    assert options is not None
    asked = check_strings("words", words) if words else []
    corpus, field = read(documents), str(options.by)
    table, groups = grouped(corpus, options)
    if len(groups.names) > _MOST_GROUPS:
        raise FirthError(
            f"{described(groups, field)} A trend takes up to {_MOST_GROUPS:,} groups. "
            "Choose another field or a longer period, or pick some rows with --where."
        )
    members = groups.members
    parts = [table[members.rows[members.values == at]] for at in range(len(groups.names))]
    with resources_for(parts, options) as resources:
        study = Study(corpus.name, parts, groups.is_ordered, asked, options, resources)
        found = follow(study, groups, options)
    lacking, several = (int(each.sum()) for each in (members.lengths == 0, members.lengths > 1))
    notes = [f"{field!r} gives no group for {counted(lacking, 'document')}."] * bool(lacking)
    notes += [
        f"{field!r} gives several groups for {counted(several, 'document')}, which count in each."
    ] * bool(several)
    return replace(found, notes=[*notes, *found.notes])
