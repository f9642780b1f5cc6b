"""Keep an update from learning documents again.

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

# Fewer known documents than this share of a batch are taken for new ones that say the same.
_REPEATED = 0.2


def unlearned(batches: Iterable[pl.DataFrame], model: LinearModel) -> Iterator[pl.DataFrame]:
    """Without the documents that the model has learned with the same tags."""
    left_out = 0
    for batch in batches:
        names = batch["tags"].explode().to_list()
        tagged = Ragged.of_lengths(batch["tags"].list.len().to_numpy(), np.arange(len(names)))
        hashes = document_hashes(Batch.read(model.tokenizer, Texts.of(batch)).bags)
        known = Fingerprints.of(hashes, tagged, names).among(model.fingerprints)
        if known.mean() >= _REPEATED:
            batch, left_out = batch.filter(~known), left_out + int(known.sum())
        if batch.height:
            yield batch
    if left_out:
        warn(f"Left out {counted(left_out, 'document')} that the tagger had already learned.")
