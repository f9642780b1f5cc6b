"""Decide each of a row's columns by its own rule, and give the answers side by side."""

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

import polars as pl

from firth.errors import FirthError
from firth.tagging.columns.choosing import for_each
from firth.tagging.deciding.applying import Applied, Applier

if TYPE_CHECKING:
    from firth.corpus import Corpus


class Appliers:
    """Stands for one `Applier`. Each column's reads the rows for itself, with its own tags."""

    def __init__(self, parts: Mapping[str, tuple[Applier, "Corpus"]]) -> None:
        self._parts = parts

    @property
    def columns(self) -> pl.Schema:
        appliers = (applier for applier, _ in self._parts.values())
        return pl.Schema(pair for applier in appliers for pair in applier.columns.items())

    def extend(
        self, _: Iterable[pl.DataFrame], again: Iterable[pl.DataFrame]
    ) -> Iterator[pl.DataFrame]:
        batches = iter(again)
        for applier, corpus in self._parts.values():
            readings = [corpus.batches(keep_blank=True, keep_places=True) for _ in range(2)]
            batches = _beside(batches, applier.extend(*readings), applier.columns.names())
        return batches

    @property
    def result(self) -> Applied:
        columns = {name: applier.result for name, (applier, _) in self._parts.items()}
        total = Applied(next(iter(columns.values())).precision, promised=True, columns=columns)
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

    def warn_of_doubts(self) -> None:
        for_each(self._parts, lambda name: self._parts[name][0].warn_of_doubts())


def _beside(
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
    # An applier completes its result only once it has run out.
    if waiting.height or next(parts, None) is not None:
        raise _uneven()


def _uneven() -> FirthError:
    return FirthError(
        "A row's tags can be read in one column, but not in another. Leave out --skip-bad-rows "
        "to find it."
    )
