"""Documents that an update is given again, as a log of decisions always does.

They would count twice, and the model, being tested on them, would think too well of itself.
"""

from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

from firth.errors import warn
from firth.features.bags import Batch
from firth.features.passages import Texts
from firth.printable import counted
from firth.ragged import Ragged
from firth.tagging.methods.linear.fingerprints import Fingerprints, document_hashes
from firth.tagging.methods.linear.model import LinearModel

_MANY, _FEW = 0.3, 20  # a share and a number of an update's documents; set by hand


def unlearned(batches: Iterable[pl.DataFrame], model: LinearModel) -> Iterator[pl.DataFrame]:
    """Without the decided documents that the model has learned with the same tags."""
    left_out = 0
    for batch in batches:
        if "decided" in batch:
            names = batch["tags"].explode().to_list()
            tagged = Ragged.of_lengths(batch["tags"].list.len().to_numpy(), np.arange(len(names)))
            hashes = document_hashes(Batch.read(model.tokenizer, Texts.of(batch)).bags)
            known = Fingerprints.of(hashes, tagged, names).among(model.fingerprints)
            known &= batch["decided"].to_numpy()
            batch, left_out = batch.filter(~known), left_out + int(known.sum())
        if batch.height:
            yield batch
    if left_out:
        warn(f"Left out {counted(left_out, 'decision')} that the tagger had already learned.")


def are_mostly_new(documents: Fingerprints, earlier: Fingerprints) -> bool:
    """If not, this says so: the held-out documents then prove nothing."""
    known = documents.among(earlier)
    if known.mean() < _MANY or known.sum() < _FEW:
        return True
    warn(
        f"The tagger had already learned {known.sum():,} of these documents. They now count twice, "
        "its scores are too sure, and `tags apply` accepts nothing. Update with only the new "
        "ones, or train again on all."
    )
    return False
