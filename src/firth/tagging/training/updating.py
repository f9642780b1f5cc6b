"""An update's documents, beside those that the model has already learned."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from firth.errors import FirthError, warn
from firth.features.passages import Texts
from firth.runtime.printable import counted
from firth.tagging.learned import Fingerprints, Hashed
from firth.tagging.method import Model, Setup
from firth.tagging.predictions import Origin
from firth.tagging.training.setup import train_model
from firth.tagging.training.tagged_corpus import TaggedCorpus, tagged, with_kept_tags

# Of rows like the held-out ones, a quarter reach those rows' upper quartile of confidence. Rows
# were picked for being hard if under this share of a sample does. Both were set by hand.
_FEW_EASY, _SAMPLE = 0.08, 500


def update(
    method: str, model: Model, corpus: TaggedCorpus, only: list[str] | None, setup: Setup
) -> Model:
    """A document that comes again would count twice, and flatter the held-out table."""
    if setup.forget_documents and model.guessed:
        raise FirthError(
            "The tagger has learned from untagged documents, and an update can't forget those. "
            "Train again with --forget-documents."
        )
    given = Hashed.read(model.tokenizer, tagged(corpus.batches(), corpus, only))
    _refuse_retracted(model, corpus, only, given)
    known = model.fingerprints.hold(given)
    if known.any():
        warn(f"Left out {counted(int(known.sum()), 'document')} that the tagger had learned.")
    corrected = int((np.isin(given.documents, model.fingerprints.documents) & ~known).sum())
    if corrected and model.learns_corrections:
        warn(
            f"The tagger had learned {corrected:,} of these documents with other tags. The new "
            "tags are learned over those. To leave no trace of the old, train again."
        )
    starts_forgetting = setup.forget_documents and not model.forgets_documents
    if known.all() and starts_forgetting:
        raise FirthError(
            f"{corpus.name} has nothing new, and a tagger forgets documents only as it learns. "
            "Train again with --forget-documents."
        )
    if known.all():
        return model if setup.quote_documents else model.unquoted()

    def new_batches() -> Iterator[pl.DataFrame]:
        done = 0
        for batch in with_kept_tags(corpus.batches(), only):
            batch, done = batch.filter(~known[done : done + batch.height]), done + batch.height
            if batch.height:
                yield batch

    batches = new_batches()
    if _were_picked(model, new_batches(), int((~known).sum())):
        batches = map(_as_picked, batches)
    updated: Any = train_model(method, batches, setup, model)
    if setup.forget_documents:  # a run may hold both known documents and new ones
        updated = replace(updated, fingerprints=Fingerprints.of(given, forgets=True))
    earlier = Fingerprints() if starts_forgetting else model.fingerprints.without_corrected(given)
    result: Model = replace(updated, fingerprints=earlier.joined(updated.fingerprints))
    return result


def _refuse_retracted(
    model: Model, corpus: TaggedCorpus, only: list[str] | None, given: Hashed
) -> None:
    gone = Hashed.read(model.tokenizer, with_kept_tags(corpus.retracted(), only))
    learned = model.fingerprints.of_decisions().hold(Hashed.joined([gone, given]))
    if model.learns_corrections:
        is_restated = np.isin(gone.documents, given.documents)
    else:
        is_restated = np.isin(gone.keys, given.keys)
    if count := int((learned[: len(gone.documents)] & ~is_restated).sum()):
        raise FirthError(
            f"The tagger has learned {counted(count, 'decision')} that you have since undone or "
            "changed, and an update can't unlearn. Train again, with --decisions."
        )


def _as_picked(batch: pl.DataFrame) -> pl.DataFrame:
    """But for the rows whose decisions say otherwise."""
    picked = pl.lit(Origin.PICKED.value)
    if "origin" not in batch:
        return batch.with_columns(origin=picked)
    is_recorded = pl.col("decided_as").is_in(["random", "bulk"])
    return batch.with_columns(origin=pl.when(is_recorded).then("origin").otherwise(picked))


def _were_picked(model: Model, batches: Iterator[pl.DataFrame], rows: int) -> bool:
    """A file of reviewed rows doesn't say that it is one, but it has no easy rows."""
    held_out = model.held_out.usual().predictions
    if not held_out.height:
        return False
    sample = (batch.gather_every(1 + rows // _SAMPLE) for batch in batches)
    logits = np.concatenate([model.rank(Texts.of(part), 1).logits[:, 0] for part in sample])
    return bool((logits >= np.quantile(held_out.logits[:, 0], 0.75)).mean() < _FEW_EASY)
