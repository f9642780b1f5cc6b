"""The default method: one sparse linear model on features scaled by their PMI with the tags."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from firth.tagging.linear.model import LinearModel
from firth.tagging.method import Setup
from firth.text import Tokenizer

if TYPE_CHECKING:
    import polars as pl

OPTIONS = frozenset({"vectors", "cluster", "encoder", "balance"})
restore = LinearModel.restore


def default_tokenizer() -> Tokenizer:
    return Tokenizer(symbols=True)


def train(
    batches: Iterable["pl.DataFrame"], setup: Setup, earlier: LinearModel | None = None
) -> LinearModel:
    from firth.tagging.linear import from_names, training  # Numba takes long to import

    tokenizer = earlier.tokenizer if earlier else setup.tokenizer or default_tokenizer()
    if batches == () and setup.labels and setup.encoder:
        return from_names.model_from_names(setup.labels, setup.encoder, tokenizer, setup)
    return training.train(batches, tokenizer, setup, earlier)
