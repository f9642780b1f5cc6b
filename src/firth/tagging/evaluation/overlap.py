"""Notice test documents that the tagger has learned from, which flatter every figure."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from firth.errors import warn
from firth.features.passages import Texts
from firth.tagging.method import Model

if TYPE_CHECKING:
    import polars as pl

_CHECKED_PER_BATCH = 200
_NOTABLE_SHARE = 0.2  # short texts, such as queries, repeat by chance


def noting_overlap(
    model: Model, batches: Iterable["pl.DataFrame"], name: str, tagger: str = "the tagger"
) -> Iterator["pl.DataFrame"]:
    """The same batches, and then a warning if many of a sample of them were in training."""
    learned = checked = 0
    for batch in batches:
        if batch.height:
            sample = batch.gather_every(1 + batch.height // _CHECKED_PER_BATCH)
            found = model.learned(Texts.of(sample))
            learned, checked = learned + int(found.sum()), checked + len(found)
        yield batch
    if learned > _NOTABLE_SHARE * checked:
        warn(
            f"{name}: {tagger} has learned from about {learned / checked:.0%} of these "
            "documents, so the figures are too good. Test on others, or train with --holdout."
        )
