"""Decide each of a row's columns by its own rule, and give the answers side by side."""

from collections.abc import Iterable, Iterator, Mapping

import polars as pl

from firth.errors import FirthError
from firth.tagging.deciding.applying import Applied


def total_of(columns: Mapping[str, Applied]) -> Applied:
    total = Applied(next(iter(columns.values())).precision, promised=True, columns=dict(columns))
    right = 0.0
    for own in columns.values():
        total.promised &= own.promised
        total.accept += own.accept
        total.review += own.review
        total.kept += own.kept
        total.edited += own.edited
        total.filled += own.filled
        total.checked = max(total.checked, own.checked)
        right += own.accept * (own.expected_precision or 0)
    total.expected_precision = right / total.accept if total.accept else None
    return total


def beside(
    batches: Iterable[pl.DataFrame], decided: Iterable[pl.DataFrame], names: list[str]
) -> Iterator[pl.DataFrame]:
    """The same rows come in batches of other sizes."""
    parts, waiting = (part.select("place", *names) for part in decided), pl.DataFrame()
    for batch in batches:
        while waiting.height < batch.height and (part := next(parts, None)) is not None:
            waiting = pl.concat([waiting, part], how="diagonal")
        own, waiting = waiting[: batch.height], waiting[batch.height :]
        if own.is_empty() or not own["place"].equals(batch["place"]):
            raise _uneven()
        yield batch.with_columns(own.select(names))
    if waiting.height or next(parts, None) is not None:
        raise _uneven()


def _uneven() -> FirthError:
    return FirthError(
        "A row's tags can be read in one column, but not in another. Leave out --skip-bad-rows "
        "to find it."
    )
