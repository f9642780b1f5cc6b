"""The way from a checked file to its `Shares`."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from firth.arrays.dense import Doubles
from firth.arrays.ragged import Integers
from firth.labels import Labels, display_names
from firth.runtime.parallel import thread_count
from firth.tagging.checking.answers import speller
from firth.tagging.checking.sample import Check
from firth.tagging.naming import lacking
from firth.tagging.options import SharesOptions
from firth.tagging.shares.changes import Difference, differences
from firth.tagging.shares.estimates import estimate, interval, more_rows
from firth.tagging.shares.reading import Counted, count
from firth.tagging.shares.results import Change, Kind, Share, Shares
from firth.tagging.shares.tally import Tally


def shares_of(checks: Mapping[str, Check], labels: Labels | None, options: SharesOptions) -> Shares:
    counts = {
        c: count(check, options, thread_count(options.threads)) for c, check in checks.items()
    }
    wanted = _wanted(checks, counts, options)
    parts = {
        column: _shares(counts[column], tags, labels, column or None, options)
        for column, tags in wanted.items()
    }
    if "" in parts:
        return parts[""]
    lists = ("overall", "grouped", "changes", "unconfirmed")
    joined = {n: [each for own in parts.values() for each in getattr(own, n)] for n in lists}
    return replace(next(iter(parts.values())), columns=parts, **joined)  # type: ignore[arg-type]


def _wanted(
    checks: Mapping[str, Check], counts: Mapping[str, Counted], options: SharesOptions
) -> dict[str, Integers]:
    """For each column that has any, the places of the tags to report."""
    if not options.tag:
        return {column: np.arange(len(own.tags)) for column, own in counts.items()}
    found: dict[str, list[int]] = {column: [] for column in counts}
    for typed in options.tag:
        places = [
            (column, own.tags.index(tag))
            for column, own in counts.items()
            for tag in speller(checks[column].model.tags, own.tags)([typed])
            if tag in own.tags
        ]
        if not places:
            known = [tag for own in counts.values() for tag in own.tags]
            raise lacking(f"Neither the model nor the rows have the tag {typed!r}.", typed, known)
        for column, place in places:
            found[column].append(place)
    return {column: np.unique(places) for column, places in found.items() if places}


def _shares(
    counted: Counted, tags: Integers, labels: Labels | None, column: str | None,
    options: SharesOptions,
) -> Shares:  # fmt: skip
    tally, whole, grouping = counted.tally, counted.tally.whole(), counted.grouping
    rows, checked = int(whole.rows.max(initial=0)), int(counted.checked.sum())
    tagged = rows - int(whole.unknown.max(initial=0))
    has_intervals = bool(checked) or tagged == rows
    totals = estimate(whole, one_each=counted.one_each)
    tags = tags[np.argsort(-totals[0, tags], kind="stable")]
    ids = [counted.tags[at] for at in tags]
    names = list(display_names(labels, ids).values())

    def listed(
        own: Tally, counts: Doubles, groups: Mapping[str | None, int],
        kinds: Mapping[tuple[int, int], Kind],
    ) -> list[Share]:  # fmt: skip
        figures = _figures(own, counts, options.margin if has_intervals else None)
        return [
            Share(
                tag=ids[tag], group=name, checked=checked, change=kinds.get((tag, group)),
                label=names[tag], column=column,
                **{field: values[group][tag] for field, values in figures.items()},
            )
            for tag, (group, (name, checked)) in product(range(len(ids)), enumerate(groups.items()))
        ]  # fmt: skip

    overall = listed(whole.of_tags(tags), totals[:, tags], {None: checked}, {})
    result = Shares(
        overall, [], rows, counted.blank, tagged, checked, options.margin, is_apart=counted.is_apart
    )
    if options.by is None:
        return result

    counts, tally = estimate(tally, one_each=counted.one_each)[:, tags], tally.of_tags(tags)
    found = []
    if has_intervals:
        found = differences(tally, counts.clip(*interval(tally)), grouping.ordered)
    kinds = {(each.tag, each.group): _kind(each) for each in found if each.is_confirmed}
    changes: dict[bool, list[Change]] = {True: [], False: []}
    for each in found:
        said = ids[each.tag], grouping.names[each.group], _kind(each), each.share, each.other
        changes[each.is_confirmed].append(Change(*said, names[each.tag], column))
    groups = dict[str | None, int](zip(grouping.names, counted.checked.tolist(), strict=True))
    return replace(
        result,
        grouped=listed(tally, counts, groups, kinds),
        by=options.by,
        per=grouping.per,
        is_ordered=grouping.ordered is not None,
        changes=changes[True],
        unconfirmed=changes[False],
    )


def _figures(tally: Tally, counts: Doubles, margin: float | None) -> dict[str, list[list[Any]]]:
    """Fields of a `Share`, for each group and tag. With no margin, there are no intervals."""
    limits = "low", "high", "count_low", "count_high", "more_rows"
    figures: dict[str, Any] = dict.fromkeys(limits, np.full(counts.shape, None))
    if margin is not None:
        low, high = interval(tally)
        counts, whole = counts.clip(low, high), np.array([low, high, more_rows(tally, margin)], int)
        figures = dict(zip(limits, (low / tally.rows, high / tally.rows, *whole), strict=True))
    figures["count"], figures["rows"] = np.rint([counts, tally.rows]).astype(int)
    figures["share"] = counts / tally.rows
    return {field: values.tolist() for field, values in figures.items()}


def _kind(difference: Difference) -> Kind:
    if difference.share > difference.other:
        return "rose" if difference.is_step else "higher"
    return "fell" if difference.is_step else "lower"
